"""How many workers this machine can take, and what each one gets."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import loky
import psutil

_CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


@dataclass(frozen=True)
class Slot:
    threads: int
    gpu: str
    """The worker's CUDA_VISIBLE_DEVICES: one GPU, or empty for none."""


@dataclass(frozen=True)
class Machine:
    cores: int
    gigabytes: float
    gpus: tuple[str, ...]

    @classmethod
    def here(cls) -> Self:
        """What this process may use, within the limits of its container or its SLURM job."""
        cores = min(loky.cpu_count(), _number("SLURM_CPUS_PER_TASK") or _number("SLURM_CPUS_ON_NODE") or 2**20)
        limits = [psutil.virtual_memory().available]
        if megabytes := _number("SLURM_MEM_PER_NODE") or _number("SLURM_MEM_PER_CPU") * cores:
            limits.append(megabytes * 2**20)
        for path in _CGROUP_LIMITS:
            with suppress(OSError, ValueError):  # no such controller, or "max"
                limits.append(int(path.read_text(encoding="utf-8")))
        return cls(cores, min(limits) / 2**30, _visible_gpus())

    def slots(self, runs: int, worker_gigabytes: float, wants_gpu: bool, workers: int | None) -> list[Slot]:
        """One worker for each GPU, else for each core that the memory can feed, unless the user gives a number."""
        gpus = self.gpus if wants_gpu else ()
        if workers is None:
            # The command itself holds the datasets, so it counts as one more light worker.
            workers = len(gpus) or min(self.cores, int((self.gigabytes - 1) // worker_gigabytes))
        count = max(1, min(workers, runs))
        return [Slot(max(1, self.cores // count), gpus[place % len(gpus)] if gpus else "") for place in range(count)]


def _number(variable: str) -> int:
    value = os.environ.get(variable, "")
    return int(value) if value.isdigit() else 0


def _visible_gpus() -> tuple[str, ...]:
    import torch

    count, listed = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    names = [name.strip() for name in listed.split(",")] if listed else map(str, range(count))
    return tuple(names)[:count]
