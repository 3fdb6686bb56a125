"""Tests the claims of Liu et al. on TREC, on our runs of their Table 3 and on its own numbers. It trains nothing.

    bench import --db liu.db results/runs/liu2022-table3.jsonl.gz
    python benchmarks/liu_claims.py liu.db

Figures are in points of accuracy at the last epoch, with a 95% t interval over seeds. The paper's are in brackets. A
method counts at the seeds for which it has all of TREC's columns. Unidentifiable columns are left out.
"""

import argparse

import pandas as pd
from findings import by_seed, difference, show, spell

from labelnoise import load_results
from labelnoise.papers.catalogue import table_named
from labelnoise.papers.liu2022 import TREC
from labelnoise.papers.published import published_number
from labelnoise.reports.statistics import over_seeds

TABLE = table_named("liu2022:3")
COLUMN = ["noise", "rate"]

# Each is the mean of some columns, less the mean of others.
CONTRASTS = {
    "60% white, against clean": ("noise == 'white' and rate == 0.6", "noise == 'none'"),
    "10% white, against clean": ("noise == 'white' and rate == 0.1", "noise == 'none'"),
    "10% symmetric, against clean": ("noise == 'symmetric' and rate == 0.1", "noise == 'none'"),
    "30% symmetric, against clean": ("noise == 'symmetric' and rate == 0.3", "noise == 'none'"),
    "60% symmetric, against 30%": ("noise == 'symmetric' and rate == 0.6", "noise == 'symmetric' and rate == 0.3"),
    "Pairflip, against symmetric and random, at 30% and 40%": (
        "noise == 'pairflip' and rate in (0.3, 0.4)",
        "noise in ('symmetric', 'random') and rate in (0.3, 0.4)",
    ),
    "Pairflip mixed with symmetric, against the two alone, at 40%": (
        "noise == 'pairflip+symmetric' and rate == 0.4",
        "noise in ('pairflip', 'symmetric') and rate == 0.4",
    ),
}


def published_cells() -> pd.DataFrame:
    cells = []
    for place in TABLE.places():
        number = published_number(TABLE, place, "last")
        if place.column.corpus == TREC and number is not None:
            cells.append((TREC.name, place.row.method, place.backbone, place.noise, place.rate, float(number.text)))
    columns = ["dataset", "method", "backbone", *COLUMN, "published"]
    return pd.DataFrame(cells, columns=columns).drop_duplicates()  # each panel repeats the clean column


def whole_rows(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs of the table's complete rows, each with the number that the paper has in its place."""
    cells = published_cells()
    width = cells.groupby(COLUMN).ngroups
    runs = runs[runs.variant == "validation=0.0"].merge(cells)
    runs = runs.groupby(["method", "seed"]).filter(lambda row: len(row) == width)
    return runs.groupby(COLUMN).filter(lambda column: column.identifiable.all())


def compare(first: pd.DataFrame, second: pd.DataFrame) -> str:
    shared_seeds = set(first.seed) & set(second.seed)
    ours = difference(first[first.seed.isin(shared_seeds)], second[second.seed.isin(shared_seeds)], "last_acc")
    theirs = first.published.mean() - second.published.mean()
    return f"{spell(ours)} ({theirs:+z.1f})"


def show_gaps(runs: pd.DataFrame) -> None:
    rows = []
    for method, own in runs.groupby("method"):
        row = [method, own.seed.nunique(), own.groupby(COLUMN).ngroups]
        for measure in ("last_acc", "best_acc"):
            row.append(spell(over_seeds((by_seed(own, measure) - own.published.mean()).to_numpy())))
        columns = own.groupby(COLUMN)[["last_acc", "published"]].mean()
        rows.append([*row, f"{columns.last_acc.corr(columns.published):.2f}"])
    show("Ours minus the paper's", ["Method", "Seeds", "Columns", "Last", "Best", "Correlation over columns"], rows)


def show_noises(runs: pd.DataFrame) -> None:
    by_method = dict(list(runs.groupby("method")))
    rows = []
    for name, (first, second) in CONTRASTS.items():
        rows.append([name, *(compare(own.query(first), own.query(second)) for own in by_method.values())])
    show("Kinds and rates of noise", ["Change", *by_method], rows)


def show_co_teaching_plus(runs: pd.DataFrame) -> None:
    rivals = ["co-teaching", "jocor"]
    parts = {"All noisy": runs[runs.noise != "none"]} | dict(list(runs.groupby("noise")))
    rows = []
    for name, part in parts.items():
        plus = part[part.method == "co-teaching+"]
        rows.append([name, *(compare(plus, part[part.method == rival]) for rival in rivals)])
    show("co-teaching+ minus its relatives", ["Noise", *rivals], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("database")
    runs = whole_rows(load_results(db=parser.parse_args().database))
    show_gaps(runs)
    show_noises(runs)
    if {"co-teaching", "co-teaching+", "jocor"} <= set(runs.method):
        show_co_teaching_plus(runs)


if __name__ == "__main__":
    main()
