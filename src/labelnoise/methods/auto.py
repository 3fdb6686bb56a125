from collections.abc import Iterator, Set
from dataclasses import replace

import numpy as np
from pydantic import Field
from scipy.special import softmax
from torch.nn.functional import cross_entropy

from labelnoise.methods.kernel.correction import fit_correction
from labelnoise.methods.kernel.fitting import KernelFit, fit_kernel_model, has_fixed_vectors
from labelnoise.methods.kernel.model import KernelClassifier
from labelnoise.methods.kernel.similarity import Matrix
from labelnoise.methods.toolkit.annotator import Calibration, fit_annotator
from labelnoise.methods.toolkit.base import Checkpoint, Method
from labelnoise.methods.toolkit.task import ABSTAINED, Task
from labelnoise.methods.toolkit.votes import dawid_skene, vote_shares

_SHIFTS = (1, 0.75, 0.5, 0.25)
"""Powers of the class frequencies to divide the probabilities by. 1 takes all classes to be equally likely."""
_PRIOR_ROWS = 20
"""For each class, how many trusted rows the transition matrix that was fitted without them is worth."""


class Auto(Method):
    """The method to try first: kernel regression, with a model of the noise and a correction from any trusted rows.

    It is told nothing about the noise, and chooses what it needs by leave-one-out error and likelihood. Where the
    backbone's vectors are fixed, the kernel model is the classifier. Elsewhere it labels the rows for the network.
    """

    name = "auto"
    version = 1
    fixed_cost = 1200

    landmarks: int = Field(default=2048, ge=2, description="training texts that each text is compared with")
    ngram_share: float = Field(default=1 / 3, ge=0, le=1, description="weight of words and spelling in the kernel")
    votes: bool = Field(default=True, description="learn from a row's votes, where it has some")
    noise_model: bool = Field(default=True, description="fit a transition matrix, and undo it")
    balance: float = Field(
        default=0.03, ge=0, description="by what share evening out the classes may raise the error on the given labels"
    )
    correction: bool = Field(default=True, description="correct the model by its residuals on the trusted rows")

    @property
    def oracles(self) -> Set[str]:
        return {"votes"} if self.votes else set()

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        learner = task.new_learner()
        fit = fit_kernel_model(task, learner, _targets(task), landmarks=self.landmarks, ngram_share=self.ngram_share)
        model = fit.model

        # The regression predicts the labeller's answers. This step goes back from those to the true classes.
        annotator = fit_annotator([fit.left_out], fit.targets, flexible=self.noise_model)
        calibration, shift = _balanced(annotator.calibration, fit, self.balance)
        model = replace(model, calibration=calibration)

        if self.correction and len(fit.trusted):
            similarities = fit.similarities[fit.trusted]
            before = model.left_out_proba(fit.left_out[fit.trusted], similarities)
            correction = fit_correction(before, fit.targets[fit.trusted], similarities[:, : len(fit.trusted)])
            model = replace(model, correction=correction)

        # Each row's class by its text alone, and by its text and its label together.
        by_text = model.left_out_proba(fit.left_out, fit.similarities)[fit.text_of_row]
        labels, trusted = task.labels.cpu().numpy(), task.trusted.cpu().numpy()
        transition = _transition(task, np.exp(annotator.log_transition))
        joint = by_text * (fit.targets[fit.text_of_row] @ transition.T)
        posterior = joint / joint.sum(1, keepdims=True)
        is_label = np.eye(task.classes, dtype=bool)[labels]
        log_odds_of_error = np.log(joint.sum(1, where=~is_label)) - np.log(joint[is_label])
        suspicion = np.where(trusted, log_odds_of_error.min() - 1, log_odds_of_error)
        diagnostics = {"penalty": fit.penalty, "shift": shift}

        if has_fixed_vectors(learner):
            yield Checkpoint(KernelClassifier(learner, model), suspicion, diagnostics=diagnostics)
            return
        # The posterior alone would hand back every mistake that the transition matrix does not explain.
        soft_labels = task.tensor(np.where(trusted[:, None], is_label, (by_text + posterior) / 2))
        for _ in range(task.epochs):
            for batch in task.batches():
                learner.step(cross_entropy(learner(batch), soft_labels[batch.rows]))
            yield Checkpoint(learner, suspicion, diagnostics=diagnostics)


def _targets(task: Task) -> Matrix:
    """What the votes, or else the label, say of each row's class."""
    if task.votes is None:
        return vote_shares(task)
    # Voters who mostly abstain are rules. Each names one class only, so it has no confusions to learn.
    mostly_abstain = (task.votes.labels == ABSTAINED).float().mean() > 0.5
    return vote_shares(task) if mostly_abstain else dawid_skene(task)


def _balanced(calibration: Calibration, fit: KernelFit, allowance: float) -> tuple[Calibration, float]:
    """Evens out the classes as far as costs little on the given labels, and says how far.

    Rules and language models tend to over-use some class, and the labels alone cannot show that. Where the classes
    are uneven in truth, evening them out soon costs accuracy on the labels, and so little of it is done.
    """
    if not allowance:
        return calibration, 0
    logits = calibration.logits([fit.left_out])
    log_frequencies = np.log(softmax(logits, axis=1).mean(0).clip(min=1 / len(logits)))
    labels = fit.targets.argmax(1)
    allowed_errors = (1 + allowance) * (logits.argmax(1) != labels).sum()
    for shift in _SHIFTS:
        if ((logits - shift * log_frequencies).argmax(1) != labels).sum() <= allowed_errors:
            return replace(calibration, bias=calibration.bias - shift * log_frequencies), shift
    return calibration, 0


def _transition(task: Task, fitted: Matrix) -> Matrix:
    """P(label | true class): the fitted matrix, moved towards what the trusted rows show."""
    trusted = task.trusted.cpu().numpy()
    counts = _PRIOR_ROWS * fitted
    np.add.at(counts, (task.labels.cpu().numpy()[trusted], task.labels_before_check.cpu().numpy()[trusted]), 1)
    return counts / counts.sum(1, keepdims=True)
