"""Fine-tuning a whole pretrained encoder."""

import copy
import importlib.util
import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import JsonValue
from torch import nn

from labelnoise.backbones.base import Network, Weights
from labelnoise.backbones.inputs import Tokens
from labelnoise.backbones.layers import PartialEmbedding, tanh_head
from labelnoise.backbones.packed import PackedEncoder, is_packable, text_encoder
from labelnoise.backbones.pooling import Normalise
from labelnoise.backbones.pretrained import BERT, MINILM, TransformerBackbone, load_encoder
from labelnoise.backbones.recipe import Recipe
from labelnoise.errors import UserError

TUNED = "pretrained."
"""Starts the names of weights that replace a pretrained model's own. The rest of the name is the stock model's."""


class Bert(TransformerBackbone):
    """BERT-base, fine-tuned with the recipe of Cheng et al."""

    name = "bert"
    version = 1
    citation = "Devlin et al., BERT, NAACL 2019"
    family = "finetune"
    worker_gigabytes = 12
    cost = (0, 900)
    default_models: ClassVar[dict[str, str]] = BERT
    plain_pooling = "first"

    recipe: Recipe = Recipe(epochs=6, lr=1e-5, batch_size=32, precision="auto")

    def encode(self, texts: Sequence[str]) -> Tokens:
        return self.tokenize(texts)

    def check_recipe(self) -> None:
        if self.recipe.lora and not importlib.util.find_spec("peft"):
            raise UserError("`lora` needs the package peft. Install it, or labelnoise with its extra `lora`.")

    def parameters(self) -> dict[str, JsonValue]:
        parameters = super().parameters()
        if parameters["pooling"] == self.plain_pooling:  # stored runs have no such key, and keep their ids
            del parameters["pooling"]
        return parameters

    def network(self, train: Tokens, classes: int) -> Network:
        model, pooler = self._copy_to_train(train), self.new_pooler()
        width = pooler.width(model.config.hidden_size)
        if len(pooler.layers) and isinstance(pooler.layers[-1], Normalise):
            # A new head expects numbers near 1, as a layer norm gives them, and learns too slowly from a unit vector.
            pooler.layers[-1].length = math.sqrt(width)
        if self.recipe.lora:
            pooler.requires_grad_(False)
        return Network(text_encoder(model, pooler), tanh_head(width, width, classes), width)

    def _copy_to_train(self, train: Tokens) -> Any:
        pretrained = load_encoder(self.source)
        if self.recipe.lora:
            return _with_adapters(copy.deepcopy(pretrained), self.recipe.lora)
        replacements = {}
        # Weight decay also moves the rows that get no gradient, so then the whole table trains.
        if is_packable(pretrained.config) and not self.recipe.weight_decay:
            table = pretrained.get_input_embeddings()
            replacements[id(table)] = PartialEmbedding(table.weight, torch.from_numpy(np.unique(train.ids)).long())
        # deepcopy takes what its memo holds in place of a copy, so the whole table is never duplicated.
        return copy.deepcopy(pretrained, replacements)

    @torch.no_grad()
    def saved_weights(self, network: Network) -> Weights:
        """In the stock model's form: with a whole embedding table, and with any adapters merged."""
        stock = _stock_layout(network.encoder)
        tuned = stock.state_dict()
        module: Any
        for name, module in stock.named_modules():
            if isinstance(module, PartialEmbedding):
                whole = {"weight": module.whole_table()}
            elif hasattr(module, "lora_A"):
                whole = module.base_layer.state_dict()
                whole["weight"] = whole["weight"] + module.get_delta_weight("default")
            else:
                continue
            tuned = {key: value for key, value in tuned.items() if not key.startswith(f"{name}.")}
            tuned |= {f"{name}.{key}": value for key, value in whole.items()}
        return {TUNED + key: value for key, value in tuned.items()} | _own_parts(network).state_dict()

    def restored_network(self, weights: Weights, classes: int) -> Network:
        """By now `model` is the tuned encoder, so only the head and any dense layers are left to load."""
        merged = self.model_copy(update={"recipe": self.recipe.model_copy(update={"lora": 0})})
        network = merged.blank_network(classes)
        _own_parts(network).load_state_dict(weights)
        return network


def _with_adapters(model: Any, rank: int) -> Any:
    """Freezes the model, and gives each of its linear layers an adapter whose update is scaled by 2."""
    from peft import LoraConfig, inject_adapter_in_model
    from transformers.pytorch_utils import Conv1D

    is_transposed = any(isinstance(module, Conv1D) for module in model.modules())  # as in GPT-2
    config = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=is_transposed)
    return inject_adapter_in_model(config, model)


def _own_parts(network: Network) -> nn.Module:
    return nn.ModuleDict({"head": network.head, "pooler": network.encoder.get_submodule("pooler")})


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
    cost = (0, 150)
    default_models: ClassVar[dict[str, str]] = MINILM

    recipe: Recipe = Recipe(epochs=6, lr=5e-5, batch_size=32, precision="auto")
