"""`fnn` with some word order, which the network that Liu et al. adapted has: it pools each stretch of a text apart."""

from collections.abc import Sequence

import torch
from torch import Tensor

from labelnoise.backbones.devices import CPU
from labelnoise.backbones.words import FNN

FIRST_WORDS = 3


class FirstWords(FNN):
    """Three feed-forward layers on the first three word vectors and the mean one, side by side."""

    name = "fnn-first-words"
    version = 1

    def encode(self, texts: Sequence[str]) -> Tensor:
        ids, _ = self.word_ids(texts).padded(CPU, at_least=FIRST_WORDS)
        first = self.table()[ids[:, :FIRST_WORDS]].flatten(1)
        return torch.cat([first, super().encode(texts)], dim=1)
