"""Fine-tuning a whole pretrained encoder."""

import copy
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
import torch

from labelnoise.backbones.base import Network
from labelnoise.backbones.inputs import Tokens
from labelnoise.backbones.layers import PartialEmbedding, tanh_head
from labelnoise.backbones.packed import is_packable, text_encoder
from labelnoise.backbones.pretrained import BERT, MINILM, PretrainedBackbone, load_encoder, tokenize
from labelnoise.backbones.recipe import Recipe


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


class MiniLM(Bert):
    """MiniLM, fine-tuned: an eighth of BERT-base's arithmetic for English, and practical on a processor."""

    name = "minilm"
    citation = "Reimers and Gurevych, Sentence-BERT, EMNLP 2019; Wang et al., MiniLM, NeurIPS 2020"
    worker_gigabytes = 6
    cost = (0, 340)
    default_models: ClassVar[dict[str, str]] = MINILM

    recipe: Recipe = Recipe(epochs=6, lr=5e-5, batch_size=32, precision="auto")
