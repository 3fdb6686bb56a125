from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from labelnoise.datasets.agreement import VoterModel
from labelnoise.errors import UserError


def test_ten_voters_on_two_classes_give_lius_tables_8_and_9(worked):
    example = worked("golden_binomial")
    votes, expected = example.input["i"], example.expected
    model = VoterModel(example.input["q"], example.input["confidence"])
    agreement = model.agreement(example.input["n"], 2)
    assert model == VoterModel()
    assert_allclose(agreement.if_clear[votes], expected["clear"], atol=1e-8)
    assert_allclose(agreement.if_unclear[votes], expected["unclear"], atol=1e-8)
    assert_allclose(agreement.posterior_clear[votes], expected["posterior_clear"], atol=1e-8)
    assert (agreement.clear_from, agreement.unclear_to) == (expected["min_votes_clear"], expected["max_votes_unclear"])
    doubting = VoterModel(prior=0.4).agreement(10, 2)
    assert doubting.posterior_clear[9] == pytest.approx(expected["posterior_clear_at_9_with_prior_0_4"])


@pytest.mark.parametrize(("voters", "classes"), [(1, 2), (5, 3), (4, 6)])
def test_any_panel_agrees_with_listing_every_ballot(voters, classes):
    if_clear, if_unclear = np.zeros(voters + 1), np.zeros(voters + 1)
    for ballot in product(range(classes), repeat=voters):
        right, largest = ballot.count(0), np.bincount(ballot).max()
        if_clear[largest] += 0.8**right * (0.2 / (classes - 1)) ** (voters - right)
        if_unclear[largest] += classes**-voters
    agreement = VoterModel(accuracy=0.8).agreement(voters, classes)
    assert_allclose(agreement.if_clear, if_clear, atol=1e-12)
    assert_allclose(agreement.if_unclear, if_unclear, atol=1e-12)


def test_three_votes_on_two_classes_can_never_make_an_item_clear():
    assert VoterModel().agreement(3, 2).clear_from is None


def test_a_large_panel_keeps_a_rising_posterior():
    posterior = VoterModel().agreement(300, 2).posterior_clear[150:]
    assert (np.diff(posterior) >= 0).all()
    assert posterior[[0, -1]] == pytest.approx([0, 1])


@pytest.mark.parametrize("settings", [{"accuracy": 92.08}, {"accuracy": 0.4}, {"confidence": 0.5}, {"prior": np.nan}])
def test_an_impossible_setting_is_named(settings):
    with pytest.raises(UserError, match=next(iter(settings))):
        VoterModel(**settings).agreement(10, 2)
