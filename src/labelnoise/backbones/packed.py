"""A forward pass for BERT and RoBERTa in which no linear layer sees padding.

A batch is one row of tokens, end to end. Only attention needs to know where texts begin. The weights and the
mathematics are the stock model's.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from labelnoise.backbones.attention import Blocks, attend
from labelnoise.backbones.inputs import Tokens, to_device
from labelnoise.backbones.kernels import activated_linear, common_size, in_product_precision, linear
from labelnoise.backbones.layers import Dropout
from labelnoise.backbones.pooling import Pooler


def is_packable(config: Any) -> bool:
    return (
        config.model_type in ("bert", "roberta", "xlm-roberta")
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not getattr(config, "is_decoder", False)
    )


class PackedEncoder(nn.Module):
    def __init__(self, model: Any, pooler: Pooler) -> None:
        super().__init__()
        config = model.config
        self.embeddings: Any = model.embeddings
        self.layers: Any = model.encoder.layer
        self.pooler = pooler
        self.has_types = _has_token_types(config)
        self.heads = config.num_attention_heads
        self.first_position = 0 if config.model_type == "bert" else config.pad_token_id + 1
        self.dropout = Dropout(config.hidden_dropout_prob)
        self.attention_dropout = Dropout(config.attention_probs_dropout_prob)

    def forward(self, tokens: Tokens) -> Tensor:
        device, count = self.embeddings.LayerNorm.weight.device, len(tokens.ids)
        rows = common_size(count) if device.type == "cpu" else count
        blocks = Blocks(tokens, rows, self.heads, device)
        x = self._embed(tokens, rows, device)
        for layer in self.layers[:-1]:
            x = self._layer(layer, x, blocks)
        mode = self.pooler.only_mode
        if mode == "first":
            # Nothing reads the last layer's other tokens, so they serve only as keys and values.
            return self.pooler.layers(self._layer(self.layers[-1], x, blocks, only=to_device(tokens.starts, device)))
        x = self._layer(self.layers[-1], x, blocks)[:count]
        if mode == "mean" and x.is_cpu:  # mps lacks this kernel
            lengths = torch.from_numpy(tokens.lengths)
            return self.pooler.layers(torch.segment_reduce(x, "mean", lengths=lengths, unsafe=True))
        places, mask = replace(tokens, ids=np.arange(count, dtype=np.int32)).padded(device)
        return self.pooler(nn.functional.embedding(places, x), mask)

    def _embed(self, tokens: Tokens, rows: int, device: torch.device) -> Tensor:
        """The rows beyond the batch's tokens repeat its first ones. Nothing reads them, so they get no gradient."""

        def looked_up(table: nn.Module, ids: NDArray[np.integer]) -> Tensor:
            return table(to_device(np.resize(ids, rows), device))

        tables = self.embeddings
        x = looked_up(tables.word_embeddings, tokens.ids)
        if self.has_types and tokens.types is not None:
            x = x + looked_up(tables.token_type_embeddings, tokens.types.astype(np.int32))
        else:
            x = x + tables.token_type_embeddings.weight[0]
        x = x + looked_up(tables.position_embeddings, tokens.positions + self.first_position)
        return self.dropout(tables.LayerNorm(x))

    def _layer(self, layer: Any, x: Tensor, blocks: Blocks, only: Tensor | None = None) -> Tensor:
        project, merge, rows = layer.attention.self, layer.attention.output, in_product_precision(x)
        keys = blocks.tokens.split(linear(project.key, rows))
        values = blocks.tokens.split(linear(project.value, rows))
        layout = blocks.tokens
        if only is not None:
            x = rows = x.index_select(0, only)
            layout = blocks.first_tokens
        queries = layout.split(linear(project.query, rows))
        attended = []
        for query, key, value, mask in zip(queries, keys, values, blocks.masks, strict=True):
            attended.append(attend(query, key, value, mask, self.attention_dropout))
        x = merge.LayerNorm(x + self.dropout(linear(merge.dense, layout.join(attended))))
        inner = activated_linear(layer.intermediate.dense, layer.intermediate.intermediate_act_fn, x)
        return layer.output.LayerNorm(x + self.dropout(linear(layer.output.dense, inner)))


class StockEncoder(nn.Module):
    """The model's own forward pass on a padded batch, for every other architecture."""

    def __init__(self, model: Any, pooler: Pooler) -> None:
        super().__init__()
        self.model: Any = model
        self.pooler = pooler

    def forward(self, tokens: Tokens) -> Tensor:
        config, device = self.model.config, self.model.device
        ids, mask = tokens.padded(device, getattr(config, "pad_token_id", None) or 0)
        extras: dict[str, Any] = {"use_cache": False} if getattr(config, "use_cache", False) else {}
        if tokens.types is not None and _has_token_types(config):
            extras["token_type_ids"], _ = replace(tokens, ids=tokens.types.astype(np.int32)).padded(device)
        states = self.model(input_ids=ids, attention_mask=mask.long(), **extras).last_hidden_state
        return self.pooler(states, mask)


def _has_token_types(config: Any) -> bool:
    """A tokenizer may give types to a model that has no vector for the second."""
    return getattr(config, "type_vocab_size", 0) > 1


def text_encoder(model: Any, pooler: Pooler) -> PackedEncoder | StockEncoder:
    return PackedEncoder(model, pooler) if is_packable(model.config) else StockEncoder(model, pooler)
