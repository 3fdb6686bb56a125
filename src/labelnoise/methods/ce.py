from torch import Tensor
from torch.nn.functional import cross_entropy

from labelnoise.backbones.learner import Batch
from labelnoise.methods.toolkit.base import LossMethod


class CrossEntropy(LossMethod):
    """Plain cross-entropy, which ignores the noise: the control for every other method."""

    name = "ce"
    version = 1
    citation = "The baseline called BERT-FT by Cheng et al., Findings of EMNLP 2023"

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return cross_entropy(logits, batch.labels)
