"""How long runs take, without training anything: from like runs in the database, else from the size of the data."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache

from labelnoise.backbones.finetune import Bert
from labelnoise.bench.plan import PlannedRun, Setup
from labelnoise.datasets.dataset import Dataset
from labelnoise.grouping import group
from labelnoise.records import Settings
from labelnoise.store.timings import Timing
from labelnoise.training.loop import compute_for

_CHARACTERS_PER_TOKEN = 4
_PROBED_SLOWDOWN = 3
"""Fine curves take ten passes over all the rows in each epoch. A run's recorded time leaves them out."""
_FP32_SLOWDOWN = 3
"""The declared cost of fine-tuning is that of bf16, which many processors lack."""
_FREE_KEYS = {"epochs", "lr", "weight_decay", "warmup", "schedule"}
"""The recipe's keys that do not change the time of an epoch."""


def estimate_seconds(runs: Sequence[PlannedRun], timings: Iterable[Timing]) -> dict[str, float]:
    """By run id. It is good enough to order the runs and to draw a progress bar; `forecast` does better."""
    stored = stored_epoch_seconds(timings)
    seconds = {}
    for setup, alike in group(runs, lambda run: run.setup).items():
        epoch = stored.get(timing_key(setup)) or declared_epoch_seconds(setup, guessed_epoch_seconds(setup))
        for run in alike:
            seconds[run.cell.run_id] = run_seconds(run, epoch)
    return seconds


def declared_epoch_seconds(setup: Setup, plain_epoch_seconds: float) -> float:
    """The method's epoch by its declared costs, where one of plain cross-entropy takes so long."""
    fixed_seconds = setup.method.fixed_cost * len(setup.dataset.train) / 1e6
    return plain_epoch_seconds * setup.method.cost + fixed_seconds / setup.backbone.recipe.epochs


def run_seconds(run: PlannedRun, epoch_seconds: float) -> float:
    slowdown = _PROBED_SLOWDOWN if "curves" in run.probes else 1
    return epoch_seconds * run.setup.backbone.recipe.epochs * slowdown


def stored_epoch_seconds(timings: Iterable[Timing]) -> dict[Hashable, float]:
    """The mean seconds of an epoch, by `timing_key`."""
    groups = group(timings, lambda row: (row.data_hash, row.backbone, row.method, costly_changes(row.settings)))
    means: dict[Hashable, float] = {}
    for key, rows in groups.items():
        means[key] = sum(row.runs * row.seconds_per_epoch for row in rows) / sum(row.runs for row in rows)
    return means


def timing_key(setup: Setup) -> Hashable:
    """Equal for setups whose epochs take equally long."""
    return setup.dataset.data_hash, setup.backbone_name, setup.method.name, costly_changes(setup.settings)


def costly_changes(settings: Settings) -> Settings:
    """The changes to the recipe that make an epoch faster or slower, such as the batch size."""
    return Settings(recipe={key: value for key, value in settings.recipe.items() if key not in _FREE_KEYS})


def guessed_epoch_seconds(setup: Setup) -> float:
    """Of plain cross-entropy on one core, from the backbone's declared cost. It can be off by 3 times."""
    backbone = setup.backbone
    per_row, per_character = backbone.cost
    characters = _characters_seen(setup.dataset, backbone.recipe.max_length)
    seconds = (per_row * len(setup.dataset.train) + per_character * characters) / 1e6
    if isinstance(backbone, Bert) and compute_for(backbone, "cpu").precision == "fp32":
        return seconds * _FP32_SLOWDOWN
    return seconds


@lru_cache(maxsize=1)
def _characters_seen(dataset: Dataset, max_length: int) -> int:
    return sum(min(len(text), max_length * _CHARACTERS_PER_TOKEN) for text in dataset.train.texts)


def spell_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, seconds):.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"
