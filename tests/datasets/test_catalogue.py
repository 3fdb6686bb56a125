import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from labelnoise.datasets.catalogue import load_dataset
from labelnoise.datasets.user import DatasetFiles
from labelnoise.errors import UserError


def test_listing_the_datasets_imports_nothing_heavy():
    script = "import sys, labelnoise.datasets.catalogue; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {"pandas", "sklearn", "torch", "pooch"}.isdisjoint(modules)


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("trek", None, "Did you mean 'trec'"),
        ("g-chnsenticorp", None, r"\[datasets.g-chnsenticorp\].*'g-chnsenticorp-rebuilt', a model-labelled"),
        ("mine", {}, "needs train"),
        ("mine", {"base": "imbd"}, "Did you mean 'imdb'"),
        ("demo", {"train_rows": 3001}, "has 3,000 training rows"),
    ],
)
def test_a_dataset_that_cannot_be_had_says_why(name, table, message):
    with pytest.raises(UserError, match=message):
        load_dataset(name, {} if table is None else {name: DatasetFiles(**table)})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"train": "a.csv", "base": "imdb"}, "not both"),
        ({"base": "imdb", "test": "a.csv"}, "`test` describes your own files"),
        ({"train": "a.csv", "text": []}, "at least one column"),
        ({"train": "a.csv", "lable": "queue"}, "lable"),
    ],
)
def test_a_contradictory_table_is_refused(table, message):
    with pytest.raises(ValidationError, match=message):
        DatasetFiles(**table)


def test_a_subset_says_so_and_keeps_the_test_set():
    tables = {"small": DatasetFiles(base="demo", train_rows=600), "demo": DatasetFiles(train_rows=600)}
    full, small, shadowed = load_dataset("demo", {}), load_dataset("small", tables), load_dataset("demo", tables)
    assert (small.name, len(small.train), small.test.texts) == ("small", 600, full.test.texts)
    assert small.caveats == shadowed.caveats == ("synthetic", "subset (600 of 3,000 training rows)")
    assert small.data_hash == shadowed.data_hash != full.data_hash
    assert np.bincount(small.train.labels) == pytest.approx(np.bincount(full.train.labels) / 5, abs=1)


def test_other_data_under_a_built_in_name_is_marked():
    assert "substitute for the built-in set" in load_dataset("imdb", {"imdb": DatasetFiles(base="demo")}).caveats


def test_the_leak_in_chnsenticorp_is_shown_and_can_be_removed(mirror, caplog):
    leaky = load_dataset("chnsenticorp", {})
    assert leaky.caveats == ("train/test overlap (30%)",)
    assert "drop_overlap = true" in caplog.text
    tight = load_dataset("chnsenticorp", {"chnsenticorp": DatasetFiles(drop_overlap=True)})
    assert tight.test.texts == leaky.test.texts
    assert set(tight.train.texts) == set(leaky.train.texts) - set(leaky.test.texts)
