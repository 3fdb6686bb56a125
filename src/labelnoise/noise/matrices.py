"""Class-conditional noise: the four patterns of Liu et al. (2022), and the step from a pattern to labels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from labelnoise.datasets.dataset import Labels
from labelnoise.errors import UserError
from labelnoise.noise.base import ClassNoise, Matrix

TOLERANCE = 1e-9


class Symmetric(ClassNoise):
    """A wrong label is any other class, with equal chances."""

    name = "symmetric"
    version = 1

    def pattern(self, classes: Sequence[str], rng: np.random.Generator) -> Matrix:
        return np.ones((len(classes), len(classes)))


class Pairflip(ClassNoise):
    """A wrong label is the next class in the dataset's order."""

    name = "pairflip"
    version = 1

    def pattern(self, classes: Sequence[str], rng: np.random.Generator) -> Matrix:
        return np.roll(np.eye(len(classes)), 1, axis=1)


class Uniform(ClassNoise):
    """Each seed weights the other classes by uniform draws."""

    name = "uniform"
    version = 1

    def pattern(self, classes: Sequence[str], rng: np.random.Generator) -> Matrix:
        return rng.random((len(classes), len(classes)))


class Random(ClassNoise):
    """Each seed weights the other classes by a random point of the simplex: lumpier than uniform."""

    name = "random"
    version = 1

    def pattern(self, classes: Sequence[str], rng: np.random.Generator) -> Matrix:
        return -np.log1p(-rng.random((len(classes), len(classes))))


def flip_shares(kind: ClassNoise, classes: Sequence[str], labels: Labels, rng: np.random.Generator) -> Matrix:
    """The kind's pattern with a zero diagonal, scaled so that a rate times it flips that share of `labels`."""
    size = len(classes)
    weights = np.array(kind.pattern(classes, rng), dtype=float)
    if weights.shape != (size, size):
        raise UserError(
            f"Noise '{kind.name}' gave a pattern of shape {weights.shape}. Return {size} by {size} weights."
        )
    np.fill_diagonal(weights, 0)
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise UserError(f"Noise '{kind.name}' gave a negative, infinite or NaN weight. Return weights of 0 or more.")
    totals = weights.sum(axis=1)
    if kind.even:
        if not totals.all():
            raise UserError(
                f"Noise '{kind.name}' gives class '{classes[totals.argmin()]}' no wrong label. "
                "Give it one, or set `even = False` to spare that class."
            )
        return weights / totals[:, None]
    if not totals[labels].any():
        raise UserError(f"Noise '{kind.name}' flips no class in this dataset. Give it weights off the diagonal.")
    return weights / totals[labels].mean()


def transition_matrix(shares: Matrix, rate: float) -> Matrix:
    """T[true][given]: the diagonal keeps what the wrong labels leave."""
    wrong = rate * shares
    return wrong + np.diag(np.maximum(1 - wrong.sum(axis=1), 0))


def draw_labels(transition: Matrix, labels: Labels, draws: NDArray[np.float64]) -> Labels:
    """For each label, the first column of its row whose cumulative sum exceeds the row's uniform draw."""
    cumulative = transition.cumsum(axis=1)
    cumulative /= cumulative[:, -1:]
    given = np.empty_like(labels)
    for label in np.unique(labels):
        rows = labels == label
        given[rows] = np.searchsorted(cumulative[label], draws[rows], side="right")
    return given


def true_class_leads(transition: Matrix) -> bool:
    """Whether every class's most likely given label is its own, with no tie."""
    own = transition.diagonal()
    return bool((own > (transition - np.diag(own)).max(axis=1) + TOLERANCE).all())
