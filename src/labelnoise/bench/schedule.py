"""How long runs will take, and in which order to start them."""

from collections.abc import Mapping, Sequence
from functools import cache

from labelnoise.bench.plan import PlannedRun, Setup
from labelnoise.datasets.dataset import Dataset
from labelnoise.errors import UserError

_CHARACTERS_PER_TOKEN = 4


def estimate_seconds(runs: Sequence[PlannedRun], measured: Mapping[tuple[str, str, str], float]) -> dict[str, float]:
    """By run id: the mean of like runs in the database, else a rough guess for one processor core."""

    @cache
    def characters(dataset: Dataset, max_length: int) -> int:
        return sum(min(len(text), max_length * _CHARACTERS_PER_TOKEN) for text in dataset.train.texts)

    @cache
    def seconds(setup: Setup) -> float:
        key, recipe = (setup.dataset.name, setup.backbone_name, setup.method.name), setup.backbone.recipe
        if key in measured and "epochs=" not in setup.variant:
            return measured[key]
        per_row, per_character = setup.backbone.cost
        epoch = per_row * len(setup.dataset.train) + per_character * characters(setup.dataset, recipe.max_length)
        return epoch * recipe.epochs * setup.method.cost / 1e6

    return {run.cell.run_id: seconds(run.setup) for run in runs}


def longest_first(runs: Sequence[PlannedRun], seconds: Mapping[str, float]) -> list[PlannedRun]:
    """Runs on one dataset and backbone stay together, so that a worker loads their inputs once."""
    groups: dict[tuple[str, str], list[PlannedRun]] = {}
    for run in sorted(runs, key=lambda run: -seconds[run.cell.run_id]):
        groups.setdefault((run.cell.dataset, run.cell.backbone), []).append(run)
    return [run for group in groups.values() for run in group]


def parse_shard(text: str) -> tuple[int, int]:
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise UserError(f"--shard takes I/N with I from 1 to N, such as 2/8, not '{text}'.")
    return int(number), int(count)


def spell_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
