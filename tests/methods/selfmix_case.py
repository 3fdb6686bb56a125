"""One small training, with nothing left to chance, that our methods and the scripts of SelfMix's authors both run.

Batches come in the rows' order, dropout is off, the mixture's k-means has one seed, and mixup gives 0.7 to each row and
0.3 to its mirror image.
"""

import os
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import torch
from sklearn.mixture import GaussianMixture
from transformers import AutoModel

from labelnoise import Recipe
from labelnoise.backbones.finetune import Bert
from labelnoise.methods.toolkit.mixup import Mixup
from labelnoise.methods.toolkit.task import Oracle, Task
from labelnoise.training.loop import EncodedRows, train
from tests.tiny_models import NO_DROPOUT, save_tiny_model

EPOCHS = 6
NOISE_RATE = 0.4
MIXUP_DRAW = 0.3


@dataclass(frozen=True)
class Case:
    model: str
    texts: list[str]
    labels: list[int]
    lr: float

    @property
    def classes(self):
        return max(self.labels) + 1


@torch.no_grad()
def draw_weights(*modules):
    """From NumPy's legacy generator, whose numbers no release will change."""
    rng = np.random.RandomState(0)
    for module in modules:
        for name, weight in sorted(module.named_parameters()):
            if "LayerNorm" not in name:
                weight.copy_(torch.from_numpy(rng.normal(0, 0.05, weight.shape)))


def tiny_case(folder):
    """128 texts of numbers in three classes. Two labels in five have moved on to the next class."""
    save_tiny_model(folder, **NO_DROPOUT)
    model = AutoModel.from_pretrained(folder)
    draw_weights(model)
    model.save_pretrained(folder)
    rng = np.random.RandomState(0)
    texts, labels = [], []
    for row in range(128):
        words = 3 * (row % 3) + rng.randint(4, size=rng.randint(3, 12))
        texts.append(" ".join(map(str, words)))
        labels.append((row + (row % 5 < 2)) % 3)
    return Case(os.fspath(folder), texts, labels, lr=3e-3)


class _FixedHead(Bert):
    def network(self, train, classes):
        network = super().network(train, classes)
        first, _, dropout, second = network.head
        draw_weights(first, second)
        dropout.p = 0
        return network


def _in_order(task, numbers, size):
    size = size or task.batch_size
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def mirrored_mixup(task, alpha, rows):
    return Mixup(MIXUP_DRAW, torch.arange(rows).flip(0))


def seeded_mixture():
    fit = GaussianMixture.fit
    return patch.object(GaussianMixture, "fit", lambda mixture, x: fit(mixture.set_params(random_state=0), x))


def run_ours(method, case):
    """The logits of all rows after each epoch, and each split's probabilities of being clean."""
    backbone = _FixedHead(model=case.model, pooling="first", recipe=Recipe(epochs=EPOCHS, lr=case.lr, batch_size=32))
    rows = EncodedRows(case.texts, backbone.encode(case.texts), np.array(case.labels))
    logits, clean = [], []

    def record(number, checkpoint):
        logits.append(checkpoint.model.logits(rows.inputs).tolist())
        if method.name == "selfmix" and checkpoint.kept is not None:
            clean.append((1 - checkpoint.suspicion).tolist())

    with patch.object(Task, "_shuffled", _in_order), patch.object(Mixup, "sample", mirrored_mixup), seeded_mixture():
        train(method, backbone, rows, case.classes, oracle=Oracle(NOISE_RATE), after_epoch=record)
    return {"logits": logits, "clean": clean}


def one_step_inputs():
    """A head, three labels, the unlabelled rows' logits, and the vectors of both sets, the second's under two masks."""
    head = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh(), torch.nn.Linear(4, 3))
    rng = np.random.RandomState(1)
    with torch.no_grad():
        for weight in head.parameters():
            weight.copy_(torch.from_numpy(rng.normal(size=weight.shape)))
    vectors = [torch.tensor(rng.normal(size=(rows, 4)), dtype=torch.float32, requires_grad=True) for rows in (3, 2, 2)]
    return head, torch.tensor([2, 0, 1]), torch.tensor(rng.normal(size=(2, 3)), dtype=torch.float32), vectors
