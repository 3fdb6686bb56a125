from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from labelnoise.backbones.learner import Batch
from labelnoise.methods.toolkit.base import LossMethod


class LabelSmoothing(LossMethod):
    """Cross-entropy against the label blended with the uniform distribution."""

    name = "label-smoothing"
    version = 1
    citation = "Szegedy et al., Rethinking the Inception Architecture for Computer Vision, CVPR 2016"
    search = {"epsilon": (0.1, 0.2, 0.4)}

    epsilon: float = Field(default=0.1, ge=0, lt=1, description="share spread over all classes, the label's included")

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return cross_entropy(logits, batch.labels, label_smoothing=self.epsilon)
