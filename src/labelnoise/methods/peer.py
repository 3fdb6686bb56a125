import math
from collections.abc import Iterator

import numpy as np
from pydantic import Field
from torch import Tensor

from labelnoise.methods.toolkit.base import Checkpoint, Method
from labelnoise.methods.toolkit.losses import at_labels
from labelnoise.methods.toolkit.task import Task


class Peer(Method):
    """Rewards fitting a row's own label, and penalises fitting the label of a random other row.

    The authors draw peers from two further batches. Here they come from the batch itself, which saves a forward pass.
    """

    name = "peer"
    version = 1
    citation = "Liu and Guo, Peer Loss Functions: Learning from Noisy Labels without Knowing Noise Rates, ICML 2020"
    search = {"alpha": (1.0, 0.5, 0.1)}

    alpha: float = Field(
        default=1.0, ge=0, description="final weight of the peer term, which rises from 10% to 50% of the steps"
    )

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        learner, step = task.new_learner(), 0
        steps = task.epochs * math.ceil(len(task) / task.batch_size)
        for _ in range(task.epochs):
            for batch in task.batches():
                inputs, labels = map(task.tensor, draw_peers(len(batch), task.rng))
                alpha = self.alpha_at(step / steps) if len(batch) > 1 else 0
                learner.step(peer_loss(learner(batch), batch.labels, inputs, labels, alpha))
                step += 1
            losses = bounded_losses(learner.predict(task.batch()))
            label_shares = task.labels.bincount(minlength=task.classes) / len(task)
            suspicion = at_labels(losses, task.labels) - self.alpha * losses @ label_shares
            yield Checkpoint(learner, suspicion, diagnostics={"alpha": self.alpha_at(step / steps)})

    def alpha_at(self, progress: float) -> float:
        return self.alpha * min(max((progress - 0.1) / 0.4, 0), 1)


def draw_peers(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """For each row, one row that gives its input and another that gives its label."""
    inputs = rng.integers(rows, size=rows)
    return inputs, (inputs + rng.integers(1, max(2, rows), size=rows)) % rows


def bounded_losses(logits: Tensor) -> Tensor:
    """The loss for every class. Without the 1e-5, the peer term would have no lower bound."""
    return -(logits.softmax(1) + 1e-5).log()


def peer_loss(logits: Tensor, labels: Tensor, input_rows: Tensor, label_rows: Tensor, alpha: float) -> Tensor:
    losses = bounded_losses(logits)
    return at_labels(losses, labels).mean() - alpha * at_labels(losses[input_rows], labels[label_rows]).mean()
