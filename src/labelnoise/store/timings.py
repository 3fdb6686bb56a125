"""What the stored runs took, from which `bench run --dry-run` estimates what a grid will take."""

from typing import NamedTuple

from sqlalchemy import func, select

from labelnoise.records import Settings
from labelnoise.store.models import RunRow
from labelnoise.store.store import Store


class Timing(NamedTuple):
    """The stored runs of one kind, on one kind of machine."""

    data_hash: str
    backbone: str
    method: str
    settings: Settings
    device: str
    precision: str
    processor: str | None
    threads: str | None
    runs: int
    seconds_per_epoch: float
    """For each epoch of the recipe, however many a method really trains."""


def load_timings(store: Store) -> list[Timing]:
    """Imported runs are left out, as they were trained on somebody else's machine."""
    kind = (
        *(RunRow.data_hash, RunRow.backbone, RunRow.method, RunRow.settings, RunRow.device, RunRow.precision),
        func.json_extract(RunRow.environment, "$.processor"),
        func.json_extract(RunRow.environment, "$.threads"),
    )
    epochs = func.coalesce(func.json_extract(RunRow.params, "$.recipe.epochs"), RunRow.epochs)
    query = select(*kind, func.count(), func.avg(RunRow.seconds / epochs)).where(RunRow.imported_from.is_(None))
    with store.reading() as connection:
        return [Timing._make(row) for row in connection.execute(query.group_by(*kind))]
