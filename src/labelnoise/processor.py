"""Which processor this is. It is stored with each run, and decides which kernels are fastest."""

import platform
from contextlib import suppress
from pathlib import Path


def processor_name() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()
