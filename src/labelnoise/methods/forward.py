import math
from collections.abc import Iterator
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from labelnoise.methods.toolkit.base import Checkpoint, Method, OracleName
from labelnoise.methods.toolkit.joint import calibrated_joint, out_of_fold_probabilities
from labelnoise.methods.toolkit.losses import at_labels, train_plainly
from labelnoise.methods.toolkit.task import Task


class ForwardCorrection(Method):
    """Fits the given labels through the noise's transition matrix, and predicts without it."""

    name = "forward"
    version = 1
    citation = (
        "Patrini et al., Making Deep Neural Networks Robust to Label Noise: A Loss Correction Approach, CVPR 2017"
    )

    transition: Literal["oracle", "anchors", "joint"] = Field(
        default="oracle",
        description="the true matrix (`joint` where nobody knows it), the paper's estimate, or Confident Learning's",
    )
    quantile: float = Field(
        default=0.97, gt=0, le=1, description="rank of each class's anchor; use 1 if a class has under 3% of the rows"
    )

    @property
    def oracles(self) -> set[OracleName]:
        return {"transition_matrix"} if self.transition == "oracle" else set()

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        learner, transition = task.new_learner(), task.oracle.transition_matrix
        if transition is None:
            transition = self.estimate(task)
        for _ in range(task.epochs):
            for batch in task.batches():
                learner.step(-label_probability(learner(batch), batch.labels, transition).log().mean())
            scores = suspicion(learner.predict(task.batch()), task.labels, transition)
            yield Checkpoint(learner, scores, diagnostics={"mean_diagonal": float(transition.diagonal().mean())})

    def estimate(self, task: Task) -> Tensor:
        if self.transition != "anchors":
            return transition_from_joint(calibrated_joint(out_of_fold_probabilities(task), task.labels))
        learner = task.new_learner()
        for _ in range(task.epochs):
            train_plainly(learner, task.batches())
        return transition_from_anchors(learner.predict(task.batch()).softmax(1), self.quantile)


def label_probability(logits: Tensor, labels: Tensor, transition: Tensor) -> Tensor:
    """The probability of seeing each given label, with `transition[true][given]`."""
    return at_labels(logits.softmax(1) @ transition, labels).clamp(min=1e-12)


def suspicion(logits: Tensor, labels: Tensor, transition: Tensor) -> Tensor:
    right = at_labels(logits.softmax(1), labels) * transition.diagonal()[labels]
    return 1 - right / label_probability(logits, labels, transition)


def transition_from_anchors(probabilities: Tensor, quantile: float) -> Tensor:
    position = math.floor(quantile * (len(probabilities) - 1) + 1e-9)
    return probabilities[probabilities.argsort(dim=0, stable=True)[position]]


def transition_from_joint(joint: Tensor) -> Tensor:
    counts = joint.T + torch.diag(joint.sum(0) == 0)  # a class that no row is believed to have keeps its label
    return counts / counts.sum(1, keepdim=True)
