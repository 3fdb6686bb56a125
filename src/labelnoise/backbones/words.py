"""The three networks that Liu et al. train from scratch, sized as in the code of the methods that they adapted."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from labelnoise.backbones.base import Network
from labelnoise.backbones.inputs import Tokens
from labelnoise.backbones.layers import Dropout
from labelnoise.backbones.wordvectors import WordBackbone


class FNN(WordBackbone):
    """Three feed-forward layers on the mean word vector."""

    name = "fnn"
    version = 2
    citation = "After the text model of Yu et al., ICML 2019"
    light = True
    cost = (110, 0)

    def encode(self, texts: Sequence[str]) -> Tensor:
        tokens = self.word_ids(texts)
        return nn.functional.embedding_bag(
            torch.from_numpy(tokens.ids).long(), self.table(), torch.from_numpy(tokens.starts)
        )

    def network(self, train: Tensor, classes: int) -> Network:
        encoder = nn.Sequential(
            *(nn.Linear(train.shape[1], 1200), _BatchNorm(1200), nn.Softsign()),
            *(nn.Linear(1200, 300), _BatchNorm(300), nn.Softsign()),
            Dropout(0.1),  # not in the original, but R-Drop does nothing without any
        )
        return Network(encoder, nn.Linear(300, classes), 300)


class CNN(WordBackbone):
    """Convolutions over 3, 4 and 5 word vectors, with max pooling."""

    name = "cnn"
    version = 1
    citation = "Kim, EMNLP 2014; sized as by Garg et al., CIKM 2021"
    worker_gigabytes = 3
    cost = (0, 50)

    def encode(self, texts: Sequence[str]) -> Tokens:
        return self.word_ids(texts)

    def network(self, train: Tokens, classes: int) -> Network:
        return Network(_Convolutions(self.table()), nn.Linear(900, classes), 900)


class LSTM(WordBackbone):
    """Two bidirectional LSTM layers over word vectors, with max pooling."""

    name = "lstm"
    version = 1
    citation = "Hochreiter and Schmidhuber, 1997; sized as by Garg et al., CIKM 2021"
    half_precision = False  # many processors have no half-precision LSTM
    worker_gigabytes = 4
    cost = (0, 60)

    def encode(self, texts: Sequence[str]) -> Tokens:
        return self.word_ids(texts)

    def network(self, train: Tokens, classes: int) -> Network:
        return Network(_Recurrent(self.table()), nn.Linear(300, classes), 300)


class _BatchNorm(nn.BatchNorm1d):
    def forward(self, input: Tensor) -> Tensor:
        if len(input) > 1:
            return super().forward(input)
        # One row has no variance, so it is scaled as at test time. A step on it would shift the layers below away from
        # the statistics of earlier batches, which can halve the accuracy until more batches follow.
        if self.training and self.num_batches_tracked:
            input = input.detach()
        return nn.functional.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias)


class _WordReader(nn.Module):
    table: Tensor

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.register_buffer("table", table, persistent=False)  # never trained, so never saved
        self.dropout = Dropout(0.3)

    def embed(self, tokens: Tokens, at_least: int) -> tuple[Tensor, Tensor]:
        """The padded word vectors, and each text's length when padded to `at_least`."""
        ids, mask = tokens.padded(self.table.device, at_least=at_least)
        return self.dropout(nn.functional.embedding(ids, self.table)), mask.sum(1).clamp(min=at_least)

    @staticmethod
    def max_over_time(states: Tensor, lengths: Tensor) -> Tensor:
        padding = torch.arange(states.shape[1], device=states.device) >= lengths[:, None]
        return states.masked_fill(padding[..., None], -torch.inf).max(1).values


class _Convolutions(_WordReader):
    widths = (3, 4, 5)

    def __init__(self, table: Tensor) -> None:
        super().__init__(table)
        self.filters = nn.ModuleList(nn.Conv1d(table.shape[1], 300, width) for width in self.widths)

    def forward(self, tokens: Tokens) -> Tensor:
        words, lengths = self.embed(tokens, at_least=max(self.widths))
        pooled = [
            self.max_over_time(convolve(words.transpose(1, 2)).transpose(1, 2), lengths - width + 1)
            for convolve, width in zip(self.filters, self.widths, strict=True)
        ]
        return self.dropout(torch.cat(pooled, 1).relu())


class _Recurrent(_WordReader):
    """Each direction is its own LSTM on a padded batch: torch's packed sequences are very slow on a processor."""

    def __init__(self, table: Tensor) -> None:
        super().__init__(table)
        self.onward = nn.ModuleList(nn.LSTM(width, 150, batch_first=True) for width in (table.shape[1], 300))
        self.reverse = nn.ModuleList(nn.LSTM(width, 150, batch_first=True) for width in (table.shape[1], 300))

    def forward(self, tokens: Tokens) -> Tensor:
        states, lengths = self.embed(tokens, at_least=1)
        steps = torch.arange(states.shape[1], device=states.device)
        # Turns each text round and leaves its padding at the end.
        mirror = torch.where(steps < lengths[:, None], lengths[:, None] - 1 - steps, steps)[..., None]
        for layer, (onward, reverse) in enumerate(zip(self.onward, self.reverse, strict=True)):
            states = self.dropout(states) if layer else states
            backward = reverse(states.take_along_dim(mirror, 1))[0].take_along_dim(mirror, 1)
            states = torch.cat([onward(states)[0], backward], 2)
        return self.dropout(self.max_over_time(states, lengths))
