"""Intrinsic noise (Liu et al., 2022): the labels that a golden set took out are put back."""

import math
from functools import lru_cache

import numpy as np

from labelnoise.datasets.dataset import Dataset
from labelnoise.datasets.splits import random_order
from labelnoise.errors import UserError
from labelnoise.noise.base import AddedNoise, Flips, Noise, Pool, TextNoise


class Intrinsic(Noise):
    """A golden set's corrected and removed rows come back with their original labels."""

    name = "intrinsic"
    version = 1

    def parts(self, dataset: Dataset) -> list[tuple[float, Noise]]:
        corrected, removed = _disputed(dataset)
        counts = [(len(corrected.order), _Corrected()), (len(removed.texts), _Removed())]
        return [(count / _supply(dataset), part) for count, part in counts if count]

    def check_supply(self, dataset: Dataset, wrong_per_row: float) -> None:
        rows, supply = len(dataset.train), _supply(dataset)
        if wrong_per_row * rows > supply + 1e-6:
            highest = math.floor(1000 * supply / (rows + len(_disputed(dataset)[1].texts))) / 1000
            raise UserError(
                f"Dataset '{dataset.name}' has {supply} disputed rows, enough for noise 'intrinsic' at a rate of "
                f"{highest:g} at most. Lower the rate."
            )


class _Corrected(TextNoise):
    name = Intrinsic.name

    def flips(self, dataset: Dataset, rng: np.random.Generator) -> Flips:
        corrected, _ = _disputed(dataset)
        return Flips(corrected.order[random_order(len(corrected.order), rng)], corrected.rivals)


class _Removed(AddedNoise):
    name = Intrinsic.name

    def pool(self, dataset: Dataset, needed: int) -> Pool:
        return _disputed(dataset)[1]


def _supply(dataset: Dataset) -> int:
    corrected, removed = _disputed(dataset)
    return len(corrected.order) + len(removed.texts)


@lru_cache(maxsize=4)
def _disputed(dataset: Dataset) -> tuple[Flips, Pool]:
    """The corrected rows, which are still in the training set under another label, and the removed ones."""
    true = dataset.train.best_labels
    copies: dict[str, list[int]] = {}
    for row, text in enumerate(dataset.train.texts):
        copies.setdefault(text, []).append(row)
    original, removed, in_test = true.copy(), [], set(dataset.test.texts)
    disputed = dataset.disputed
    for text, label in zip(disputed.texts, disputed.labels, strict=True) if disputed else ():
        if free := [row for row in copies.get(text, ()) if original[row] == true[row] != label]:
            original[free[0]] = label
        elif text not in copies and text not in in_test:  # A held-out test set takes some corrected rows.
            removed.append((text, label))
    corrected = np.flatnonzero(original != true)
    if not removed and not len(corrected):
        raise UserError(
            f"Noise 'intrinsic' needs a golden set with disputed rows, and '{dataset.name}' has none. "
            "Use g-chnsenticorp-rebuilt, or make one with `bench data golden`."
        )
    labels = np.array([label for _, label in removed], dtype=np.int64)
    return Flips(corrected, original), Pool([text for text, _ in removed], labels)
