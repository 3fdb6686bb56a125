from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from labelnoise import Checkpoint, Method, Task


class TfidfLogistic(Method):
    """Logistic regression on TF-IDF. It reads the raw texts, so the backbone plays no part."""

    name = "tfidf-logistic"
    strength: float = Field(default=1.0, gt=0, description="of the L2 penalty")

    def fit(self, task: Task) -> Iterator[Checkpoint]:
        labels = np.array(task.labels.tolist())
        model = make_pipeline(TfidfVectorizer(token_pattern=r"\w+"), LogisticRegression(C=1 / self.strength))
        model.fit(task.texts, labels)

        def probabilities(texts: Sequence[str]) -> np.ndarray:
            # scikit-learn has no column for a class that it never saw.
            scores = np.zeros((len(texts), task.classes))
            scores[:, model.classes_] = model.predict_proba(texts)
            return scores

        yield Checkpoint(probabilities, suspicion=1 - probabilities(task.texts)[np.arange(len(task)), labels])
