"""Times a little real training on a sample of a run's rows, for `--dry-run`. Nothing is stored or cached."""

from time import perf_counter

import numpy as np
import torch

from labelnoise.backbones.devices import encoding_on
from labelnoise.backbones.features import without_storing
from labelnoise.backbones.inputs import Tokens, take
from labelnoise.bench.estimates import guessed_epoch_seconds
from labelnoise.bench.plan import PlannedRun
from labelnoise.datasets.dataset import Labels
from labelnoise.methods.ce import CrossEntropy
from labelnoise.methods.toolkit.base import Checkpoint, Method
from labelnoise.training.evaluation import Judge
from labelnoise.training.experiment import oracle_for
from labelnoise.training.loop import EncodedRows, train

_LONG_ENOUGH = 0.3
"""Seconds. In a shorter epoch, what is done once would count for too much."""
_LONG_ENOUGH_IF_LARGE = 1.5
"""A large backbone also builds a kernel for each new shape, which can double the time of its first few batches."""
_LONGEST_FIRST_TRY = 15
"""Guessed seconds. Where one batch would take longer, as with BERT on long texts, only a part of one is timed."""
_ROWS_FOR_METHODS = 2048
_EPOCHS_FOR_METHODS = 10
_VECTORS_ENCODED = 16


class TimeTrial:
    """On the data, labels and backbone of one run."""

    def __init__(self, run: PlannedRun, device: torch.device) -> None:
        self._setup = run.setup
        self._device = device
        self._noisy = run.job().noisy
        self._rows = len(self._noisy.train.rows)

        # A vector costs the same whatever its text, so a few stand in for all. Encoding them all could take an hour.
        texts = self._setup.dataset.train.texts[:_VECTORS_ENCODED]
        with without_storing(), encoding_on(device):
            inputs = self._setup.backbone.encode(texts)
        self._vectors = None if isinstance(inputs, Tokens) else inputs
        self._plain_seconds: float | None = None

    def seconds_per_row(self) -> float:
        """Of an epoch of plain cross-entropy, with its share of the judging. The sample grows as needed."""
        batch_size = self._setup.backbone.recipe.batch_size
        affordable = int(_LONGEST_FIRST_TRY * self._rows / max(guessed_epoch_seconds(self._setup), 1e-3))
        rows = min(self._rows, batch_size, max(4, affordable))
        long_enough = _LONG_ENOUGH if self._setup.backbone.light else _LONG_ENOUGH_IF_LARGE
        while True:
            _, seconds = self._epoch_seconds(CrossEntropy(), rows, epochs=2)  # the first epoch builds and warms up
            if seconds >= long_enough or rows == self._rows:
                return seconds / rows
            batches = max(2 * rows, 2 * long_enough * rows / seconds) // batch_size
            rows = min(self._rows, batch_size * max(1, int(batches)))

    def relative_cost(self, method: Method) -> float:
        """Its time for a whole run, with all its phases, over that of plain cross-entropy. For light backbones."""
        rows = min(self._rows, _ROWS_FOR_METHODS)
        epochs = min(self._setup.backbone.recipe.epochs, _EPOCHS_FOR_METHODS)
        if self._plain_seconds is None:
            self._plain_seconds = sum(self._epoch_seconds(CrossEntropy(), rows, epochs))
        return sum(self._epoch_seconds(method, rows, epochs)) / self._plain_seconds

    def _epoch_seconds(self, method: Method, rows: int, epochs: int) -> list[float]:
        backbone = self._setup.backbone
        backbone = backbone.model_copy(update={"recipe": backbone.recipe.model_copy(update={"epochs": epochs})})
        judge = self._judge(rows / self._rows)
        oracle = oracle_for(method, self._noisy, torch.device("cpu") if backbone.light else self._device)
        times = [perf_counter()]

        def judge_epoch(number: int, checkpoint: Checkpoint) -> None:
            judge.epoch(number, checkpoint)  # it reads the predictions, and so waits for a GPU
            times.append(perf_counter())

        train(method, backbone, judge.train, judge.classes, device=self._device, oracle=oracle, after_epoch=judge_epoch)
        return np.diff(times).tolist()

    def _judge(self, share: float) -> Judge:
        dataset, noisy = self._setup.dataset, self._noisy
        texts = dataset.train.texts + noisy.extra_texts
        training = self._sample([texts[row] for row in noisy.train.rows], noisy.train.given, share)
        validation = self._sample([texts[row] for row in noisy.validation.rows], noisy.validation.given, share)
        test = self._sample(dataset.test.texts, dataset.test.best_labels, share)
        # Where the wrong labels are known, the judge scores the training rows too. Which they are costs no time.
        wrong = None if noisy.train.true is None else np.zeros(len(training.texts), bool)
        return Judge(training, validation, test, len(dataset.classes), wrong)

    def _sample(self, texts: list[str], labels: Labels, share: float) -> EncodedRows:
        """Evenly spaced by length, so that even a few texts have the mean length of all."""
        count = max(1, round(share * len(texts))) if texts else 0
        by_length = np.argsort([len(text) for text in texts])
        rows = np.sort(by_length[((np.arange(count) + 0.5) * len(texts) / max(1, count)).astype(int)])
        chosen = [texts[row] for row in rows]
        if self._vectors is not None:
            return EncodedRows(chosen, take(self._vectors, np.arange(count) % len(self._vectors)), labels[rows])
        inputs = self._setup.backbone.encode(chosen or ["a tokenizer needs a text"])
        return EncodedRows(chosen, take(inputs, np.arange(count)), labels[rows])
