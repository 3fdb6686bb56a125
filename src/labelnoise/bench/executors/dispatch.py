"""Keeps workers busy, and replaces those that die or hang."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from labelnoise.bench.executors.worker import Worker
from labelnoise.bench.plan import PlannedRun
from labelnoise.bench.runner import DEVICE_ERROR, failure
from labelnoise.datasets.dataset import Dataset
from labelnoise.errors import UserError
from labelnoise.store.records import Failure, Run

logger = logging.getLogger(__name__)

IDLE_LIMIT = 900.0
"""Seconds without any processor time after which a worker counts as hung."""

START_ATTEMPTS = 3


class _Seat:
    """A place for one worker, and what that worker is doing."""

    def __init__(self, new_worker: Callable[[], Worker]) -> None:
        self.new_worker, self.failed_starts = new_worker, 0
        self.fill()

    def fill(self) -> None:
        self.worker = self.new_worker()
        self.future: Future[Any] = self.worker.started
        self.run: PlannedRun | None = None
        self.dataset: Dataset | None = None
        self.since = time.monotonic()

    def replace(self) -> None:
        self.worker.stop()
        self.fill()

    def begin(self, run: PlannedRun) -> None:
        dataset = run.setup.dataset
        self.run, self.since = run, time.monotonic()
        self.future = self.worker.train(run.job(), None if dataset is self.dataset else dataset)
        self.dataset = dataset

    def fault(self, timeout: float | None) -> str | None:
        """Why the worker has to go, if it does."""
        if self.future.done():
            error = self.future.exception()
            return None if error is None else str(error).strip().partition("\n")[0] or type(error).__name__
        if self.run and timeout and time.monotonic() - self.since > timeout:
            return f"the run passed its --timeout of {timeout:g} s"
        if time.monotonic() - self.since > IDLE_LIMIT / 10 and self.worker.idle_seconds() > IDLE_LIMIT:
            return f"the worker hung, and used no processor time for {IDLE_LIMIT:g} s"
        return None


def dispatch(
    runs: Sequence[PlannedRun], new_workers: Sequence[Callable[[], Worker]], timeout: float | None = None
) -> Generator[Run | Failure, None, None]:
    """Yields each run's outcome once. A run that loses its worker gets one more try. Closing this stops all workers."""
    queue, retried, seats = deque(runs), set(), []
    try:
        for new_worker in new_workers:
            seats.append(_Seat(new_worker))
        while queue or any(seat.run for seat in seats):
            # A worker gets a run only once it has started: on a cluster, one may wait for room for ever.
            wait([seat.future for seat in seats if seat.run or queue or not seat.future.done()], 1, FIRST_COMPLETED)
            for seat in seats:
                finished = seat.future.done()
                run, fault = seat.run, seat.fault(timeout)
                if fault:
                    _count_failed_start(seat, fault)
                    seat.replace()
                    if run and run not in retried:
                        logger.warning("Run %s starts again, because %s.", run.cell.run_id, fault)
                        retried.add(run)
                        queue.appendleft(run)
                    elif run:
                        yield failure(run.cell, fault, repeatable=False)
                elif finished and run:
                    outcome, seat.run, seat.failed_starts = seat.future.result(), None, 0
                    yield outcome
                    if isinstance(outcome, Failure) and outcome.message.startswith(DEVICE_ERROR):
                        seat.replace()
                elif finished and queue:
                    seat.begin(queue.popleft())
    finally:
        for seat in seats:
            seat.worker.stop()


def _count_failed_start(seat: _Seat, fault: str) -> None:
    seat.failed_starts = 0 if seat.dataset else seat.failed_starts + 1
    if seat.failed_starts == START_ATTEMPTS:
        raise UserError(f"A worker failed to start {START_ATTEMPTS} times ({fault}). --debug trains without workers.")
