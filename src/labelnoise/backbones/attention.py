"""Attention over a batch whose tokens lie end to end: it takes the texts in padded blocks of similar length."""

import numpy as np
import torch
from torch import Tensor, nn

from labelnoise.backbones.inputs import Indices, Tokens, to_device
from labelnoise.backbones.layers import Dropout

_VECTOR = 16  # softmax is five times slower on rows that do not fill a processor's vectors
_LARGEST_BLOCK = 70_000  # attention scores for each head; more would leave the processor's cache
_SHORT = 48


def similar_lengths(lengths: Indices) -> list[tuple[Indices, int]]:
    """A batch's texts in blocks, each with the length that its texts are padded to."""
    padded = lengths + -lengths % _VECTOR
    blocks = []
    for length in np.unique(padded).tolist():
        texts, most = np.flatnonzero(padded == length), max(1, _LARGEST_BLOCK // length**2)
        blocks += [(texts[start : start + most], length) for start in range(0, len(texts), most)]
    return blocks


class Layout:
    """How the rows of a matrix map to blocks of shape (texts, heads, length, head width), and back."""

    def __init__(self, slots: list[Indices], rows: int, heads: int, device: torch.device) -> None:
        """`slots` gives each block's rows, in the shape (texts, length), with -1 for padding."""
        self._shapes = [(len(block), heads, block.shape[1]) for block in slots]
        self._rows = rows
        # A head's part of a row moves as one piece, so that a block needs no further copy to put its heads first.
        pieces = np.concatenate([(block[:, None] * heads + np.arange(heads)[:, None]).ravel() for block in slots])
        real = np.flatnonzero(pieces >= 0)
        places = np.zeros(rows * heads, np.int64)
        places[pieces[real]] = real
        # Padding repeats the first piece. The mask hides it, and its output is dropped.
        self._pieces, self._places = to_device(pieces.clip(0), device), to_device(places, device)

    def split(self, x: Tensor) -> list[Tensor]:
        pieces = x.reshape(len(self._places), -1).index_select(0, self._pieces)
        parts = pieces.split([texts * heads * length for texts, heads, length in self._shapes])
        return [part.view(*shape, -1) for part, shape in zip(parts, self._shapes, strict=True)]

    def join(self, blocks: list[Tensor]) -> Tensor:
        pieces = torch.cat([block.flatten(0, 2) for block in blocks])
        return pieces.index_select(0, self._places).view(self._rows, -1)


class Blocks:
    """One batch's blocks: the layout of its `rows` tokens, that of its texts' first tokens, and the masks."""

    def __init__(self, tokens: Tokens, rows: int, heads: int, device: torch.device) -> None:
        if device.type == "cpu":
            groups = similar_lengths(tokens.lengths)
        else:
            groups = [(np.arange(len(tokens)), int(tokens.lengths.max()))]
        slots = []
        self.masks: list[Tensor] = []
        for texts, length in groups:
            is_real = np.arange(length) < tokens.lengths[texts, None]
            slots.append(np.where(is_real, tokens.starts[texts, None] + np.arange(length), -1))
            self.masks.append(to_device(is_real[:, None, None], device))
        self.tokens = Layout(slots, rows, heads, device)
        self.first_tokens = Layout([texts[:, None] for texts, _ in groups], len(tokens), heads, device)


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, dropout: Dropout) -> Tensor:
    p = dropout.p if dropout.training else 0
    if not query.is_cpu or (query.dtype == torch.float32 and not p and key.shape[2] > _SHORT):
        return nn.functional.scaled_dot_product_attention(query, key, value, mask, p)
    # On a processor torch's fused attention is slow in bf16, on short texts and with dropout.
    scores = torch.add(torch.where(mask, 0, -torch.inf), (query @ key.mT).float(), alpha=query.shape[-1] ** -0.5)
    return dropout(scores.softmax(-1).to(value.dtype)) @ value
