import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from labelnoise.datasets.splits import hold_out, stratified_hold_out, stratified_sample, text_groups
from labelnoise.hashing import random_stream


def stream(seed=0):
    return random_stream(seed, "test")


def test_copies_share_a_group():
    assert text_groups(["b", "a", "b", "c", "a"]).tolist() == [0, 1, 0, 2, 1]


@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.integers(0, 2)), min_size=1), st.floats(0, 1))
def test_a_split_keeps_copies_together_and_leaves_training_rows(rows, share):
    texts, labels = map(np.array, zip(*rows, strict=True))
    for held in (hold_out(texts, share, stream()), stratified_hold_out(texts, labels, share, stream())):
        assert not set(texts[held]) & set(texts[~held])
        assert not held.all()


def test_the_share_is_met_despite_a_large_group():
    texts = ["thanks"] * 500 + [str(number) for number in range(500)]
    assert {hold_out(texts, 0.1, stream(seed)).sum() for seed in range(20)} == {100}


def test_only_a_share_of_zero_holds_out_nothing():
    texts = ["a", "a", "b", "b", "b"]
    assert not hold_out(texts, 0, stream()).any()
    assert hold_out(texts, 0.01, stream()).tolist() == [True, True, False, False, False]


def test_the_seed_decides_the_split():
    texts = [str(number) for number in range(100)]
    first, again, other = (hold_out(texts, 0.2, stream(seed)).tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_a_stratified_split_leaves_a_lone_row_in_training():
    labels = np.repeat([0, 1, 2], [80, 20, 1])
    held = stratified_hold_out([str(number) for number in range(101)], labels, 0.25, stream())
    assert np.bincount(labels[held], minlength=3).tolist() == [20, 5, 0]


def test_samples_are_stratified_and_nested():
    labels = np.repeat([0, 1, 2], [600, 300, 100])
    small, large = (stratified_sample(labels, count, stream()) for count in (50, 200))
    assert np.bincount(labels[small]).tolist() == [30, 15, 5]
    assert large[small].all()
