"""The built-in backbones."""

from labelnoise.backbones.base import Backbone
from labelnoise.backbones.bow import BagOfWords
from labelnoise.backbones.finetune import Bert, MiniLM, WholeWordBert
from labelnoise.backbones.frozen import BertFeatures, Frozen
from labelnoise.backbones.words import CNN, FNN, LSTM

BUILT_IN: dict[str, Backbone] = {
    backbone.name: backbone
    for backbone in (BagOfWords(), FNN(), CNN(), LSTM(), Frozen(), BertFeatures(), MiniLM(), Bert(), WholeWordBert())
}
