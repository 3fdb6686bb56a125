from collections.abc import Iterator
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from labelnoise.methods.toolkit.base import Checkpoint, Method
from labelnoise.methods.toolkit.joint import (
    NO_GUESS,
    calibrated_joint,
    confident_guesses,
    off_diagonal_share,
    out_of_fold_probabilities,
)
from labelnoise.methods.toolkit.losses import at_labels, train_plainly
from labelnoise.methods.toolkit.task import Task


class ConfidentLearning(Method):
    """Counts the labels that out-of-fold models confidently contradict, removes that many, and trains afresh.

    Where the paper and the authors' package differ, this follows cleanlab 2.9.
    """

    name = "confident-learning"
    version = 1
    cost = 3
    citation = "Northcutt, Jiang and Chuang, Confident Learning: Estimating Uncertainty in Dataset Labels, JAIR 2021"
    search = {"fold_share": (0.5, 0.2, 0.8)}
    family_defaults = {"bow": {"fold_share": 0.2}, "finetune": {"reweight": False}}

    folds: int = Field(default=5, ge=2, description="number of out-of-fold models")
    fold_share: float = Field(default=0.5, gt=0, le=1, description="share of the epochs that each of them trains for")
    rule: Literal["prune_by_noise_rate", "off_diagonal"] = Field(
        default="prune_by_noise_rate", description="remove the largest margins, or every confident contradiction"
    )
    reweight: bool = Field(default=True, description="weight each class to make up for its removed rows")

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        learner = task.new_learner()
        probabilities = out_of_fold_probabilities(task, self.folds, self.fold_share)
        joint = calibrated_joint(probabilities, task.labels)
        kept = ~self.flag(probabilities, task.labels)
        suspicion = 1 - at_labels(probabilities, task.labels)
        for _ in range(task.epochs):
            train_plainly(learner, task.batches(kept), class_weights(joint) if self.reweight else None)
            yield Checkpoint(learner, suspicion, kept, {"estimated_rate": off_diagonal_share(joint)})

    def flag(self, probabilities: Tensor, labels: Tensor) -> Tensor:
        if self.rule == "off_diagonal":
            guesses = confident_guesses(probabilities, labels)
            flagged = (guesses != NO_GUESS) & (guesses != labels)
        else:
            flagged = largest_margins(probabilities, labels)
        flagged &= probabilities.argmax(1) != labels
        for label in labels.unique():
            members = labels == label
            if flagged[members].all():  # a class keeps at least its most credible row
                flagged[torch.where(members, probabilities[:, label], -1).argmax()] = False
        return flagged


def largest_margins(probabilities: Tensor, labels: Tensor) -> Tensor:
    """For each given label and other class, as many rows as the joint counts: those leaning most to the other."""
    joint = calibrated_joint(probabilities, labels).fill_diagonal_(0)
    flagged = torch.zeros_like(labels, dtype=torch.bool)
    for given, other in joint.nonzero().tolist():
        rows = (labels == given).nonzero()[:, 0]
        margins = probabilities[rows, other] - probabilities[rows, given]
        flagged[rows[margins.argsort(descending=True, stable=True)[: joint[given, other]]]] = True
    return flagged


def class_weights(joint: Tensor) -> Tensor:
    return joint.sum(0).clamp(min=1) / joint.diagonal().clamp(min=1)
