from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from labelnoise.noise.catalogue import BUILT_IN
from labelnoise.noise.matrices import draw_labels, flip_shares, transition_matrix, true_class_leads


@pytest.mark.parametrize(
    ("case", "noise"),
    [
        ("matrix_symmetric", "symmetric"),
        ("matrix_pairflip", "pairflip"),
        ("matrix_mix", "symmetric+pairflip"),
        *[("matrix_binary", noise) for noise in ("symmetric", "pairflip", "uniform", "random", "random+pairflip")],
    ],
)
def test_the_transition_matrix_is_the_worked_one(worked, make_dataset, corrupt, case, noise):
    example = worked(case)
    noisy = corrupt(make_dataset(classes=example.input["K"]), noise, example.input["p"])
    assert_allclose(noisy.transition, example.expected["T"], atol=1e-7)


@pytest.mark.parametrize("name", ["uniform", "random"])
def test_drawn_patterns_give_the_worked_matrix_and_critical_rate(worked, name):
    example = worked(f"matrix_{name}")
    draws = SimpleNamespace(random=lambda shape: np.array(example.input["u"]))
    shares = flip_shares(BUILT_IN[name], "abcd", np.arange(4), draws)
    assert_allclose(transition_matrix(shares, example.input["p"]), example.expected["T"], atol=1e-7)
    assert true_class_leads(transition_matrix(shares, example.expected["critical_rate"] - 1e-6))
    assert not true_class_leads(transition_matrix(shares, example.expected["critical_rate"] + 1e-6))


@pytest.mark.parametrize(
    ("key", "noise"), [("symmetric", "symmetric"), ("pairflip", "pairflip"), ("half_and_half", "sym+asym")]
)
def test_a_cell_is_unidentifiable_from_the_critical_rate_on(worked, make_dataset, corrupt, key, noise):
    example = worked("critical_rates")
    for classes, critical in zip(example.input["K"], example.expected[key], strict=True):
        dataset = make_dataset(classes=classes)
        assert corrupt(dataset, noise, critical - 0.001).identifiable
        assert not corrupt(dataset, noise, np.ceil(critical * 1000 - 1e-6) / 1000).identifiable


def test_a_label_is_the_first_column_past_its_draw(worked):
    example = worked("sample_from_matrix")
    given = draw_labels(*(np.array(example.input[key]) for key in ("T", "labels", "u")))
    assert given.tolist() == example.expected["noisy"]


def test_extreme_draws_never_give_a_label_of_probability_zero():
    transition = np.tile([0, *[0.1] * 10, 0], (12, 1))  # ten tenths sum to just under 1
    assert draw_labels(transition, np.array([0, 0]), np.array([0, np.nextafter(1, 0)])).tolist() == [1, 10]


def test_pairflip_on_trecs_class_counts_gives_the_worked_purities(worked, make_dataset, corrupt):
    example = worked("trec_asym_label_purity")
    counts = np.array(example.input["counts"])
    noisy = corrupt(make_dataset(classes=6, labels=np.repeat(np.arange(6), counts)), "pairflip", example.input["p"])
    joint = counts[:, None] * noisy.transition
    assert_allclose(joint.diagonal() / joint.sum(axis=0), example.expected["purity"], atol=1e-7)


def test_a_drawn_pattern_changes_with_the_seed_and_not_with_the_rate(make_dataset, corrupt):
    dataset = make_dataset()

    def pattern(rate, seed):
        return (corrupt(dataset, "random", rate, seed).transition - (1 - rate) * np.eye(4)) / rate

    assert_allclose(pattern(0.2, seed=0), pattern(0.5, seed=0), atol=1e-12)
    assert not np.allclose(pattern(0.2, seed=0), pattern(0.2, seed=1))
