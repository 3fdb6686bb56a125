"""How long a grid will take on this machine, for `--dry-run`.

Like runs that this machine has stored give their own time. For the rest, an epoch of plain cross-entropy is timed on a
sample of each dataset and backbone, and multiplied by each method's relative cost.
"""

import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic

import torch

from labelnoise.backbones.catalogue import BUILT_IN as BACKBONES
from labelnoise.backbones.devices import torch_threads
from labelnoise.bench.estimates import (
    costly_changes,
    declared_epoch_seconds,
    estimate_seconds,
    guessed_epoch_seconds,
    run_seconds,
    stored_epoch_seconds,
    timing_key,
)
from labelnoise.bench.plan import PlannedRun, Setup
from labelnoise.bench.trial import TimeTrial
from labelnoise.grouping import group
from labelnoise.methods.catalogue import BUILT_IN as METHODS
from labelnoise.processor import processor_name
from labelnoise.store.timings import Timing
from labelnoise.training.loop import compute_for

logger = logging.getLogger(__name__)

MEASURING_SECONDS = 15
"""No further dataset is timed after this long, and no further method after as long again."""


@dataclass(frozen=True)
class Forecast:
    seconds: dict[str, float]
    """By run id."""
    unmeasured: list[str]
    """The backbones whose times are only estimates: plug-ins, and those whose model is not downloaded."""


def forecast_seconds(
    runs: Sequence[PlannedRun], timings: Sequence[Timing], device: torch.device, threads: int, workers: int
) -> Forecast:
    """For `workers` at once, each with so many `threads`."""
    seconds = estimate_seconds(runs, timings)
    stored = stored_epoch_seconds(_timings_here(timings, {run.setup for run in runs}, device, threads))
    to_time = []
    unmeasured = set()
    for setup, alike in group(runs, lambda run: run.setup).items():
        if epoch := stored.get(timing_key(setup)):
            seconds |= {run.cell.run_id: run_seconds(run, epoch) for run in alike}
        # A plug-in's code is never run here: it might call a service that costs money.
        elif setup.backbone.name in BACKBONES and setup.backbone.is_downloaded():
            to_time += alike
        else:
            unmeasured.add(setup.backbone_name)

    if to_time:
        logger.info("Timing a little training on this machine, which takes up to a minute.")
        with torch_threads(threads), _other_workers_busy(workers - 1 if device.type == "cpu" else 0):
            seconds |= _time_runs(to_time, device)
    return Forecast(seconds, sorted(unmeasured))


def _timings_here(timings: Iterable[Timing], setups: set[Setup], device: torch.device, threads: int) -> list[Timing]:
    """Those of runs that were trained as the new ones will be. Another machine's can be off by 3 times.

    The name of a processor is not enough: cloud machines with and without bf16 are all called "AMD EPYC".
    """
    circumstances = set()
    for setup in setups:
        used_threads = 1 if setup.backbone.light else threads
        compute = compute_for(setup.backbone, device)
        circumstances.add((setup.backbone_name, compute.device_name, compute.precision, str(used_threads)))
    same_processor = [row for row in timings if row.processor == processor_name()]
    return [row for row in same_processor if (row.backbone, row.device, row.precision, row.threads) in circumstances]


def _time_runs(runs: Sequence[PlannedRun], device: torch.device) -> dict[str, float]:
    """`runs` come longest first, so that the time for measuring goes where it matters most."""
    trials: dict[str, TimeTrial] = {}
    corrections: dict[str, float] = {}
    plain_epoch_seconds: dict[PlannedRun, float] = {}
    deadline = monotonic() + MEASURING_SECONDS
    groups = group(runs, lambda run: (run.setup.dataset, run.cell.backbone, costly_changes(run.cell.settings)))
    for (_, backbone, _), alike in groups.items():
        first = alike[0]
        guess = guessed_epoch_seconds(first.setup) / _training_rows(first)
        if backbone in corrections and monotonic() > deadline:
            per_row = guess * corrections[backbone]  # the guess is taken to be as far off as on the last dataset
        else:
            trial = TimeTrial(first, device)
            per_row = trial.seconds_per_row()
            trials.setdefault(backbone, trial)
            corrections[backbone] = per_row / guess
        # Only noise that adds texts changes the number of rows.
        for same_rows in group(alike, lambda run: run.noise if run.noise.mixture.added else None).values():
            plain_epoch_seconds |= dict.fromkeys(same_rows, per_row * _training_rows(same_rows[0]))

    seconds = {}
    deadline = monotonic() + MEASURING_SECONDS
    for (backbone, _), alike in group(runs, lambda run: (run.cell.backbone, run.cell.method)).items():
        setup = alike[0].setup
        cost = None
        # On a large backbone the passes through the network take all the time, and the declared cost counts those.
        if setup.backbone.light and setup.method.name in METHODS and monotonic() < deadline:
            try:
                cost = trials[backbone].relative_cost(setup.method)
            except Exception:  # the sample lacks what some methods need, such as votes
                logger.debug("Could not time '%s'", setup.method.name, exc_info=True)
        for run in alike:
            plain = plain_epoch_seconds[run]
            epoch = declared_epoch_seconds(run.setup, plain) if cost is None else plain * cost
            seconds[run.cell.run_id] = run_seconds(run, epoch)
    return seconds


def _training_rows(run: PlannedRun) -> int:
    return len(run.job().noisy.train.rows)


@contextmanager
def _other_workers_busy(count: int) -> Iterator[None]:
    """Keeps their cores computing. A worker is slower beside others, most of all where two share a physical core."""
    done = threading.Event()
    threads_each = torch.get_num_threads()

    def multiply() -> None:
        torch.set_num_threads(threads_each)
        matrix = torch.ones(1024, 1024)
        while not done.is_set():
            torch.mm(matrix, matrix)

    threads = [threading.Thread(target=multiply) for _ in range(count)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()
