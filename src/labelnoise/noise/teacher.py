"""Instance-dependent noise (Algan and Ulusoy, 2020, as used by Cheng et al., 2023), and the teacher behind it."""

import io
import logging
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from labelnoise.datasets.dataset import Dataset
from labelnoise.datasets.splits import random_order, stratified_sample
from labelnoise.errors import UserError
from labelnoise.hashing import random_stream
from labelnoise.noise.base import Flips, Noise

log = logging.getLogger(__name__)

SHIPPED = Path(__file__).with_name("teachers")
SHARE_SEEN = 0.1


class InstanceDependent(Noise):
    """The rows that a weak LSTM gets most confidently wrong take the class that it prefers."""

    name = "idn"
    version = 1


@dataclass(frozen=True, eq=False)
class Teacher:
    """What is kept of a weak model: enough to give the same labels on every machine."""

    data_hash: str
    flips: Flips
    accuracy: float
    """On all the training rows, of which it saw a tenth."""

    @classmethod
    def from_probabilities(cls, dataset: Dataset, probabilities: NDArray[np.floating]) -> Self:
        """Errors flip first and the other rows after, each by falling probability of the likeliest wrong class."""
        true = dataset.train.best_labels
        others = np.where(np.eye(len(dataset.classes), dtype=bool)[true], -1, probabilities)
        right = probabilities.argmax(axis=1) == true
        order = np.lexsort((-others.max(axis=1), right))
        return cls(dataset.data_hash, Flips(order, others.argmax(axis=1)), float(right.mean()))

    def to_bytes(self) -> bytes:
        order, rivals = (part.astype(np.min_scalar_type(part.max())) for part in (self.flips.order, self.flips.rivals))
        file = io.BytesIO()
        np.savez_compressed(file, data_hash=self.data_hash, order=order, rivals=rivals, accuracy=self.accuracy)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as saved:
                flips = Flips(saved["order"].astype(np.int64), saved["rivals"].astype(np.int64))
                return cls(str(saved["data_hash"]), flips, float(saved["accuracy"]))
        except (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise UserError("A stored teacher for noise 'idn' is damaged. Import it again from an export.") from error


def teacher_file_name(dataset: Dataset) -> str:
    return f"{re.sub(r'[^A-Za-z0-9_-]', '-', dataset.name)}.{dataset.data_hash}.npz"


def shipped_teacher(dataset: Dataset) -> Teacher | None:
    """The package's teacher for exactly these rows, whatever the dataset is called."""
    path = next(SHIPPED.glob(f"*.{dataset.data_hash}.npz"), None)
    return Teacher.from_bytes(path.read_bytes()) if path else None


def train_teacher(dataset: Dataset) -> Teacher:
    """The `lstm` backbone after five epochs on a stratified tenth. It may differ a little between machines."""
    import torch

    from labelnoise.backbones.devices import Compute, torch_threads
    from labelnoise.backbones.learner import Batch, Learner
    from labelnoise.backbones.recipe import Recipe
    from labelnoise.backbones.words import LSTM

    log.info("Training the teacher of noise 'idn' for %s (done once)", dataset.name)
    # A recipe of its own, so that tuning the backbone does not change the noise. So few steps need a high rate.
    recipe = Recipe(epochs=5, lr=5e-3, batch_size=16, max_length=128)
    backbone = LSTM(recipe=recipe, language=dataset.language)
    true, classes, rng = dataset.train.best_labels, len(dataset.classes), random_stream(0, "teacher")
    seen = np.flatnonzero(stratified_sample(true, max(round(SHARE_SEEN * len(true)), classes), rng))
    tokens = backbone.encode(dataset.train.texts)
    backbone.table()  # Loading it draws random numbers, but only the first time.

    with torch_threads(1), torch.random.fork_rng([]):
        torch.manual_seed(0)
        learner = Learner(backbone.network(tokens[seen], classes), recipe, Compute())
        for _ in range(recipe.epochs):
            order = seen[random_order(len(seen), rng)]
            for rows in np.split(order, range(recipe.batch_size, len(order), recipe.batch_size)):
                batch = Batch(torch.from_numpy(rows), torch.from_numpy(true[rows]), tokens[rows])
                learner.step(torch.nn.functional.cross_entropy(learner(batch), batch.labels))
        # In fp32 the surest predictions would all round to 1 and tie.
        return Teacher.from_probabilities(dataset, learner.logits(tokens).double().softmax(1).numpy())
