from dataclasses import replace

import numpy as np
import pytest

from labelnoise.datasets.dataset import NO_CLASS, Rows
from labelnoise.errors import UserError


@pytest.fixture
def golden(make_dataset):
    """850 rows, of which the first 50 were corrected; 150 more were removed. So 200 of 1,000 are disputed."""
    dataset = make_dataset(850, 2)
    texts = dataset.train.texts[:50] + [f"removed {row}" for row in range(150)]
    return replace(dataset, disputed=Rows(texts, np.array([1, 0] * 25 + [1] * 150)))


def test_the_highest_rate_gives_back_the_original_dataset(golden, corrupt, in_file_order):
    noisy = corrupt(golden, "intrinsic", 0.2)
    assert noisy.extra_texts == golden.disputed.texts[50:]
    assert in_file_order(noisy).tolist() == [1, 0] * 25 + [0, 1] * 400 + [1] * 150
    assert noisy.actual_rate == 0.2


@pytest.mark.parametrize("noise", ["intrinsic", "intrinsic+idn", "intrinsic+sym"])
@pytest.mark.parametrize("rate", [0.05, 0.15])
def test_the_rate_is_the_share_of_wrong_rows_trained_on(golden, corrupt, noise, rate):
    assert corrupt(golden, noise, rate, validation=0.1).actual_rate == pytest.approx(rate, abs=0.02)


def test_corrected_and_removed_rows_return_in_proportion_and_differ_by_seed(golden, corrupt):
    one, other = (corrupt(golden, "intrinsic", 0.1, seed).train for seed in (0, 1))
    reverted = one.rows[(one.given != one.true) & (one.true != NO_CLASS)]
    assert (len(reverted), (one.true == NO_CLASS).sum()) == (22, 69)  # 0.025 and 0.075 of 850 / 0.925 rows
    assert reverted.max() < 50
    assert set(one.rows) != set(other.rows)


def test_a_rate_beyond_the_disputed_rows_names_the_highest(golden, corrupt):
    with pytest.raises(UserError, match=r"200 disputed rows.*0\.2 at most"):
        corrupt(golden, "intrinsic", 0.25)


def test_a_disputed_text_that_is_in_the_test_set_stays_out_of_training(make_dataset, corrupt):
    dataset = make_dataset(9, 2, disputed=Rows(["test 0", "removed"], np.array([1, 1])))
    assert corrupt(dataset, "intrinsic", 0.1).extra_texts == ["removed"]
