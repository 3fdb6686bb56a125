"""Prints the findings on fine-tuning, and how well the same runs on frozen vectors predict them. It trains nothing.

    bench import --db finetuned.db results/runs/finetuned.jsonl.gz results/finetuned-frozen.jsonl.gz
    python benchmarks/finetuned.py finetuned.db

A cell counts at the seeds for which every method has a run on both backbones. From three seeds on, a gain has a 95% t
interval over them.
"""

import argparse

import pandas as pd
from findings import MEASURES, by_seed, difference, show, spell
from scipy.stats import kendalltau

from labelnoise import load_results
from labelnoise.bench.config import Config

GRID = Config().grid("finetuned")
METHODS = [str(method["name"]) for method in GRID.methods]
FINE_TUNED, FROZEN = GRID.backbones


def whole_cells(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By name, with "All noisy" over the seeds that every noisy cell has. There, each dataset counts once."""
    size = len(METHODS) * len(GRID.backbones)
    runs = runs.groupby(["dataset", "noise", "rate", "seed", "labels_hash"]).filter(lambda cell: len(cell) == size)
    cells = {}
    for (dataset, noise, rate), cell in runs.groupby(["dataset", "noise", "rate"]):
        cells[f"{dataset} {noise} {rate:.0%}" if rate else f"{dataset} {noise}"] = cell
    noisy = runs[runs.noise != "none"]
    everywhere = noisy.groupby("seed").filter(lambda seed: len(seed) == size * count_cells(noisy))
    return {"All noisy": everywhere} | cells


def count_cells(runs: pd.DataFrame) -> int:
    return runs.groupby(["dataset", "noise", "rate"]).ngroups


def scores(runs: pd.DataFrame, backbone: str, measure: str) -> pd.Series:
    """By method."""
    on_backbone = runs[runs.backbone == backbone]
    return pd.Series({name: by_seed(own, measure).mean() for name, own in on_backbone.groupby("method")}).round(6)


def show_gains(cells: dict[str, pd.DataFrame], backbone: str, measure: str) -> None:
    columns = [cell[cell.backbone == backbone] for cell in cells.values()]
    rows = [["Seeds", *(runs.seed.nunique() for runs in columns)]]
    rows.append(["ce itself", *(f"{scores(runs, backbone, measure)['ce']:.1f}" for runs in columns)])
    for method in METHODS:
        if method != "ce":
            pairs = [(runs[runs.method == method], runs[runs.method == "ce"]) for runs in columns]
            rows.append([method, *(spell(difference(own, plain, measure)) for own, plain in pairs)])
    show(f"Gain over ce on {backbone}: {MEASURES[measure]}", ["Method", *cells], rows)


def show_agreement(cells: dict[str, pd.DataFrame], measure: str) -> None:
    rows = []
    for name, runs in cells.items():
        frozen, fine_tuned = scores(runs, FROZEN, measure), scores(runs, FINE_TUNED, measure)
        tau, p_value = kendalltau(frozen, fine_tuned)
        shortfall = fine_tuned.max() - fine_tuned[frozen.idxmax()]
        agreement = f"{tau:+.2f} (p = {p_value:.2g})"
        rows.append([name, frozen.idxmax(), fine_tuned.idxmax(), agreement, f"{shortfall:.1f}"])
    header = ["Cell", "First on frozen", "First fine-tuned", "Kendall's tau", "Lost by fine-tuning the former"]
    show(f"The frozen ranking against the fine-tuned one: {MEASURES[measure]}", header, rows, labels=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("database")
    runs = load_results(db=parser.parse_args().database)
    cells = whole_cells(runs.query("method in @METHODS and backbone in @GRID.backbones and variant == ''"))
    for measure in MEASURES:
        for backbone in GRID.backbones:
            show_gains(cells, backbone, measure)
        show_agreement(cells, measure)


if __name__ == "__main__":
    main()
