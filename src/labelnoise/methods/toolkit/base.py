"""The base classes of all methods, built in or not."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, Self, get_args

from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, JsonValue, model_validator
from torch import Tensor

from labelnoise.backbones.inputs import Inputs
from labelnoise.backbones.learner import Batch, Learner
from labelnoise.methods.toolkit.losses import row_losses
from labelnoise.methods.toolkit.task import Task

OracleName = Literal["noise_rate", "transition_matrix", "noise_type", "votes"]

Predictor = Callable[[list[str]], ArrayLike]
"""Any model from outside the toolkit: texts in, a row of class scores for each out."""


class EncodedPredictor(ABC):
    """A model that is handed the backbone's inputs beside the texts, and so need not encode them again."""

    @abstractmethod
    def predict_proba(self, texts: Sequence[str], inputs: Inputs) -> ArrayLike: ...


Classifier = Learner | EncodedPredictor | Predictor


@dataclass(frozen=True)
class Checkpoint:
    """The model to be judged after one epoch, and what the method believes about the training rows."""

    model: Classifier
    """A learner, or any function from a list of texts to a row of class scores for each."""
    suspicion: Tensor | ArrayLike | None = None
    """A score for each row, higher where the label is more likely wrong. The last checkpoint's is judged."""
    kept: Tensor | ArrayLike | None = None
    """A mask of the rows that the method takes as rightly labelled, if it makes such a choice."""
    diagnostics: Mapping[str, JsonValue] = field(default_factory=dict)
    """Values to log with the epoch, which `bench show` prints."""
    partner: Learner | None = None
    """A second network. Its test accuracy is logged, and never counts as the method's."""


class Method(BaseModel, ABC):
    """A training procedure. Its fields are its parameters, and the first line of its docstring describes it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    version: ClassVar[int | None] = None
    """Raised whenever results change. A plug-in that has none is identified by its source."""
    citation: ClassVar[str] = ""
    """The paper that it comes from, as reports show it."""
    min_epochs: ClassVar[int] = 1
    """A grid that gives it fewer epochs is refused."""
    needs: ClassVar[Set[Literal["trusted", "votes"]]] = frozenset()
    """What it cannot run without: trusted rows, votes or both. A grid leaves out its cells that lack them."""
    cost: ClassVar[float] = 1
    """Roughly how many times as long as `ce` it takes, to order runs and estimate time."""
    fixed_cost: ClassVar[float] = 0
    """Rough microseconds for each training row that it adds to that, whatever the backbone and the epochs."""
    # The candidates for the tuned defaults, the published value first. No built-in method has more than three.
    search: ClassVar[Mapping[str, tuple[JsonValue, ...]]] = {}
    family_defaults: ClassVar[Mapping[str, Mapping[str, JsonValue]]] = {}
    """For each backbone family, the defaults that differ from those of the fields."""

    if TYPE_CHECKING:  # a read-only property is the one type that a subclass may replace in both ways

        @property
        def oracles(self) -> Set[str]: ...

    else:
        oracles: ClassVar[Set[OracleName]] = frozenset()
        """What it must be told: any fields of `task.oracle`, and "votes". Every report shows them.

        A set, or a property where they depend on the parameters.
        """

    @model_validator(mode="after")
    def _check_oracles(self) -> Self:
        if not isinstance(self.oracles, Set) or not self.oracles <= set(get_args(OracleName)):
            raise ValueError(f"`oracles` is {self.oracles!r}, and must be a set of: {', '.join(get_args(OracleName))}")
        if not isinstance(self.needs, Set) or not self.needs <= {"trusted", "votes"}:
            raise ValueError(f"`needs` is {self.needs!r}, and must be a set of: trusted, votes")
        if "votes" in self.needs and "votes" not in self.oracles:
            raise ValueError('a method that needs votes must ask for them too: add "votes" to its `oracles`')
        return self

    @abstractmethod
    def fit(self, task: Task) -> Iterator[Checkpoint]:
        """Trains, and yields a checkpoint after each epoch."""


class MeanLoss:
    """The usual suspicion score. One epoch's loss would not do, as wrong labels are memorised in the end."""

    def __init__(self, task: Task) -> None:
        self.batch, self.total, self.count = task.batch(), task.zeros(), 0

    def update(self, *learners: Learner) -> Tensor:
        """Call it after each epoch. Gives each row's cross-entropy, averaged over all calls and learners."""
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
