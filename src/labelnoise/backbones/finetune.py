"""Fine-tuning a whole pretrained encoder."""

import copy
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import nn

from labelnoise.backbones.base import Network, Weights
from labelnoise.backbones.inputs import Tokens
from labelnoise.backbones.layers import PartialEmbedding, tanh_head
from labelnoise.backbones.packed import PackedEncoder, is_packable, text_encoder
from labelnoise.backbones.pretrained import BERT, MINILM, PretrainedBackbone, load_encoder, tokenize
from labelnoise.backbones.recipe import Recipe

TUNED = "pretrained."
"""Starts the names of weights that replace a pretrained model's own. The rest of the name is the stock model's."""


class Bert(PretrainedBackbone):
    """BERT-base, fine-tuned with the recipe of Cheng et al."""

    name = "bert"
    version = 1
    citation = "Devlin et al., BERT, NAACL 2019"
    family = "finetune"
    worker_gigabytes = 12
    cost = (0, 2400)
    default_models: ClassVar[dict[str, str]] = BERT

    recipe: Recipe = Recipe(epochs=6, lr=1e-5, batch_size=32, precision="auto")

    def encode(self, texts: Sequence[str]) -> Tokens:
        return tokenize(self.source, texts, self.recipe.max_length)

    def network(self, train: Tokens, classes: int) -> Network:
        pretrained = load_encoder(self.source)
        replacements = {}
        if is_packable(pretrained.config):
            table = pretrained.get_input_embeddings()
            replacements[id(table)] = PartialEmbedding(table.weight, torch.from_numpy(np.unique(train.ids)).long())
        # deepcopy takes what its memo holds in place of a copy, so the whole table is never duplicated.
        encoder = text_encoder(copy.deepcopy(pretrained, replacements), "first")
        width = pretrained.config.hidden_size
        return Network(encoder, tanh_head(width, width, classes), width)

    def saved_weights(self, network: Network) -> Weights:
        stock = _stock_layout(network.encoder)
        tuned = stock.state_dict()
        for name, module in stock.named_modules():
            if isinstance(module, PartialEmbedding):
                tuned = {key: value for key, value in tuned.items() if not key.startswith(f"{name}.")}
                tuned[f"{name}.weight"] = module.table.index_put((module.slots >= 0,), module.trained.detach())
        return {TUNED + key: value for key, value in tuned.items()} | network.head.state_dict(prefix="head.")

    def restored_network(self, weights: Weights, classes: int) -> Network:
        """By now `model` is the tuned encoder, so only the head is left to load."""
        network = self.blank_network(classes)
        nn.ModuleDict({"head": network.head}).load_state_dict(weights)
        return network


def _stock_layout(encoder: nn.Module) -> nn.Module:
    """The encoder's parts under the names that transformers gives them."""
    if isinstance(encoder, PackedEncoder):
        return nn.ModuleDict({"embeddings": encoder.embeddings, "encoder": nn.ModuleDict({"layer": encoder.layers})})
    return encoder.get_submodule("model")


class WholeWordBert(Bert):
    """As `bert`, but Chinese gets the whole-word-masking model that Cheng et al. use."""

    name = "bert-wwm"
    citation = "Cui et al., Pre-Training with Whole Word Masking for Chinese BERT, 2019"
    default_models: ClassVar[dict[str, str]] = BERT | {"zh": "hfl/chinese-bert-wwm-ext"}


class MiniLM(Bert):
    """MiniLM, fine-tuned: an eighth of BERT-base's arithmetic for English, and practical on a processor."""

    name = "minilm"
    citation = "Reimers and Gurevych, Sentence-BERT, EMNLP 2019; Wang et al., MiniLM, NeurIPS 2020"
    worker_gigabytes = 6
    cost = (0, 340)
    default_models: ClassVar[dict[str, str]] = MINILM

    recipe: Recipe = Recipe(epochs=6, lr=5e-5, batch_size=32, precision="auto")
