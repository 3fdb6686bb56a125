"""Format 2 adds the probes. Released databases were made by this file, so it never changes."""

from alembic import op
from sqlalchemy import JSON, Column, ForeignKeyConstraint, PrimaryKeyConstraint, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "probes",
        Column("run_id", Text, nullable=False),
        Column("name", Text, nullable=False),
        Column("content", JSON, nullable=False),
        PrimaryKeyConstraint("run_id", "name", name="pk_probes"),
        ForeignKeyConstraint(["run_id"], ["runs.run_id"], name="fk_probes_run_id_runs", ondelete="CASCADE"),
    )
