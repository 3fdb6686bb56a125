import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from typing import Literal

import torch
from pydantic import Field, JsonValue
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot

from labelnoise.backbones.learner import Learner
from labelnoise.methods.toolkit.base import Checkpoint, Method
from labelnoise.methods.toolkit.losses import at_labels, row_losses, sharpen, symmetric_kl
from labelnoise.methods.toolkit.mixup import Head, Mixup, clean_probability, min_max
from labelnoise.methods.toolkit.plateau import Plateau
from labelnoise.methods.toolkit.task import Task

# The paper's batches of 12 and 3 rows, and its 4 and 2 epochs, as shares of BERT's recipe of 32 rows and 6 epochs.
_BATCH, _CLEAN_BATCH = 12 / 32, 3 / 32
_STAGE, _PLAIN_WARMUP = 4 / 6, 2 / 6
_CHECKS_PER_EPOCH = 10
_PAPERS_LR = 1e-5


class Correctness:
    """The paper's statistic: how many more checks have predicted each row's given label than have not."""

    def __init__(self, labels: Tensor) -> None:
        self.labels, self.m, self.checks = labels, torch.zeros_like(labels), 0

    def update(self, predictions: Tensor) -> None:
        self.m += torch.where(predictions == self.labels, 1, -1)
        self.checks += 1

    @property
    def ratio(self) -> Fraction:
        return Fraction(int((self.m > 0).sum()), len(self.m))

    @property
    def failed_share(self) -> Tensor:
        return (1 - self.m / max(1, self.checks)) / 2


class Adaptive(Method):
    """Ends warm-up when the share of fitted rows levels off, then fades the given labels into the model's predictions.

    The paper prints delta1 and delta2 as (0.9, 0.4) and as (0.1, 0.6). Its equations and its Table 8 need the second.
    What it leaves open is settled as in SelfMix, on whose code it was built.

    Late in the fade the model learns only from its own predictions. At the paper's learning rate that is stable. At a
    higher one, an error feeds itself from step to step until a class is lost, so there the predictions are frozen.
    """

    name = "adaptive"
    version = 2
    cost = 3
    citation = "Cheng et al., Adaptive Textual Label Noise Learning based on Pre-trained Models, Findings of EMNLP 2023"
    search = {"beta": (0.3, 0.1, 0.03)}
    family_defaults = {"frozen": {"beta": 0.03}}

    epsilon: float = Field(default=0.01, gt=0, le=1, description="width of the ratio's bins")
    eta: int = Field(default=3, ge=1, description="visits to one bin that mark the plateau")
    rho1: float = Field(default=0.1, ge=0, le=1, description="share of the unfitted rows to fit after the plateau")
    rho2: float = Field(default=0.2, gt=0, lt=1, description="share of the rows in the clean set")
    delta1: float = Field(default=0.1, ge=0, le=1, description="final weight of the label in the clean set")
    delta2: float = Field(default=0.6, ge=0, le=1, description="first weight of the label in the noisy set")
    tau: float = Field(default=0.5, gt=0, description="temperature that sharpens the targets")
    alpha: float = Field(default=0.75, gt=0, description="of the beta distribution behind mixup")
    beta: float = Field(default=0.3, ge=0, description="weight of R-Drop; 0 is the ablation without it")
    fusion: bool = Field(default=True, description="off: the clean set keeps its labels, the noisy set has none")
    mixup: bool = Field(default=True, description="off: soft cross-entropy on the unmixed vectors")
    statistic: bool = Field(default=True, description="off: a fixed warm-up, no split, and the given labels throughout")
    split: Literal["exact", "threshold", "gmm"] = Field(
        default="exact", description="the top `rho2` by the statistic; that with all its ties; or SelfMix's mixture"
    )
    warmup_epochs: int | None = Field(default=None, ge=1, description="a fixed warm-up in place of the adaptive one")
    hybrid_epochs: int | None = Field(default=None, ge=1, description="by default two thirds of the recipe's epochs")
    decay_epochs: int | None = Field(default=None, ge=1, description="over which the labels fade; by default all")
    freeze_after: float = Field(
        default=2 / 3, ge=0, le=1, description="share of the fade after which predictions stay fixed if lr is over 1e-5"
    )
    guard: bool = Field(default=False, description="ignore checks until the model beats guessing the commonest label")
    reduction: Literal["mean_and_sum", "both_sum"] = Field(
        default="mean_and_sum", description="of the mixup and R-Drop losses: as in SelfMix, or as the paper prints them"
    )
    score: Literal["checks", "final"] = Field(
        default="checks", description="suspicion: the share of failed warm-up checks, or the final model's doubt"
    )

    @property
    def has_adaptive_warmup(self) -> bool:
        return self.statistic and self.warmup_epochs is None

    def stage_epochs(self, task: Task) -> tuple[int, int]:
        """Of the warm-up at its longest, and of the hybrid stage."""
        warmup = self.warmup_epochs or task.share_of_epochs(_STAGE if self.has_adaptive_warmup else _PLAIN_WARMUP)
        return warmup, self.hybrid_epochs or task.share_of_epochs(_STAGE)

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        learner, correctness = task.new_learner(sum(self.stage_epochs(task))), Correctness(task.labels)
        yield from self.warm_up(task, learner, correctness)
        yield from self.train_hybrid(task, learner, correctness)

    def warm_up(self, task: Task, learner: Learner, correctness: Correctness) -> Iterator[Checkpoint]:
        adaptive = self.has_adaptive_warmup
        epochs, _ = self.stage_epochs(task)
        size = task.share_of_batch(_BATCH)
        steps_per_epoch = math.ceil(len(task) / size)
        interval = max(1, steps_per_epoch // _CHECKS_PER_EPOCH)
        plateau = Plateau(self.epsilon, self.eta, self.rho1)
        guessing = int(task.labels.bincount().max()) / len(task) if self.guard else -1

        step, over = 0, False
        while not over and step < epochs * steps_per_epoch:
            ratios: list[JsonValue] = []
            for batch in task.batches(size=size):
                learner.step(cross_entropy(learner(batch), batch.labels))
                step += 1
                if self.statistic and step % interval == 0:
                    predictions = learner.predict(task.batch()).argmax(1)
                    accuracy = int((predictions == task.labels).sum()) / len(task)
                    if correctness.checks or accuracy > guessing:
                        correctness.update(predictions)
                        ratio = correctness.ratio
                        ratios.append(round(float(ratio), 4))
                        if over := adaptive and plateau.is_over(ratio, accuracy):
                            break
            capped = adaptive and not over and step == epochs * steps_per_epoch
            yield Checkpoint(
                learner, diagnostics={"warmup_epochs": step / steps_per_epoch, "capped": capped, "ratios": ratios}
            )

    def train_hybrid(self, task: Task, learner: Learner, correctness: Correctness) -> Iterator[Checkpoint]:
        size = task.share_of_batch(_BATCH)
        _, epochs = self.stage_epochs(task)
        clean = self.clean_set(correctness.m, task.tensor(task.rng.permutation(len(task))))
        steps_per_epoch = math.ceil((int((~clean).sum()) or len(task)) / size)
        decay_steps = (self.decay_epochs or epochs) * steps_per_epoch
        learner.finish_in(epochs * steps_per_epoch)
        frozen_logits = None
        for epoch in range(epochs):
            if not self.statistic:
                clean = clean[task.tensor(task.rng.permutation(len(task)))]
            elif self.split == "gmm":
                losses = row_losses(learner.predict(task.batch()), task.labels)
                clean = clean_probability(min_max(losses), task.rng) > 0.5
            one_sided = bool(clean.all() or not clean.any())
            cleans = task.cycle(None if one_sided else clean, task.share_of_batch(_CLEAN_BATCH))
            noisies = islice(task.cycle(None if one_sided else ~clean, size), steps_per_epoch)

            for step, (noisy_batch, clean_batch) in enumerate(
                zip(noisies, cleans, strict=False), epoch * steps_per_epoch
            ):
                w_clean, w_noisy = self.label_weights(step, decay_steps)
                both = clean_batch + noisy_batch
                weights = task.tensor([w_clean] * len(clean_batch) + [w_noisy] * len(noisy_batch))
                if frozen_logits is None and min(step / decay_steps, 1) > self.freeze_after and learner.lr > _PAPERS_LR:
                    frozen_logits = learner.predict(task.batch())
                logits = learner.predict(both) if frozen_logits is None else frozen_logits[both.rows]
                targets = self.targets(logits.softmax(1), both.labels, weights)
                vectors = learner.encode_together(clean_batch, noisy_batch, noisy_batch)
                mixup = Mixup.sample(task, self.alpha, len(both))
                learner.step(self.loss(learner.head, vectors, targets, mixup, task.sum_scale))

            suspicion = correctness.failed_share
            if self.score == "final" or not correctness.checks:
                suspicion = 1 - at_labels(learner.predict(task.batch()).softmax(1), task.labels)
            diagnostics = {"fallback": "one set was empty: all rows serve as both"} if one_sided else {}
            yield Checkpoint(learner, suspicion, clean if self.statistic else None, diagnostics)

    def clean_set(self, m: Tensor, tie_keys: Tensor) -> Tensor:
        """Ties are massive, and files are often sorted by class, so row order may not break them."""
        shuffled = tie_keys.argsort()
        top = shuffled[m[shuffled].argsort(descending=True, stable=True)][: math.ceil(self.rho2 * len(m) - 1e-9)]
        if self.split == "threshold" and self.statistic:
            return m >= m[top[-1]]
        return torch.zeros_like(m, dtype=torch.bool).index_fill_(0, top, True)

    def label_weights(self, step: int, decay_steps: int) -> tuple[float, float]:
        """Equations 7 and 8: the given label's weight in the clean set and in the noisy set."""
        if not self.statistic:
            return 1.0, 1.0
        if not self.fusion:
            return 1.0, 0.0
        progress = min(step / decay_steps, 1)
        return 1 - (1 - self.delta1) * progress, self.delta2 * (1 - progress)

    def targets(self, probabilities: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        given = one_hot(labels, probabilities.shape[1])
        return sharpen(weights[:, None] * given + (1 - weights[:, None]) * probabilities, self.tau)

    def loss(
        self, head: Head, vectors: tuple[Tensor, ...], targets: Tensor, mixup: Mixup, sum_scale: float = 1
    ) -> Tensor:
        """`vectors` are the clean rows', then the noisy rows' under two dropout masks."""
        clean, first, second = vectors
        mixup = mixup if self.mixup else Mixup(1.0, mixup.partners)
        mixed = mixup.loss(head, torch.cat([clean, first]), targets)
        rdrop = symmetric_kl(head(first), head(second)).sum() / 2
        if self.reduction == "both_sum":
            return len(targets) * mixed + self.beta * rdrop
        return mixed + self.beta * sum_scale * rdrop
