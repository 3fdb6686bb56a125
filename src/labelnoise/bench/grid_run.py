"""Runs a grid: plans it, trains what the database lacks, and stores each result as it comes."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from labelnoise.bench.catalogue import Catalogue
from labelnoise.bench.executors.dispatch import dispatch
from labelnoise.bench.executors.local import LocalWorker
from labelnoise.bench.executors.resources import Machine, Slot
from labelnoise.bench.executors.worker import InProcessWorker, Worker
from labelnoise.bench.grid import Grid
from labelnoise.bench.plan import PlannedRun, make_plan
from labelnoise.bench.progress import GridProgress
from labelnoise.bench.schedule import estimate_seconds, longest_first, parse_shard, spell_duration
from labelnoise.bench.settings import AD_HOC, Settings
from labelnoise.bench.teachers import teacher_for
from labelnoise.store.inbox import Inbox
from labelnoise.store.records import Failure
from labelnoise.store.store import DatabaseLocked, Store

logger = logging.getLogger(__name__)

IDENTICAL_FAILURES = 10
"""So many in a row stop the grid: the cause is then hardly in the single runs."""

LAST_WAIT = 30
"""Seconds to wait for a locked database once the training is over."""


@dataclass(frozen=True)
class Options:
    database: Path | None = None
    shard: str | None = None
    rerun: bool = False
    retry_failed: bool = False
    workers: int | None = None
    executor: Literal["local", "ray"] = "local"
    gpus_per_run: float | None = None
    timeout: float | None = None
    debug: bool = False


@dataclass
class Summary:
    trained: int = 0
    stored: int = 0
    """Runs that the database held already."""
    failures: list[Failure] = field(default_factory=list)
    """New ones, and earlier ones that would only fail again."""
    not_started: int = 0
    waiting: int = 0
    """Results that are safe on disk, but that a lock has kept out of the database."""


class GridRun:
    """Making one checks all the input. `grid` is None where flags alone make the grid."""

    def __init__(self, settings: Settings, grid: str | None, overrides: Mapping[str, Any], options: Options) -> None:
        self.name, self.options = grid or AD_HOC, options
        self._whole = grid is not None and not overrides
        blocks = (settings.grid(grid) if grid else Grid()).expand(overrides)
        number, count = parse_shard(options.shard) if options.shard else (1, 1)
        shared = options.database or settings.database
        self.database = shared
        if options.shard and not options.database:
            self.database = shared.with_suffix(f".shard-{number}-of-{count}{shared.suffix}")
        if self.database.exists():
            Store(self.database, create=True)  # refuses a foreign file before anything is downloaded

        self.catalogue = Catalogue(settings)
        teachers = settings.database if options.shard and settings.database.exists() else shared
        self.plan = make_plan(
            blocks, self.catalogue, partial(teacher_for, database=teachers, may_train=not options.shard)
        )
        # A slice of the whole plan, not of what is left, so that it is the same whenever the shard starts.
        self.runs = list(self.plan.runs.values())[number - 1 :: count]

    def forecast(self) -> str:
        """What `execute` would do."""
        store = Store(self.database, create=True) if self.database.exists() else None
        todo, summary = self._left_to_do(store)
        text = f"{len(self.runs)} runs: {summary.stored} stored, {len(summary.failures)} failed, {len(todo)} to train."
        if todo:
            seconds, workers = (
                estimate_seconds(todo, store.mean_seconds() if store else {}).values(),
                len(self._slots()),
            )
            duration = spell_duration(max(*seconds, sum(seconds) / workers))
            text += f" Roughly {duration} with {workers} worker{'s' * (workers > 1)} here, once the texts are encoded."
        return text

    def prepare(self, runs: Sequence[PlannedRun]) -> None:
        """Loads each model and fills the feature cache, once and with all cores, before any worker needs them."""
        pairs = {
            (run.setup.backbone_name, run.setup.dataset, run.setup.backbone.recipe.max_length): run.setup
            for run in runs
        }
        for setup in pairs.values():
            setup.backbone.prepare(setup.dataset.train.texts, setup.dataset.test.texts)

    def execute(self) -> Summary:
        with Store(self.database, create=True) as store:
            inbox = Inbox(store, replace=self.options.rerun)
            inbox.flush()
            todo, summary = self._left_to_do(store)
            if self.options.executor == "local":
                self.prepare(todo)
            recorded = self._record_plan(store)
            try:
                if todo:
                    self._train(todo, estimate_seconds(todo, store.mean_seconds()), inbox, summary)
            except KeyboardInterrupt:
                inbox.flush()
                raise
            summary.waiting = inbox.flush(LAST_WAIT)
            if not recorded and not summary.waiting:
                self._record_plan(store)
        return summary

    def _record_plan(self, store: Store) -> bool:
        with suppress(DatabaseLocked):
            store.record_plan(self.name, self.plan.cells, self.plan.subjects(), whole=self._whole)
            for run in {run.setup.dataset: run for run in self.runs if run.teacher}.values():
                if self.options.shard and run.teacher:  # so that the shard's export holds it
                    store.save_teacher(run.setup.dataset.data_hash, run.teacher.to_bytes())
            return True
        logger.warning("Another program holds %s. Training goes on, and results wait beside it.", self.database)
        return False

    def _left_to_do(self, store: Store | None) -> tuple[list[PlannedRun], Summary]:
        if store is None or self.options.rerun:
            return self.runs, Summary()
        ids = {run.cell.run_id for run in self.runs}
        waiting = [outcome for outcome in Inbox(store).waiting() if outcome.cell.run_id in ids]
        finished = store.finished(ids) | {
            outcome.cell.run_id for outcome in waiting if not isinstance(outcome, Failure)
        }
        failures = {} if self.options.retry_failed else store.failures(ids - finished)
        hopeless = {run_id: failure for run_id, failure in failures.items() if failure.repeatable}
        todo = [run for run in self.runs if run.cell.run_id not in finished and run.cell.run_id not in hopeless]
        return todo, Summary(stored=len(finished), failures=list(hopeless.values()))

    def _train(self, todo: list[PlannedRun], seconds: dict[str, float], inbox: Inbox, summary: Summary) -> None:
        summary.not_started, streak = len(todo), []
        with (
            self._workers(len(todo)) as workers,
            GridProgress(seconds) as progress,
            closing(dispatch(longest_first(todo, seconds), workers, self.options.timeout)) as outcomes,
        ):
            for outcome in outcomes:
                inbox.put(outcome)
                inbox.flush()
                progress.advance(outcome)
                summary.not_started -= 1
                if not isinstance(outcome, Failure):
                    summary.trained, streak = summary.trained + 1, []
                    continue
                if self.options.debug:
                    logger.info("%s", outcome.traceback)
                summary.failures.append(outcome)
                streak = [message for message in streak if message == outcome.message] + [outcome.message]
                if len(streak) == IDENTICAL_FAILURES and summary.not_started:
                    logger.warning("Stopping, because %d runs in a row failed in the same way.", len(streak))
                    return

    def _slots(self) -> list[Slot]:
        # Sized for the whole grid, not for what is left: a resumed run must get the threads it would have had.
        backbones = [setup.backbone for setup in self.plan.setups()]
        gigabytes = max(backbone.worker_gigabytes for backbone in backbones)
        wants_gpu = not all(backbone.light for backbone in backbones)
        return Machine.here().slots(
            len(self.runs), gigabytes, wants_gpu, 1 if self.options.debug else self.options.workers
        )

    @contextmanager
    def _workers(self, runs: int) -> Iterator[Sequence[Callable[[], Worker]]]:
        plugins = self.catalogue.plugins
        if self.options.debug:
            yield [InProcessWorker]
        elif self.options.executor == "ray":
            from labelnoise.bench.executors.cluster import ray_workers

            wants_gpu = not all(setup.backbone.light for setup in self.plan.setups())
            with ray_workers(plugins, wants_gpu, self.options.workers, self.options.gpus_per_run) as workers:
                yield workers[:runs]
        else:
            yield [partial(LocalWorker, plugins, slot.threads, slot.gpu) for slot in self._slots()[:runs]]
