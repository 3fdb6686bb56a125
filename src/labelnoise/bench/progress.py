"""Shows how far a grid has come: a bar in a terminal, plain lines in a log."""

import logging
import time
from collections.abc import Mapping
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from labelnoise.bench.schedule import spell_duration
from labelnoise.store.records import Cell, Failure, Run

logger = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 5


def describe(cell: Cell) -> str:
    method = f"{cell.method} ({cell.variant})" if cell.variant else cell.method
    noise = f"{cell.noise} {cell.rate * 100:g}%" if cell.rate else f"noise {cell.noise}"
    return f"{method} on {cell.dataset}, {cell.backbone}, {noise}, seed {cell.seed}"


class GridProgress:
    """The time left weights each run by its estimate, since a grid's first runs are its longest."""

    def __init__(self, seconds: Mapping[str, float]) -> None:
        self._seconds, self._total = seconds, sum(seconds.values())
        self._count, self._done = 0, 0.0
        self._started = self._reported = time.monotonic()
        console = Console(stderr=True)
        columns = BarColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        self._bar = Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=False)
        self._task = self._bar.add_task(f"0/{len(seconds)} runs", total=self._total)

    def __enter__(self) -> Self:
        if not self._bar.disable:
            self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def advance(self, outcome: Run | Failure) -> None:
        self._count += 1
        self._done += self._seconds[outcome.cell.run_id]
        now, is_last = time.monotonic(), self._count == len(self._seconds)
        left = (now - self._started) * (self._total / max(self._done, 1e-9) - 1)
        state = f"{self._count}/{len(self._seconds)} runs" + ("" if is_last else f", about {spell_duration(left)} left")
        self._bar.update(self._task, completed=self._done, description=state)
        if isinstance(outcome, Failure):
            logger.warning("Run %s failed (%s): %s", outcome.cell.run_id, describe(outcome.cell), outcome.message)
        elif self._bar.disable and (is_last or now - self._reported > _SECONDS_BETWEEN_LINES):
            logger.info("%s. Just finished: %s", state, describe(outcome.cell))
            self._reported = now
