"""A small classifier on the cached vectors of a pretrained encoder."""

import copy
import threading
from collections.abc import Sequence
from functools import cache
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from labelnoise.backbones.base import Network
from labelnoise.backbones.devices import best_device
from labelnoise.backbones.features import cached_vectors
from labelnoise.backbones.inputs import inference_batches
from labelnoise.backbones.layers import Dropout, Standardise, tanh_head
from labelnoise.backbones.packed import Pooling, text_encoder
from labelnoise.backbones.pretrained import BERT, PretrainedBackbone, load_encoder, model_checksum, tokenize
from labelnoise.backbones.recipe import Recipe
from labelnoise.hashing import fingerprint

_FEATURES_VERSION = 1


class Frozen(PretrainedBackbone):
    """A two-layer head on MiniLM's cached mean vector."""

    name = "frozen"
    version = 1
    citation = "Reimers and Gurevych, Sentence-BERT, EMNLP 2019; Wang et al., MiniLM, NeurIPS 2020"
    family = "frozen"
    light = True

    recipe: Recipe = Recipe(epochs=10, lr=3e-3, batch_size=128)
    pooling: Pooling = "mean"
    hidden: int = Field(default=256, ge=1)

    def encode(self, texts: Sequence[str]) -> Tensor:
        device, loading = best_device(), threading.Lock()

        @cache
        def encoder() -> nn.Module:
            model = load_encoder(self.source)
            model = model if device.type == "cpu" else copy.deepcopy(model)
            return text_encoder(model, self.pooling).to(device).eval()

        @torch.no_grad()
        def embed(chunk: list[str]) -> Tensor:
            with loading:  # neither the loader nor the tokenizer is safe in threads
                model, tokens = encoder(), tokenize(self.source, chunk, self.recipe.max_length)
            batches = list(inference_batches(tokens, device))
            return torch.cat([model(tokens[rows]) for rows in batches]).cpu()[np.concatenate(batches).argsort()]

        key = fingerprint(_FEATURES_VERSION, model_checksum(self.source), self.pooling, self.recipe.max_length)
        return cached_vectors(texts, key, embed)

    def prepare(self, *texts: Sequence[str]) -> None:
        for part in texts:
            self.encode(part)

    def network(self, train: Tensor, classes: int) -> Network:
        width = train.shape[1]
        return Network(nn.Sequential(Standardise(train), Dropout(0.1)), tanh_head(width, self.hidden, classes), width)


class BertFeatures(Frozen):
    """A two-layer head on BERT's cached [CLS] vector."""

    name = "bert-features"
    citation = "Devlin et al., BERT, NAACL 2019"
    default_models: ClassVar[dict[str, str]] = BERT

    recipe: Recipe = Recipe(epochs=10, lr=1e-3, batch_size=128)
    pooling: Pooling = "first"
    hidden: int = Field(default=768, ge=1)
