"""Faster kernels for a processor. The mathematics is torch's, and only the rounding differs."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from labelnoise.processor import processor_name

# For fp32, torch calls MKL, which is tuned for Intel's processors. On AMD's, the oneDNN that torch also ships
# multiplies up to a third faster where there is AVX-512, and about a fifth slower where there is only AVX2.
_MKL_IS_FAST = torch.backends.mkl.is_available() and "Intel" in processor_name()
_HAS_WIDE_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_HAS_BF16 = _HAS_WIDE_ONEDNN and torch.cpu._is_avx512_bf16_supported()


class _OneDnnLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(x, weight)
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (of_x, of_weight, of_bias) = context.saved_tensors, context.needs_input_grad
        return (
            _OneDnnLinear.apply(gradient, weight.T, None) if of_x else None,
            _OneDnnLinear.apply(gradient.T, x.T, None) if of_weight else None,
            gradient.sum(0) if of_bias else None,
        )


class _NumPyTanh(torch.autograd.Function):
    """NumPy's is vectorised for every processor, and eight times as fast as MKL's on AMD."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        y = torch.from_numpy(np.tanh(x.detach().numpy()))
        context.save_for_backward(y)
        return y

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return torch.ops.aten.tanh_backward(gradient, *context.saved_tensors)


def _suits_our_kernels(x: Tensor) -> bool:
    """An fp32 matrix on a processor where MKL is slow. `torch.func` cannot see into our kernels, so it gets torch's."""
    if _MKL_IS_FAST:
        return False
    special = torch.is_autocast_enabled("cpu") or torch._C._are_functorch_transforms_active()
    return x.is_cpu and x.dtype == torch.float32 and x.dim() == 2 and len(x) > 0 and not special


def _product(layer: nn.Linear, x: Tensor) -> Tensor:
    kernel = _OneDnnLinear.apply if _HAS_WIDE_ONEDNN and _suits_our_kernels(x) else nn.functional.linear
    return kernel(x, layer.weight, layer.bias)


def _is_plain(layer: nn.Module) -> bool:
    """False for one that a plug-in has wrapped or hooked, which must be called."""
    hooked = layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks or layer._backward_pre_hooks
    return type(layer) is nn.Linear and not hooked


def _is_scoring_in_bf16(x: Tensor) -> bool:
    is_bf16 = x.is_cpu and torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu") == torch.bfloat16
    return _HAS_BF16 and is_bf16 and not torch.is_grad_enabled() and not torch._C._are_functorch_transforms_active()


def _fused_bf16_product(layer: Any, x: Tensor, then: Literal["none", "gelu"]) -> Tensor:
    """Adds the bias and applies the activation while each tile is in the cache. It has no gradient."""
    bias = None if layer.bias is None else layer.bias.bfloat16()
    return torch.ops.mkldnn._linear_pointwise(x.bfloat16(), layer.weight.bfloat16(), bias, then, [], "none")


def linear(layer: Any, x: Tensor) -> Tensor:
    """`layer(x)`, for a pretrained model's own layer."""
    if not _is_plain(layer):
        return layer(x)
    return _fused_bf16_product(layer, x, "none") if _is_scoring_in_bf16(x) else _product(layer, x)


def activated_linear(layer: nn.Module, activation: nn.Module, x: Tensor) -> Tensor:
    """`activation(layer(x))`, for a pretrained model's own."""
    is_gelu = type(activation).__name__ == "GELUActivation" and not activation._forward_hooks
    if is_gelu and _is_plain(layer) and _is_scoring_in_bf16(x):
        return _fused_bf16_product(layer, x, "gelu")
    return activation(linear(layer, x))


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return _product(self, x)


class Tanh(nn.Tanh):
    def forward(self, x: Tensor) -> Tensor:
        return _NumPyTanh.apply(x) if _suits_our_kernels(x) else x.tanh()


def in_product_precision(x: Tensor) -> Tensor:
    """Under autocast, converts once what each layer that reads it would convert again."""
    return x.to(torch.get_autocast_dtype("cpu")) if x.is_cpu and torch.is_autocast_enabled("cpu") else x


def common_size(rows: int) -> int:
    """Up to 15 rows, or 6%, more. oneDNN compiles and keeps a kernel for each shape that it meets."""
    step = max(16, 2 ** (rows.bit_length() - 5))
    return rows + -rows % step
