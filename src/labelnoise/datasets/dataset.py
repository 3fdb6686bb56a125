"""A dataset in memory."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from labelnoise.hashing import fingerprint

Labels = NDArray[np.int64]

NO_CLASS = -1
"""The true label of a text that belongs to no class, such as white noise."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Texts with the labels that the files give them, and gold labels where those may be wrong."""

    texts: list[str]
    labels: Labels
    gold: Labels | None = None

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def best_labels(self) -> Labels:
        """What synthetic noise starts from, and what a test set is scored against."""
        return self.labels if self.gold is None else self.gold


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    classes: tuple[str, ...]
    language: str
    """`en`, `zh`, or any other code. Backbones take a multilingual model for the others."""
    train: Rows
    test: Rows
    disputed: Rows | None = None
    """A golden set's removed and corrected training rows, under their original labels."""
    caveats: tuple[str, ...] = ()
    """Short phrases that go wherever a number from this set is shown."""
    description: str = ""
    citation: str = ""
    licence: str = ""

    @cached_property
    def data_hash(self) -> str:
        parts = [rows for rows in (self.train, self.test, self.disputed) if rows is not None]
        return fingerprint(self.classes, self.language, [(rows.texts, rows.labels, rows.gold) for rows in parts])
