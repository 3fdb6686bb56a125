"""The base classes of all methods, built in or not."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, JsonValue
from torch import Tensor

from labelnoise.backbones.learner import Batch, Learner
from labelnoise.methods.toolkit.losses import row_losses
from labelnoise.methods.toolkit.task import Task

OracleName = Literal["noise_rate", "transition_matrix", "noise_type"]

Predictor = Callable[[list[str]], ArrayLike]
"""Any model from outside the toolkit: texts in, a row of class scores for each out."""


@dataclass(frozen=True)
class Checkpoint:
    """The model to be judged after one epoch, and what the method believes about the training rows."""

    model: Learner | Predictor
    suspicion: Tensor | ArrayLike | None = None
    """A score for each row, higher where the label is more likely wrong. The last checkpoint's is judged."""
    kept: Tensor | ArrayLike | None = None
    """A mask of the rows that the method takes as rightly labelled, if it makes such a choice."""
    diagnostics: Mapping[str, JsonValue] = field(default_factory=dict)
    partner: Learner | None = None
    """A second network. Its test accuracy is logged, and never counts as the method's."""


class Method(BaseModel, ABC):
    """A training procedure. Its fields are its parameters, and the first line of its docstring describes it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    version: ClassVar[int | None] = None
    """Raised whenever results change. A plug-in that has none is identified by its source."""
    citation: ClassVar[str] = ""
    min_epochs: ClassVar[int] = 1
    cost: ClassVar[float] = 1
    """Roughly how many times as long as `ce` it takes, to order runs and estimate time."""
    search: ClassVar[Mapping[str, tuple[JsonValue, ...]]] = {}
    """The candidates for the tuned defaults, the published value first. No built-in method has more than three."""
    family_defaults: ClassVar[Mapping[str, Mapping[str, JsonValue]]] = {}
    """For each backbone family, the defaults that differ from those of the fields."""

    @property
    def oracles(self) -> set[OracleName]:
        """The fields of `task.oracle` to fill. Every report shows them."""
        return set()

    @abstractmethod
    def fit(self, task: Task) -> Iterator[Checkpoint]:
        """Trains, and yields a checkpoint after each epoch."""


class MeanLoss:
    """The usual suspicion score. One epoch's loss would not do, as wrong labels are memorised in the end."""

    def __init__(self, task: Task) -> None:
        self.batch, self.total, self.count = task.batch(), task.zeros(), 0

    def update(self, *learners: Learner) -> Tensor:
        for learner in learners:
            self.total += row_losses(learner.predict(self.batch), self.batch.labels)
            self.count += 1
        return self.total / self.count


class LossMethod(Method):
    """A method that changes only the loss."""

    @abstractmethod
    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        """The batch's mean loss."""

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        learner, mean_loss = task.new_learner(), MeanLoss(task)
        for _ in range(task.epochs):
            for batch in task.batches():
                learner.step(self.loss(learner(batch), batch))
            yield Checkpoint(learner, mean_loss.update(learner))
