from collections.abc import Iterator

from pydantic import Field
from torch.nn.functional import cross_entropy

from labelnoise import Checkpoint, MeanLoss, Method, Task


class Vouching(Method):
    """After a warm-up, each of two networks learns only the labels that the other one predicts."""

    name = "vouching"
    min_epochs = 2
    warmup_share: float = Field(default=0.3, gt=0, lt=1, description="share of the epochs on all rows")

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        a, b = task.new_learner(), task.new_learner()
        mean_loss, rows_for_a, rows_for_b = MeanLoss(task), None, None
        for epoch in range(task.epochs):
            if epoch >= task.share_of_epochs(self.warmup_share):
                rows_for_a, rows_for_b = (other.predict(task.batch()).argmax(1) == task.labels for other in (b, a))
            for learner, rows in ((a, rows_for_a), (b, rows_for_b)):
                for batch in task.batches(rows):
                    learner.step(cross_entropy(learner(batch), batch.labels))
            yield Checkpoint(a, suspicion=mean_loss.update(a, b), kept=rows_for_a)
