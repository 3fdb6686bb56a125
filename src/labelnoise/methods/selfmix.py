from collections.abc import Iterator
from typing import Any, Literal

import torch
from pydantic import Field, JsonValue, model_validator
from torch import Tensor
from torch.nn.functional import one_hot

from labelnoise.backbones.learner import Batch, Learner
from labelnoise.methods.toolkit.base import Checkpoint, Method, OracleName
from labelnoise.methods.toolkit.losses import row_losses, sharpen, symmetric_kl, train_plainly
from labelnoise.methods.toolkit.mixup import Head, Mixup, clean_probability, min_max
from labelnoise.methods.toolkit.task import Task

PRESETS: dict[str, dict[str, JsonValue]] = {
    "imdb": {"lambda_p": 0.1, "lambda_r": 0.5},
    "instance-dependent": {"lambda_p": 0.0, "lambda_r": 0.3, "class_norm": True, "warmup_share": 1 / 6},
    "as_released": {"gmm_loss": "double_softmax", "class_scale": "var"},
}
_GUARDS: dict[str, JsonValue] = {
    "class_norm": True,
    "keep_predicted": True,
    "unlabelled_batch": "proportional",
    "lambda_p": 0.02,  # the pseudo-loss is a mean, so a tenth as many rows would each bear ten times its weight
}


class SelfMix(Method):
    """Replaces the labels that a Gaussian mixture distrusts with the model's guesses, and trains with mixup.

    Where the paper and the released code differ, the defaults follow whichever produced the authors' results, and a
    parameter offers the other.

    A mixture always finds two groups. Unless the model fits nearly all the right labels, its hard rows and classes
    land in the second. They fill half of each batch, with wrong guesses and a penalty on confidence, so each
    split keeps fewer rows. The defaults for the families `bow` and `frozen` guard against that. On a
    transformer they are the authors', and can collapse even on clean labels, so keep validation rows there.
    """

    name = "selfmix"
    version = 2
    cost = 2
    citation = "Qiao et al., SelfMix: Robust Learning Against Textual Label Noise with Self-Mixup Training, COLING 2022"
    min_epochs = 2
    search = {"lambda_r": (0.3, 0.1, 0.03)}
    family_defaults = {"bow": {**_GUARDS, "lambda_r": 0.03}, "frozen": {**_GUARDS, "lambda_r": 0.03}}

    preset: Literal["class-conditional", "imdb", "instance-dependent", "as_released"] = Field(
        default="class-conditional", description="the authors' settings for a kind of noise, or their latest code's"
    )
    warmup_share: float = Field(default=1 / 3, gt=0, lt=1, description="share of the epochs with plain cross-entropy")
    tau: float = Field(default=0.5, gt=0, description="temperature that sharpens the guesses")
    alpha: float = Field(default=0.75, gt=0, description="of the beta distribution behind mixup")
    lambda_p: float = Field(default=0.2, ge=0, description="weight of the pseudo-loss")
    lambda_r: float = Field(default=0.3, ge=0, description="weight of R-Drop")
    pseudo: Literal["min", "max"] = Field(
        default="min", description="`min` (the code) penalises confidence, `max` (the paper) rewards it"
    )
    rdrop: Literal["sum", "mean"] = Field(
        default="sum", description="over the batch: the code sums, the paper averages"
    )
    gmm_loss: Literal["logits", "double_softmax"] = Field(
        default="logits", description="the loss that the mixture sees; the latest code applies softmax twice"
    )
    class_norm: bool = Field(default=False, description="standardise the losses within each given label")
    class_scale: Literal["std", "var"] = Field(default="std", description="what `class_norm` divides by")
    keep_predicted: bool = Field(default=False, description="never distrust a label that the model itself predicts")
    unlabelled_batch: Literal["equal", "proportional"] = Field(
        default="equal", description="as large as the labelled batch, or smaller in the ratio of the two sets"
    )

    @model_validator(mode="before")
    @classmethod
    def apply_preset(cls, values: Any) -> Any:
        return PRESETS.get(str(values.get("preset")), {}) | values

    @property
    def oracles(self) -> set[OracleName]:
        # Whoever picks this preset has told the method what kind of noise to expect.
        return {"noise_type"} if self.preset == "instance-dependent" else set()

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        learner, warmup_epochs = task.new_learner(), task.share_of_epochs(self.warmup_share)
        for _ in range(warmup_epochs):
            train_plainly(learner, task.batches())
            yield Checkpoint(learner)

        size = task.share_of_batch(1 / 2)
        for _ in range(warmup_epochs, task.epochs):
            logits = learner.predict(task.batch())
            p_clean = clean_probability(self.scaled_losses(logits, task.labels), task.rng)
            clean = p_clean > 0.5
            if self.keep_predicted:
                clean |= logits.argmax(1) == task.labels
            diagnostics: dict[str, JsonValue] = {}
            if not clean.any():
                diagnostics = {"fallback": "no row looked clean: plain cross-entropy"}
                train_plainly(learner, task.batches())
            elif clean.all():
                diagnostics = {"fallback": "every row looked clean: mixup alone"}
                for batch in task.batches(size=size):
                    targets = one_hot(batch.labels, task.classes).float()
                    mixup = Mixup.sample(task, self.alpha, len(batch))
                    learner.step(mixup.loss(learner.head, learner.encode(batch), targets))
            else:
                unlabelled_batches = task.cycle(~clean, self.unlabelled_size(size, clean))
                for labelled, unlabelled in zip(task.batches(clean, size), unlabelled_batches, strict=False):
                    self.step(task, learner, labelled, unlabelled)
            yield Checkpoint(learner, 1 - p_clean, clean, diagnostics)

    def scaled_losses(self, logits: Tensor, labels: Tensor) -> Tensor:
        losses = row_losses(logits if self.gmm_loss == "logits" else logits.softmax(1), labels)
        if not self.class_norm:
            return min_max(losses)
        for label in labels.unique():
            variance, mean = torch.var_mean(losses[labels == label], correction=0)
            scale = variance.sqrt() if self.class_scale == "std" else variance
            losses[labels == label] = (losses[labels == label] - mean) / scale if scale > 0 else 0
        return losses

    def unlabelled_size(self, labelled_size: int, clean: Tensor) -> int:
        if self.unlabelled_batch == "equal":
            return labelled_size
        ratio = min(1, int((~clean).sum()) / int(clean.sum()))
        return max(1, round(ratio * labelled_size))

    def step(self, task: Task, learner: Learner, labelled: Batch, unlabelled: Batch) -> None:
        guesses = sharpen(learner.predict(unlabelled).softmax(1), self.tau)
        targets = torch.cat([one_hot(labelled.labels, task.classes), guesses])
        vectors = learner.encode_together(labelled, unlabelled, unlabelled)
        mixup = Mixup.sample(task, self.alpha, len(targets))
        learner.step(self.loss(learner.head, vectors, targets, mixup, task.sum_scale))

    def loss(
        self, head: Head, vectors: tuple[Tensor, ...], targets: Tensor, mixup: Mixup, sum_scale: float = 1
    ) -> Tensor:
        """`vectors` are the labelled rows', then the unlabelled rows' under two dropout masks."""
        labelled, first, second = vectors
        logits = head(torch.cat([first, second]))
        log_p = logits.log_softmax(1)
        pseudo = -(log_p.amin(1) if self.pseudo == "min" else log_p.amax(1)).mean()
        divergences = symmetric_kl(*logits.chunk(2)) / 2
        rdrop = sum_scale * divergences.sum() if self.rdrop == "sum" else divergences.mean()
        return mixup.loss(head, torch.cat([labelled, first]), targets) + self.lambda_p * pseudo + self.lambda_r * rdrop
