from pydantic import Field
from torch import Tensor

from labelnoise.backbones.learner import Batch
from labelnoise.methods.toolkit.base import LossMethod
from labelnoise.methods.toolkit.losses import row_losses


class GCE(LossMethod):
    """Generalised cross-entropy, (1 - p^q) / q, which stops pulling on rows that the model finds unlikely."""

    name = "gce"
    version = 1
    citation = (
        "Zhang and Sabuncu, Generalized Cross Entropy Loss for Training Deep Neural Networks with Noisy Labels, "
        "NeurIPS 2018"
    )
    search = {"q": (0.7, 0.4, 0.9)}

    q: float = Field(default=0.7, gt=0, le=1, description="near 0 is cross-entropy, 1 is mean absolute error")

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        return ((1 - (-self.q * row_losses(logits, batch.labels)).exp()) / self.q).mean()
