import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from labelnoise.reports.statistics import Average, Estimate, holm, over_seeds, ties

# Student's sleep data. R: t.test(extra ~ group, paired = TRUE) gives p = 0.002833, interval 0.7001142 to 2.4598858.
SLEEP = np.array([1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4])


def average(rows):
    """Rows of (dataset, cell, seed, value)."""
    *codes, values = (np.array(column) for column in zip(*rows, strict=True))
    return Average(*codes)(values)


def test_the_paired_test_gives_the_textbook_result_on_students_sleep_data():
    estimate = over_seeds(SLEEP)
    assert estimate.p_value == pytest.approx(0.002833, abs=1e-6)
    assert estimate.mean - estimate.margin == pytest.approx(0.7001142)
    assert estimate.mean + estimate.margin == pytest.approx(2.4598858)


@given(st.integers(0, 1000), st.integers(3, 8))
def test_with_equal_seeds_the_jackknife_is_the_t_test_of_the_per_seed_averages(draw, seeds):
    values = np.random.default_rng(draw).random((3, seeds))
    estimate = average([(cell // 2, cell, seed, values[cell, seed]) for cell, seed in np.ndindex(values.shape)])
    peer = stats.ttest_1samp((values[:2].mean(axis=0) + values[2]) / 2, 0)
    interval = (estimate.mean - estimate.margin, estimate.mean + estimate.margin)
    assert interval == pytest.approx(tuple(peer.confidence_interval()))
    assert estimate.p_value == pytest.approx(peer.pvalue)


def test_a_dataset_counts_once_however_many_cells_and_seeds_it_has():
    rows = [(0, 0, 0, 0.9), (0, 0, 1, 0.7), (0, 1, 0, 0.6), (1, 2, 0, 0.1)]
    assert average(rows).mean == pytest.approx(((0.8 + 0.6) / 2 + 0.1) / 2)


def test_cells_that_move_together_do_not_narrow_the_interval():
    once = [(0, 0, seed, value) for seed, value in enumerate([0.7, 0.8, 0.75, 0.9])]
    tenfold = [(0, cell, seed, value) for cell in range(10) for _, _, seed, value in once]
    assert average(tenfold).margin == pytest.approx(average(once).margin)


def test_cells_with_unequal_seeds_drop_a_seed_from_all_of_them_at_once():
    rows = [(0, 0, seed, x) for seed, x in enumerate([1, 2, 3])] + [
        (0, 1, seed, x) for seed, x in enumerate([0, 0, 0, 6])
    ]
    # Without seed 0, 1, 2, 3 the averages are 2.25, 2, 1.75 and 1; their squared deviations sum to 0.875.
    estimate = average(rows)
    assert (estimate.mean, estimate.seeds) == (1.75, 3)
    assert estimate.error == pytest.approx((3 / 4 * 0.875) ** 0.5)


def test_intervals_cover_the_truth_95_times_in_100_when_cells_share_a_seed_effect():
    rng = np.random.default_rng(0)
    cells, seeds = np.divmod(np.arange(30), 5)
    mean_of = Average(cells // 4, cells, seeds)
    estimates = [mean_of(rng.normal(size=5)[seeds] + rng.normal(size=30)) for _ in range(2000)]
    assert np.mean([abs(estimate.mean) <= estimate.margin for estimate in estimates]) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("values", [[0.5], [0.5, 0.6]])
def test_fewer_than_three_seeds_give_no_interval_and_no_test(values):
    for estimate in (over_seeds(np.array(values)), average([(0, 0, seed, x) for seed, x in enumerate(values)])):
        assert (estimate.margin, estimate.p_value, estimate.detectable(0.05)) == (None, None, None)


def test_rounding_error_is_no_difference():
    assert over_seeds(np.full(5, 0.1 + 0.2) - 0.3).p_value == 1
    assert over_seeds(np.full(5, 0.01)).p_value == 0


def test_holm_steps_down_keeps_order_and_skips_tests_not_made():
    # 4 x 0.005, 3 x 0.01, 2 x 0.03, and then 0.04 is lifted to the 0.06 before it.
    assert holm([0.01, None, 0.04, 0.03, 0.005]) == pytest.approx([0.03, None, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]


def test_a_gap_that_passes_alone_is_a_tie_among_many():
    gap = Estimate(mean=3.0, seeds=5, error=1.0)  # p = 0.04
    assert ties([gap]) == [False]
    assert ties([gap, gap, Estimate(3.0, 2, None)]) == [True, True, False]


@pytest.mark.parametrize(("seeds", "alpha"), [(3, 0.05), (5, 0.05), (5, 0.001), (3, 0.0001)])
def test_the_detectable_difference_is_found_four_times_in_five(seeds, alpha):
    difference = Estimate(0.0, seeds, 1 / np.sqrt(seeds)).detectable(alpha)
    samples = np.random.default_rng(0).normal(difference, 1, size=(20_000, seeds))
    assert (stats.ttest_1samp(samples, 0, axis=1).pvalue < alpha).mean() == pytest.approx(0.8, abs=0.01)
