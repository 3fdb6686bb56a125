"""A network with its optimiser: all that a method needs to train one."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn, optim

from labelnoise.backbones.base import Network
from labelnoise.backbones.devices import Compute
from labelnoise.backbones.inputs import Inputs, concatenate, inference_batches, take, to_device
from labelnoise.backbones.recipe import Recipe

_OPTIMIZERS: dict[str, Callable[..., optim.Optimizer]] = {
    "adam": partial(optim.Adam, fused=True),
    "sgd": optim.SGD,
    "momentum": partial(optim.SGD, momentum=0.9),
    "adagrad": optim.Adagrad,
    "rmsprop": optim.RMSprop,
}

STEP_OBSERVER: ContextVar[Callable[["Learner"], None] | None] = ContextVar("step observer", default=None)
"""The harness's probes, called after each update. They are kept here so that no learner leads a method to them."""


class Diverged(ArithmeticError):
    """Training produced a NaN or an infinity."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} became NaN or infinite; check the loss, or lower the learning rate (--set lr=...)")


@dataclass(frozen=True, eq=False)
class Batch:
    rows: Tensor
    """Each row's number in the task. It never changes, so it can index per-row state."""
    labels: Tensor
    inputs: Inputs

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, other: "Batch") -> "Batch":
        rows, labels = torch.cat([self.rows, other.rows]), torch.cat([self.labels, other.labels])
        return Batch(rows, labels, concatenate([self.inputs, other.inputs]))


class Learner:
    """Calling it gives logits for training, with dropout. Whatever it returns is fp32."""

    def __init__(self, network: Network, recipe: Recipe, compute: Compute) -> None:
        self.network = network.to(compute.device).train()
        self.width = network.width
        self.batch_rows = 0
        """The size of the latest training batch."""
        self._compute = compute
        self._optimizer = _OPTIMIZERS[recipe.optimizer](network.parameters(), lr=recipe.lr)
        self._losses: list[Tensor] = []
        self._predicted: tuple[Inputs, Tensor] | None = None

    def __call__(self, batch: Batch) -> Tensor:
        return self.head(self.encode(batch))

    def encode(self, batch: Batch) -> Tensor:
        self._predicted, self.batch_rows = None, len(batch)
        return self._forward(self.network.encoder, batch.inputs)

    def encode_together(self, first: Batch, *others: Batch) -> tuple[Tensor, ...]:
        """Each batch's vectors, from one pass. A batch that is given twice gets two dropout masks."""
        return self.encode(sum(others, first)).split([len(batch) for batch in (first, *others)])

    def head(self, vectors: Tensor) -> Tensor:
        return self._forward(self.network.head, vectors)

    def also_train(self, module: nn.Module) -> nn.Module:
        """Adds a module of the method's own to the optimiser, and returns it on the right device."""
        self._optimizer.add_param_group({"params": module.to(self._compute.device).parameters()})
        return module

    def step(self, loss: Tensor, *partners: "Learner") -> None:
        """One update. With partners, one loss updates them all, as one optimiser over all their weights would."""
        scaler = self._compute.scaler
        scaler.scale(loss).backward()
        for learner in (self, *partners):
            scaler.step(learner._optimizer)
            learner._optimizer.zero_grad()
            learner._losses.append(loss.detach())
            learner._predicted = None
        scaler.update()
        if observer := STEP_OBSERVER.get():
            for learner in (self, *partners):
                observer(learner)

    def predict(self, batch: Batch) -> Tensor:
        """Logits without dropout or gradients, for any number of rows."""
        return self.logits(batch.inputs)

    @torch.no_grad()
    def logits(self, inputs: Inputs) -> Tensor:
        device = self._compute.device
        batches = list(inference_batches(inputs, device, self.network.tokens_per_pass))
        self.network.eval()
        logits = torch.cat([self._forward(self.network, take(inputs, rows)) for rows in batches])
        self.network.train()
        logits = logits[to_device(np.concatenate(batches).argsort(), device)]
        self._predicted = inputs, logits.clone()
        return logits

    def pop_logits(self, inputs: Inputs) -> Tensor | None:
        """What `logits` gave for these inputs, if that was the last thing done. It saves the harness a pass."""
        predicted, self._predicted = self._predicted, None
        return predicted[1] if predicted and predicted[0] is inputs else None

    def pop_mean_loss(self) -> float | None:
        """The mean loss since the last call. Looking at each step's loss would make the host wait for the GPU."""
        losses, self._losses = self._losses, []
        if not losses:
            return None
        mean = torch.stack(losses).mean()
        if not mean.isfinite():
            raise Diverged("the training loss")
        return mean.item()

    def _forward(self, module: nn.Module, inputs: Inputs) -> Tensor:
        if isinstance(inputs, Tensor):
            inputs = inputs.to(self._compute.device, non_blocking=True)
        with self._compute.autocast():
            return module(inputs).float()
