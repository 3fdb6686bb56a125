"""All that a method is given. The test set and the true labels are not here, and cannot be reached from here."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from labelnoise.backbones.base import Backbone
from labelnoise.backbones.devices import Compute
from labelnoise.backbones.inputs import Indices, Inputs, take, to_device
from labelnoise.backbones.learner import Batch, Learner
from labelnoise.hashing import random_stream


@dataclass(frozen=True)
class Oracle:
    """What a method is told about the noise. A field is None unless the method declared it and somebody knows it."""

    noise_rate: float | None = None
    transition_matrix: Tensor | None = None
    noise_type: str | None = None


class Task:
    """Training rows with their given labels, and the means to train on them.

    Wherever `rows` are asked for, they are row numbers or a boolean mask, and all rows if left out.
    """

    def __init__(
        self,
        *,
        texts: Sequence[str],
        inputs: Inputs,
        labels: Indices,
        classes: int,
        copies: Indices,
        backbone: Backbone,
        compute: Compute,
        seed: int,
        oracle: Oracle,
    ) -> None:
        self.texts = texts
        self.classes = classes
        self.epochs = backbone.recipe.epochs
        self.batch_size = backbone.recipe.batch_size
        self.oracle = oracle
        self.rng = random_stream(seed, "method")
        self._inputs, self._copies, self._backbone, self._compute = inputs, copies, backbone, compute
        self._batch_order = random_stream(seed, "batch order")
        self._initialisation = random_stream(seed, "initialisation")
        self.labels = self.tensor(labels)

    def __len__(self) -> int:
        return len(self.texts)

    def tensor(self, values: ArrayLike) -> Tensor:
        """A copy of NumPy values, as int64, fp32 or bool, where the learners are."""
        array = np.asarray(values).copy()
        return to_device(array.astype(np.float32) if array.dtype.kind == "f" else array, self._compute.device)

    def zeros(self, *shape: int) -> Tensor:
        """Per-row state: a tensor of shape (rows, *shape)."""
        return torch.zeros(len(self), *shape, device=self._compute.device)

    def share_of_epochs(self, share: float, at_least: int = 1) -> int:
        """Schedules are given as shares, so that they scale with each backbone's recipe."""
        return max(at_least, math.floor(share * self.epochs + 1e-9))

    def share_of_batch(self, share: float) -> int:
        return max(1, round(share * self.batch_size))

    @property
    def sum_scale(self) -> float:
        """Some papers sum a loss over batches of 32 rows. This factor keeps its weight at any other batch size."""
        return 32 / self.batch_size

    def new_learner(self) -> Learner:
        """Each is initialised differently. A seed's first learner is the same under every method."""
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(int(self._initialisation.integers(2**63)))
            network = self._backbone.network(self._inputs, self.classes)
        return Learner(network, self._backbone.recipe, self._compute)

    def relabelled(self, labels: Tensor, classes: int) -> Self:
        """The same rows and random streams under other labels."""
        task = copy.copy(self)
        task.labels, task.classes = labels, classes
        return task

    def batch(self, rows: Tensor | None = None) -> Batch:
        """The rows as one batch, in order."""
        if rows is None:
            return Batch(self.tensor(np.arange(len(self))), self.labels, self._inputs)
        return self._batch(self._numbers(rows))

    def batches(self, rows: Tensor | None = None, size: int | None = None) -> Iterator[Batch]:
        """One shuffled pass."""
        return self._shuffled(self._numbers(rows), size or self.batch_size)

    def cycle(self, rows: Tensor | None = None, size: int | None = None) -> Iterator[Batch]:
        """Shuffled passes without end, or nothing if there are no rows."""
        numbers = self._numbers(rows)
        while len(numbers):
            yield from self._shuffled(numbers, size or self.batch_size)

    def folds(self, count: int) -> list[Tensor]:
        """Masks of held-out rows, stratified by given label. Copies of one text are held out together."""
        _, first_rows, text_of_row = np.unique(self._copies, return_index=True, return_inverse=True)
        shuffled = self.rng.permutation(len(first_rows))
        by_label = shuffled[np.argsort(self.labels.cpu().numpy()[first_rows[shuffled]], kind="stable")]
        fold_of_row = (by_label.argsort() % count)[text_of_row]
        return [self.tensor(fold_of_row == fold) for fold in np.unique(fold_of_row)]

    def _numbers(self, rows: Tensor | None) -> Indices:
        everything = np.arange(len(self))
        return everything if rows is None else everything[rows.cpu().numpy()]

    def _shuffled(self, numbers: Indices, size: int) -> Iterator[Batch]:
        order = self._batch_order.permutation(numbers)
        return (self._batch(order[start : start + size]) for start in range(0, len(order), size))

    def _batch(self, numbers: Indices) -> Batch:
        rows = to_device(numbers, self._compute.device)
        return Batch(rows, self.labels[rows], take(self._inputs, numbers))
