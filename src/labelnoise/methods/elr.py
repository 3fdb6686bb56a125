from collections.abc import Iterator

from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from labelnoise.backbones.learner import Batch
from labelnoise.methods.toolkit.base import Checkpoint, Method
from labelnoise.methods.toolkit.losses import at_labels
from labelnoise.methods.toolkit.task import Task


class ELR(Method):
    """Early-learning regularisation: pulls each prediction towards a running average of the earlier ones."""

    name = "elr"
    version = 1
    citation = "Liu et al., Early-Learning Regularization Prevents Memorization of Noisy Labels, NeurIPS 2020"
    search = {"weight": (3.0, 1.0, 7.0)}
    family_defaults = {"bow": {"weight": 7.0}}

    beta: float = Field(default=0.7, ge=0, lt=1, description="momentum of the running average")
    weight: float = Field(default=3.0, ge=0, description="the paper's lambda: weight of the regulariser")

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        # The averages start at zero and are never rescaled, which is what ramps the regulariser up.
        learner, targets = task.new_learner(), task.zeros(task.classes)
        for _ in range(task.epochs):
            for batch in task.batches():
                learner.step(self.loss(learner(batch), batch, targets))
            yield Checkpoint(learner, suspicion(targets, task.labels))

    def loss(self, logits: Tensor, batch: Batch, targets: Tensor) -> Tensor:
        """Updates the batch's rows of `targets` first."""
        p = logits.softmax(1).clamp(1e-4, 1 - 1e-4)
        updated = self.beta * targets[batch.rows] + (1 - self.beta) * (p / p.sum(1, keepdim=True)).detach()
        targets[batch.rows] = updated
        return cross_entropy(logits, batch.labels) + self.weight * (1 - (updated * p).sum(1)).log().mean()


def suspicion(targets: Tensor, labels: Tensor) -> Tensor:
    return 1 - at_labels(targets, labels) / targets.sum(1)
