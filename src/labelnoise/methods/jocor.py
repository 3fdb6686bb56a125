from collections.abc import Iterator

from pydantic import Field
from torch import Tensor

from labelnoise.methods.toolkit.base import Checkpoint
from labelnoise.methods.toolkit.losses import row_losses, symmetric_kl
from labelnoise.methods.toolkit.small_loss import SmallLossMethod, smallest
from labelnoise.methods.toolkit.task import Task


class JoCoR(SmallLossMethod):
    """Two networks learn to agree, on the rows where they fit both the label and each other.

    The authors' code halves the forget rate under asymmetric noise, because only half of their image classes flip.
    Here every class flips, so it is not halved.
    """

    name = "jocor"
    version = 1
    citation = (
        "Wei et al., Combating Noisy Labels by Agreement: A Joint Training Method with Co-Regularization, CVPR 2020"
    )
    search = {"agreement": (0.1, 0.5, 0.9)}
    family_defaults = {"bow": {"agreement": 0.5}, "frozen": {"agreement": 0.5}, "finetune": {"ramp_share": 2 / 3}}

    agreement: float = Field(default=0.1, ge=0, lt=1, description="the paper's lambda: weight of the agreement term")

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        a, b = task.new_learner(), task.new_learner()
        everything, total_loss = task.batch(), task.zeros()
        for epoch, forget_rate in enumerate(self.forget_rates(task), 1):
            picked = task.zeros()
            for batch in task.batches():
                losses = self.joint_losses(a(batch), b(batch), batch.labels)
                picks = smallest(losses, forget_rate)
                a.step(losses[picks].mean(), b)
                picked.index_fill_(0, batch.rows[picks], 1)
            total_loss += self.joint_losses(a.predict(everything), b.predict(everything), task.labels)
            yield Checkpoint(a, total_loss / epoch, picked.bool(), {"forget_rate": forget_rate}, partner=b)

    def joint_losses(self, logits_a: Tensor, logits_b: Tensor, labels: Tensor) -> Tensor:
        fit = row_losses(logits_a, labels) + row_losses(logits_b, labels)
        return (1 - self.agreement) * fit + self.agreement * symmetric_kl(logits_a, logits_b)
