import math

from pydantic import Field
from torch import Tensor

from labelnoise.backbones.learner import Batch
from labelnoise.methods.toolkit.base import LossMethod
from labelnoise.methods.toolkit.losses import row_losses


class SCE(LossMethod):
    """Symmetric cross-entropy: adds cross-entropy with the label and the prediction exchanged.

    The defaults are those of the SelfMix authors' baseline, which Cheng et al. used.
    """

    name = "sce"
    version = 1
    citation = "Wang et al., Symmetric Cross Entropy for Robust Learning with Noisy Labels, ICCV 2019"
    search = {"alpha": (0.4, 0.1, 2.0)}

    alpha: float = Field(default=0.4, ge=0, description="weight of cross-entropy")
    beta: float = Field(default=1.0, ge=0, description="weight of the reversed term")
    floor: float = Field(default=1e-4, gt=0, lt=1, description="stands in for the label's zeros under the logarithm")

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        losses = row_losses(logits, batch.labels)
        reverse = -math.log(self.floor) * (1 - (-losses).exp())
        return (self.alpha * losses + self.beta * reverse).mean()
