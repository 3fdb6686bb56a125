from collections.abc import Sequence

import numpy as np
import torch
from sklearn.feature_extraction.text import HashingVectorizer
from torch import Tensor, nn

from labelnoise import Backbone, ClassNoise, Network, Recipe


class Neighbours(ClassNoise):
    """A label slips to the class before or after it, as on a rating scale."""

    name = "neighbours"

    def pattern(self, classes: Sequence[str], rng: np.random.Generator) -> np.ndarray:
        return np.eye(len(classes), k=1) + np.eye(len(classes), k=-1)


class Characters(Backbone):
    """One hidden layer on hashed character trigrams."""

    name = "characters"
    light = True
    recipe: Recipe = Recipe(epochs=10, lr=3e-3, batch_size=128)
    buckets: int = 1024

    def encode(self, texts: Sequence[str]) -> Tensor:
        hasher = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), n_features=self.buckets)
        return torch.from_numpy(hasher.transform(texts).toarray()).float()

    def network(self, train: Tensor, classes: int) -> Network:
        encoder = nn.Sequential(nn.Linear(self.buckets, 64), nn.ReLU(), nn.Dropout(0.2))
        return Network(encoder, nn.Linear(64, classes), width=64)
