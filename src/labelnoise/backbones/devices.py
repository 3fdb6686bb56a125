"""Where a run computes, in which number format, and on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from labelnoise.backbones.recipe import Precision

_HALF_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16}
# All but cuDNN's, which torch prefers in half precision on recent GPUs, and which compiles anew for each batch shape.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


def best_device() -> torch.device:
    """A worker sees at most one GPU: the executor hides the others."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fastest_precision(device: torch.device) -> Precision:
    if device.type == "cuda":
        major, _ = torch.cuda.get_device_capability(device)
        return "bf16" if major >= 8 else "fp16" if major == 7 else "fp32"
    # Without these instructions bf16 is emulated, and far slower than fp32.
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"


class Compute:
    """One run's device and precision."""

    def __init__(self, device: torch.device | str = "cpu", precision: Precision = "fp32") -> None:
        self.device = torch.device(device)
        self.precision = fastest_precision(self.device) if precision == "auto" else precision
        # Small gradients vanish in fp16 unless the loss is scaled up.
        self.scaler = torch.GradScaler(self.device.type, enabled=self.precision == "fp16")

    @contextmanager
    def autocast(self) -> Iterator[None]:
        if self.precision == "fp32":
            yield
            return
        with torch.autocast(self.device.type, _HALF_TYPES[self.precision]), sdpa_kernel(_ATTENTION):
            yield

    @property
    def device_name(self) -> str:
        return torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else self.device.type


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
