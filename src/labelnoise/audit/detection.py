"""Finds the labels that are likely wrong, from the texts and the given labels alone."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from labelnoise.backbones.base import Backbone
from labelnoise.backbones.devices import Compute
from labelnoise.datasets.dataset import NO_CLASS, Labels
from labelnoise.datasets.splits import text_groups
from labelnoise.methods.toolkit.joint import calibrated_joint, off_diagonal_share, out_of_fold_probabilities
from labelnoise.methods.toolkit.task import Oracle, Task

logger = logging.getLogger(__name__)

MIN_CLASS_TEXTS = 10
"""A class with fewer different texts is too small to judge."""


@dataclass(frozen=True, eq=False)
class Findings:
    """The arrays about rows have one entry for each input row, in input order."""

    probabilities: NDArray[np.float64]
    """Of each class, from models that never saw the row's text. Shape (rows, classes)."""
    suspicion: NDArray[np.float64]
    """From 0 to 1, and 0 for a row without a label."""
    suggested: Labels
    flagged: NDArray[np.bool_]
    too_small: NDArray[np.bool_]
    """For each class, whether it has too few rows to judge."""
    error_rate: float
    """The estimated share of the labelled rows that are wrong."""
    confusion: NDArray[np.int64]
    """Estimated counts, indexed by the given class and then by the likely true one."""


def find_suspects(
    texts: Sequence[str], labels: Labels, classes: int, backbone: Backbone, *, thorough: bool = False, seed: int = 0
) -> Findings:
    """`labels` holds `NO_CLASS` for rows that have none."""
    known = labels != NO_CLASS
    task = Task(
        texts=texts,
        inputs=backbone.encode(texts),
        labels=np.where(known, labels, 0),
        classes=classes,
        copies=text_groups(texts),
        backbone=backbone,
        compute=Compute(),
        seed=seed,
        oracle=Oracle(),
    )
    logger.info("Predicting each row from the others")
    predicted = out_of_fold_probabilities(task)
    joint = calibrated_joint(predicted[torch.from_numpy(known)], torch.from_numpy(labels[known]))
    probabilities = predicted.double().numpy()
    suspicion = np.where(known, 1 - probabilities[np.arange(len(labels)), labels], 0)
    too_small = np.bincount(labels[known], minlength=classes) < MIN_CLASS_TEXTS
    suggested = probabilities.argmax(1)
    flagged = known & (suggested != labels) & (suspicion > 0.8) & ~too_small[labels]
    return Findings(probabilities, suspicion, suggested, flagged, too_small, off_diagonal_share(joint), joint.numpy())
