"""What a worker does, wherever it lives, and what the dispatcher needs of it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Protocol

from labelnoise.datasets.dataset import Dataset
from labelnoise.plugins import Plugin

if TYPE_CHECKING:
    from labelnoise.bench.runner import Job
    from labelnoise.store.records import Failure, Run


class Trainer:
    """Lives in the worker, and keeps the dataset that its jobs are about."""

    dataset: Dataset

    def start(self, plugins: Sequence[Plugin], threads: int) -> None:
        """Comes before any job, because a job may hold a plug-in's classes."""
        import torch

        torch.set_num_threads(threads)
        for plugin in plugins:
            plugin.load()

    def train(self, job: "Job", dataset: Dataset | None) -> "Run | Failure":
        from labelnoise.bench.runner import run_job

        self.dataset = dataset or self.dataset
        return run_job(job, self.dataset)


class Worker(Protocol):
    """A `Trainer` somewhere. Its futures raise if it has died."""

    started: Future[None]

    def train(self, job: "Job", dataset: Dataset | None) -> "Future[Run | Failure]": ...

    def idle_seconds(self) -> float:
        """For how long it has used no processor time, or 0 if that cannot be seen."""

    def stop(self) -> None:
        """Ends it at once, whatever it is doing."""


def done(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_result(function(*arguments))
    return future


class InProcessWorker:
    """Trains in the command's own process, where a debugger can reach it."""

    def __init__(self) -> None:
        self._trainer = Trainer()
        self.started = done(lambda: None)

    def train(self, job: "Job", dataset: Dataset | None) -> "Future[Run | Failure]":
        return done(self._trainer.train, job, dataset)

    def idle_seconds(self) -> float:
        return 0

    def stop(self) -> None:
        pass
