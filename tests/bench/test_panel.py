from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from labelnoise.bench import panel
from labelnoise.datasets.dataset import Dataset, Rows
from labelnoise.errors import UserError

WORDS = [["awful", "dirty", "rude", "noisy"], ["great", "clean", "kind", "quiet"]]


def reviews(true, start=0):
    rng = np.random.default_rng(start)
    return [f"{' '.join(rng.choice(WORDS[label], 4))} room {start + row}" for row, label in enumerate(true)]


def encode(texts):
    return np.array([[text.count(word) for words in WORDS for word in words] for text in texts], dtype=float)


def dataset_of(train, test):
    return Dataset("toy", ("bad", "good"), "en", train, test)


@pytest.mark.slow
def test_ten_models_outvote_planted_errors_in_both_splits():
    true = np.arange(510) % 2
    given = true ^ np.isin(np.arange(510), [3, 50, 505])
    dataset = dataset_of(Rows(reviews(true[:500]), given[:500]), Rows(reviews(true[500:], 500), given[500:]))
    votes = np.stack(list(panel.panel_votes(dataset, encode).values()))
    assert len(votes) == 10
    assert ((votes == true).sum(axis=0) >= 9).all()


def test_no_model_sees_a_test_label_or_a_copy_of_the_text_it_votes_on(monkeypatch):
    monkeypatch.setattr(panel, "MEMBERS", {"memoriser": ("vectors", KNeighborsClassifier(1))})
    rng = np.random.default_rng(0)
    texts, labels, points = [f"text {row}" for row in range(500)], rng.integers(2, size=500), rng.normal(size=(500, 8))
    dataset = dataset_of(Rows(texts * 2, np.tile(labels, 2)), Rows(texts, labels))

    def vote(dataset):
        return panel.panel_votes(dataset, lambda some: points[[texts.index(text) for text in some]])["memoriser"]

    votes = vote(dataset)
    assert (votes.reshape(3, -1) == labels).mean(axis=1) == pytest.approx([0.5] * 3, abs=0.08)
    assert (vote(replace(dataset, test=Rows(texts, 1 - labels))) == votes).all()


@pytest.mark.parametrize(("labels", "message"), [([0, 1] * 10, "500 or more"), ([0] * 499 + [1], "one label")])
def test_too_little_to_learn_from_is_refused(labels, message):
    with pytest.raises(UserError, match=message):
        panel.panel_votes(dataset_of(Rows(reviews(labels), np.array(labels)), Rows(["x"], np.array([0]))), encode)


def test_a_column_of_ids_in_place_of_texts_is_refused():
    ids = Rows([f"id{row}" for row in range(500)], np.arange(500) % 2)
    with pytest.raises(UserError, match="share too few words"):
        panel.panel_votes(dataset_of(ids, ids), encode)
