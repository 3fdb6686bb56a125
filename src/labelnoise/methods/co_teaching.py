from collections.abc import Iterator

from labelnoise.methods.toolkit.base import Checkpoint, MeanLoss
from labelnoise.methods.toolkit.small_loss import SmallLossMethod, exchange
from labelnoise.methods.toolkit.task import Task


class CoTeaching(SmallLossMethod):
    """Two networks each pick the rows that they find easy, and each learns from the other's picks.

    The forget rate rises as in the authors' code. The first network is always the one judged: choosing between the
    two by test accuracy, as the baseline of Cheng et al. does, would peek at the test set.
    """

    name = "co-teaching"
    version = 1
    citation = (
        "Han et al., Co-teaching: Robust Training of Deep Neural Networks with Extremely Noisy Labels, NeurIPS 2018"
    )
    search = {"ramp_share": (0.5, 0.3, 0.8)}
    family_defaults = {"finetune": {"ramp_share": 2 / 3}}

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        a, b = task.new_learner(), task.new_learner()
        mean_loss, times_left_out, chances = MeanLoss(task), task.zeros(), 0
        for forget_rate in self.forget_rates(task):
            picked_by_a, picked_by_b = task.zeros(), task.zeros()
            for batch in task.batches():
                loss_a, loss_b, picks_a, picks_b = exchange(a(batch), b(batch), batch.labels, forget_rate)
                a.step(loss_a)
                b.step(loss_b)
                picked_by_a.index_fill_(0, batch.rows[picks_a], 1)
                picked_by_b.index_fill_(0, batch.rows[picks_b], 1)

            if forget_rate:
                times_left_out += 2 - picked_by_a - picked_by_b
                chances += 2
            loss = mean_loss.update(a)
            # The share of times left out. The second term stays under one count, so the loss only breaks ties.
            suspicion = (times_left_out + loss / (1 + loss)) / (chances + 1) if chances else loss
            yield Checkpoint(a, suspicion, picked_by_b.bool(), {"forget_rate": forget_rate}, partner=b)
