"""What the two-network methods share: in each batch they forget the rows with the largest loss."""

import math
from abc import ABC
from typing import Annotated, Literal

from pydantic import Field
from torch import Tensor

from labelnoise.methods.toolkit.base import Method, OracleName
from labelnoise.methods.toolkit.joint import calibrated_joint, off_diagonal_share, out_of_fold_probabilities
from labelnoise.methods.toolkit.losses import row_losses
from labelnoise.methods.toolkit.task import Task


class SmallLossMethod(Method, ABC):
    cost = 2

    forget_rate: Literal["oracle", "estimated"] | Annotated[float, Field(ge=0, lt=1)] = Field(
        default="oracle", description="a share; `oracle` is the true noise rate, estimated where nobody knows it"
    )
    ramp_share: float = Field(default=0.5, ge=0, le=1, description="share of the epochs over which forgetting rises")

    @property
    def oracles(self) -> set[OracleName]:
        return {"noise_rate"} if self.forget_rate == "oracle" else set()

    def forget_rates(self, task: Task) -> list[float]:
        """One for each epoch."""
        rate = self.forget_rate if isinstance(self.forget_rate, float) else task.oracle.noise_rate
        if rate is None:
            rate = off_diagonal_share(calibrated_joint(out_of_fold_probabilities(task), task.labels))
        return ramp(rate, task.share_of_epochs(self.ramp_share), task.epochs)


def ramp(rate: float, ramp_epochs: int, epochs: int) -> list[float]:
    return [rate if epoch >= ramp_epochs - 1 else rate * epoch / (ramp_epochs - 1) for epoch in range(epochs)]


def keep_count(forget_rate: float, rows: int) -> int:
    return max(1, math.floor((1 - forget_rate) * rows + 1e-9))  # without the 1e-9, 20% of 10 rows is 1


def smallest(losses: Tensor, forget_rate: float) -> Tensor:
    return losses.argsort(stable=True)[: keep_count(forget_rate, len(losses))]


def exchange(logits_a: Tensor, logits_b: Tensor, labels: Tensor, forget_rate: float) -> tuple[Tensor, ...]:
    """Each network's mean loss on the rows that the other picked, then each one's own picks."""
    losses_a, losses_b = row_losses(logits_a, labels), row_losses(logits_b, labels)
    picks_a, picks_b = smallest(losses_a, forget_rate), smallest(losses_b, forget_rate)
    return losses_a[picks_b].mean(), losses_b[picks_a].mean(), picks_a, picks_b
