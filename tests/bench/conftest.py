import json
from pathlib import Path

import pytest

from labelnoise.bench.conformance import toy_dataset

TOY = """
default_grid = "toy"

[datasets.toy]
train = "toy.csv"
language = "en"

[grids.toy]
datasets = ["toy"]
methods = ["ce", "elr"]
noise = ["symmetric", "pairflip"]
rates = [0.0, 0.3]
epochs = 2
"""


@pytest.fixture
def toy(bench):
    """A folder with a small CSV and a bench.toml. Calling it writes settings before and after the toy's own."""
    rows = toy_dataset(120).train
    lines = [f"{text},{'abc'[label]}" for text, label in zip(rows.texts, rows.labels, strict=True)]
    Path("toy.csv").write_text("\n".join(["text,label", *lines]), encoding="utf-8")

    def settings(before="", after=""):
        Path("bench.toml").write_text(f"{before}\n{TOY}\n{after}", encoding="utf-8")

    settings()
    return settings


@pytest.fixture
def query(bench):
    """The rows of a query, as tuples."""
    return lambda sql: [tuple(row.values()) for row in json.loads(bench("query", sql, "--format", "json").out)]
