import numpy as np

from labelnoise.datasets.dataset import Dataset, Rows
from labelnoise.datasets.summary import SplitSummary, summarise


def test_repeats_conflicts_overlap_and_wrong_labels_are_counted():
    train = Rows(["a", "a", "a", "b", "b"], np.array([0, 1, 0, 1, 1]), gold=np.array([0, 0, 0, 1, 1]))
    test = Rows(["a", "a", "c", "d"], np.array([0, 0, 2, 1]))
    summary = summarise(Dataset("tiny", ("x", "y", "z"), "en", train, test))
    assert summary.train == SplitSummary(5, (2, 3, 0), repeats=3, conflicts=1, wrong_share=0.2)
    assert summary.test == SplitSummary(4, (2, 1, 1), repeats=1, conflicts=0, wrong_share=None)
    assert (summary.overlap, summary.overlap_share) == (2, 0.5)
