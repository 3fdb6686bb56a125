from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from labelnoise import Batch, LossMethod


class Bootstrap(LossMethod):
    """Cross-entropy against the label blended with the model's own prediction."""

    name = "bootstrap"
    citation = "Reed et al., Training Deep Neural Networks on Noisy Labels with Bootstrapping, 2015"
    trust: float = Field(default=0.8, ge=0, le=1, description="weight of the given label")

    def loss(self, logits: Tensor, batch: Batch) -> Tensor:
        given, predicted = one_hot(batch.labels, logits.shape[1]), one_hot(logits.argmax(1), logits.shape[1])
        return cross_entropy(logits, self.trust * given + (1 - self.trust) * predicted)
