"""Format 1. Released databases were made by this file, so it never changes."""

from alembic import op
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Double,
    ForeignKeyConstraint,
    Integer,
    LargeBinary,
    PrimaryKeyConstraint,
    Text,
    text,
)

revision = "0001"
down_revision = None

CELL_KEY = ["dataset", "backbone", "method", "variant", "noise", "rate", "seed"]


def _required(kind: type, *names: str) -> list[Column]:
    return [Column(name, kind, nullable=False) for name in names]


def _optional(kind: type, *names: str) -> list[Column]:
    return [Column(name, kind) for name in names]


def _cell() -> list[Column]:
    return [*_required(Text, *CELL_KEY[:5]), *_required(Double, "rate"), *_required(Integer, "seed")]


def _part_of_run(table: str) -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["run_id"], ["runs.run_id"], name=f"fk_{table}_run_id_runs", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "runs",
        *_required(Text, "run_id"),
        *_cell(),
        *_required(Boolean, "is_current", "identifiable"),
        *_required(Double, "best_acc", "last_acc", "best_f1", "last_f1", "seconds"),
        *_optional(Double, "selected_acc", "selected_f1", "detection_ap", "detection_auroc", "actual_rate"),
        *_required(Integer, "epochs"),
        *_required(Text, "labels_hash", "config_id", "data_hash", "method_version", "model"),
        *_required(Text, "device", "precision", "finished_at"),
        *_optional(Text, "imported_from"),
        *_required(JSON, "oracle", "caveats", "params", "environment"),
        *_optional(JSON, "confusion"),
        PrimaryKeyConstraint("run_id", name="pk_runs"),
    )
    op.create_index("uq_runs_current_cell", "runs", CELL_KEY, unique=True, sqlite_where=text("is_current = 1"))
    op.create_table(
        "epochs",
        *_required(Text, "run_id"),
        *_required(Integer, "epoch"),
        *_required(Double, "test_acc", "test_f1"),
        *_optional(Double, "val_acc", "train_loss", "fit_right", "fit_wrong", "kept_share", "kept_purity"),
        *_required(JSON, "diagnostics"),
        PrimaryKeyConstraint("run_id", "epoch", name="pk_epochs"),
        _part_of_run("epochs"),
    )
    op.create_table(
        "predictions",
        *_required(Text, "run_id"),
        *_required(LargeBinary, "classes"),
        PrimaryKeyConstraint("run_id", name="pk_predictions"),
        _part_of_run("predictions"),
    )
    op.create_table(
        "failures",
        *_required(Text, "run_id"),
        *_cell(),
        *_required(Text, "message", "traceback", "failed_at"),
        *_required(Boolean, "repeatable"),
        PrimaryKeyConstraint("run_id", name="pk_failures"),
    )
    op.create_index("ix_failures_cell", "failures", CELL_KEY)
    op.create_table(
        "grid_cells",
        *_required(Text, "grid"),
        *_required(Integer, "position"),
        *_cell(),
        *_required(Text, "run_id", "asked_noise"),
        *_required(Double, "asked_rate"),
        *_required(Boolean, "declared"),
        PrimaryKeyConstraint("grid", "position", name="pk_grid_cells"),
    )
    op.create_index("ix_grid_cells_run_id", "grid_cells", ["run_id"])
    op.create_table(
        "subjects",
        *_required(Text, "kind", "name", "description", "citation"),
        *_required(JSON, "details"),
        PrimaryKeyConstraint("kind", "name", name="pk_subjects"),
    )
    op.create_table(
        "teachers",
        *_required(Text, "data_hash"),
        *_required(LargeBinary, "blob"),
        PrimaryKeyConstraint("data_hash", name="pk_teachers"),
    )
