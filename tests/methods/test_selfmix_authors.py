"""Our methods against the numbers that the scripts of SelfMix's authors gave. `record_selfmix.py` stored them."""

import json
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import torch
from torch.nn.functional import one_hot

from labelnoise.methods.ce import CrossEntropy
from labelnoise.methods.co_teaching import CoTeaching
from labelnoise.methods.elr import ELR
from labelnoise.methods.selfmix import SelfMix
from labelnoise.methods.toolkit.losses import sharpen
from labelnoise.methods.toolkit.small_loss import exchange
from tests.methods.selfmix_case import mirrored_mixup, one_step_inputs, run_ours, tiny_case

STORED = Path(__file__).parents[1] / "data" / "selfmix-authors.json"
METHODS = {"ce": CrossEntropy(), "elr": ELR(), "co-teaching": CoTeaching(ramp_share=2 / 3), "selfmix": SelfMix()}


def exchange_dividing_twice(*arguments):
    """Their Co-teaching divides each mean loss by the number of picked rows once more."""
    loss_a, loss_b, picks_a, picks_b = exchange(*arguments)
    return loss_a / len(picks_b), loss_b / len(picks_a), picks_a, picks_b


def run_as_the_authors(method, case):
    with patch("labelnoise.methods.co_teaching.exchange", exchange_dividing_twice):
        return run_ours(METHODS[method], case)


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return tiny_case(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def theirs():
    return json.loads(STORED.read_bytes())


@pytest.mark.parametrize("method", METHODS)
def test_each_epochs_logits_and_split_are_the_authors(method, case, theirs):
    ours = run_as_the_authors(method, case)
    np.testing.assert_allclose(np.array(ours["logits"])[:, :12], theirs[method]["logits"], atol=2e-3)
    np.testing.assert_allclose(ours["clean"], theirs[method]["clean"], atol=2e-3)


def test_the_case_tells_the_methods_apart_and_splits_the_rows(theirs):
    for method in ("elr", "co-teaching", "selfmix"):
        assert np.abs(np.subtract(theirs[method]["logits"], theirs["ce"]["logits"])).max() > 0.1
    shares = (np.array(theirs["selfmix"]["clean"]) > 0.5).mean(1)
    assert len(shares) == 4
    assert ((shares > 0.2) & (shares < 0.9)).all()


def test_one_selfmix_step_under_two_dropout_masks_has_the_authors_loss_and_gradients(theirs):
    head, labels, unlabelled_logits, vectors = one_step_inputs()
    method = SelfMix()
    targets = torch.cat([one_hot(labels, 3), sharpen(unlabelled_logits.softmax(1), method.tau)])
    loss = method.loss(head, tuple(vectors), targets, mirrored_mixup(None, method.alpha, len(targets)))
    loss.backward()
    assert loss.item() == pytest.approx(theirs["step"]["loss"], abs=1e-4)
    for part, gradient in zip(vectors, theirs["step"]["gradients"], strict=True):
        np.testing.assert_allclose(part.grad, gradient, atol=1e-4)
