import numpy as np
import pytest
from sklearn.metrics import f1_score

from labelnoise.bench.evaluation import macro_f1


@pytest.mark.parametrize("seed", range(20))
def test_macro_f1_is_scikit_learns_over_the_classes_that_are_present(seed):
    labels, predictions = np.random.default_rng(seed).integers(6, size=(2, 1 + seed))
    expected = f1_score(labels, predictions, labels=np.unique(labels), average="macro", zero_division=0)
    assert macro_f1(labels, predictions) == pytest.approx(expected)
