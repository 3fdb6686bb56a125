from collections.abc import Iterator

import numpy as np
from pydantic import Field

from labelnoise.methods.kernel.fitting import fit_kernel_model
from labelnoise.methods.kernel.model import KernelClassifier
from labelnoise.methods.toolkit.base import Checkpoint, Method
from labelnoise.methods.toolkit.task import Task


class Ridge(Method):
    """Kernel ridge regression on the backbone's untrained vectors: a strong baseline that knows nothing of noise.

    Its penalty is the one with the least leave-one-out error on the given labels. It trains no network, so the recipe
    plays no part. On a backbone that is meant to be trained, it takes the texts' n-grams instead if they do better.
    """

    name = "ridge"
    version = 1
    citation = "Rifkin, Yeo and Poggio, Regularized Least-Squares Classification, 2003"
    cost = 0.05  # one pass through the network
    fixed_cost = 600

    landmarks: int = Field(default=2048, ge=2, description="training texts that each text is compared with")

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        learner = task.new_learner()
        labels = task.labels.cpu().numpy()
        one_hot = np.eye(task.classes, dtype=np.float32)[labels]
        fit = fit_kernel_model(task, learner, one_hot, landmarks=self.landmarks, ngram_share=0)
        suspicion = 1 - fit.left_out[fit.text_of_row, labels]
        yield Checkpoint(KernelClassifier(learner, fit.model), suspicion, diagnostics={"penalty": fit.penalty})
