"""Small pieces of mathematics that several methods share."""

from collections.abc import Iterable

from torch import Tensor
from torch.nn.functional import cross_entropy

from labelnoise.backbones.learner import Batch, Learner


def row_losses(logits: Tensor, labels: Tensor) -> Tensor:
    return cross_entropy(logits, labels, reduction="none")


def at_labels(values: Tensor, labels: Tensor) -> Tensor:
    """`values[i, labels[i]]` for each row i."""
    return values.gather(1, labels[:, None])[:, 0]


def symmetric_kl(logits_a: Tensor, logits_b: Tensor) -> Tensor:
    """KL(a || b) + KL(b || a) for each row, with gradients through both."""
    log_a, log_b = logits_a.log_softmax(1), logits_b.log_softmax(1)
    return ((log_a.exp() - log_b.exp()) * (log_a - log_b)).sum(1)


def sharpen(probabilities: Tensor, tau: float) -> Tensor:
    return (probabilities.log() / tau).softmax(1)


def train_plainly(learner: Learner, batches: Iterable[Batch], class_weights: Tensor | None = None) -> None:
    for batch in batches:
        learner.step(cross_entropy(learner(batch), batch.labels, class_weights))
