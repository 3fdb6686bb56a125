import pytest
import torch
from torch import nn
from transformers.activations import GELUActivation

from labelnoise.backbones.kernels import Linear, Tanh, activated_linear, common_size, linear


@pytest.fixture(autouse=True)
def our_kernels_on_any_processor(monkeypatch):
    monkeypatch.setattr("labelnoise.backbones.kernels._MKL_IS_FAST", False)
    has_onednn = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    monkeypatch.setattr("labelnoise.backbones.kernels._HAS_WIDE_ONEDNN", has_onednn)


def ours_and_torchs():
    torch.manual_seed(0)
    ours, stock = nn.Sequential(Linear(24, 16), Tanh()), nn.Sequential(nn.Linear(24, 16), nn.Tanh())
    stock.load_state_dict(ours.state_dict())
    return ours, stock


@pytest.mark.parametrize("shape", [(33, 24), (1, 24), (0, 24), (24,), (2, 3, 24)])
def test_values_and_gradients_are_torchs(shape):
    def results(layers):
        x = torch.randn(shape, generator=torch.Generator().manual_seed(1), requires_grad=True)
        y = layers(x)
        return y, *torch.autograd.grad(y.square().sum(), [x, *layers.parameters()])

    torch.testing.assert_close(*map(results, ours_and_torchs()))


def test_where_mkl_is_fast_the_layers_are_torchs_own(monkeypatch):
    monkeypatch.setattr("labelnoise.backbones.kernels._MKL_IS_FAST", True)
    x = torch.linspace(-2, 2, 5 * 24).view(5, 24)
    for ours, stock in zip(*ours_and_torchs(), strict=True):
        assert ours(x).grad_fn.name() == stock(x).grad_fn.name()
        x = stock(x)


def test_without_avx512_the_product_is_torchs_own(monkeypatch):
    monkeypatch.setattr("labelnoise.backbones.kernels._HAS_WIDE_ONEDNN", False)
    x = torch.linspace(-2, 2, 5 * 24).view(5, 24)
    ours, stock = ours_and_torchs()
    assert ours[0](x).grad_fn.name() == stock[0](x).grad_fn.name()


def test_a_method_can_take_gradients_of_gradients():
    def penalty_gradients(layers):
        x = torch.linspace(-2, 2, 5 * 24).view(5, 24).requires_grad_()
        (slope,) = torch.autograd.grad(layers(x).sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), list(layers.parameters()))

    torch.testing.assert_close(*map(penalty_gradients, ours_and_torchs()))


def test_a_method_can_take_a_gradient_for_each_row():
    def row_gradients(layers):
        x = torch.linspace(-2, 2, 5 * 24).view(5, 1, 24)
        return torch.func.vmap(torch.func.grad(lambda row: layers(row).sum()))(x)

    torch.testing.assert_close(*map(row_gradients, ours_and_torchs()))


def test_a_plug_ins_hook_or_wrapper_is_not_skipped():
    layer, x = nn.Linear(4, 3), torch.ones(2, 4)
    plain = layer(x)
    torch.testing.assert_close(linear(nn.Sequential(layer, nn.Tanh()), x), plain.tanh())
    layer.register_forward_hook(lambda layer, inputs, output: 2 * output)
    torch.testing.assert_close(linear(layer, x), 2 * plain)


@pytest.mark.parametrize(("rows", "size"), [(1, 16), (416, 416), (417, 432), (2049, 2176)])
def test_batches_are_filled_up_to_a_common_size(rows, size):
    assert common_size(rows) == size


@pytest.mark.parametrize("activation", [GELUActivation(), nn.ReLU()])
@pytest.mark.parametrize("bias", [True, False])
def test_scoring_in_bf16_gives_torchs_values_to_within_rounding(activation, bias):
    torch.manual_seed(0)
    layer, x = nn.Linear(24, 16, bias), torch.randn(33, 24)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        ours = linear(layer, x), activated_linear(layer, activation, x)
    torch.testing.assert_close([y.float() for y in ours], [layer(x), activation(layer(x))], atol=0.02, rtol=0)


def test_scoring_in_bf16_does_not_skip_a_hook():
    layer = nn.Linear(4, 3)
    layer.register_forward_hook(lambda layer, inputs, output: torch.zeros_like(output))
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        assert not activated_linear(layer, GELUActivation(), torch.ones(2, 4)).any()


def test_mixed_precision_is_respected():
    ours, _ = ours_and_torchs()
    with torch.autocast("cpu", torch.bfloat16):
        assert ours(torch.ones(2, 24)).dtype == torch.bfloat16
