"""Prints the findings on synthetic noise from the published runs. It trains nothing.

    bench import --db published.db results/runs/*.jsonl.gz
    python benchmarks/findings.py published.db

Every figure is in points of accuracy, averaged over cells, then datasets, with a 95% t interval over seeds.
Unidentifiable cells are left out, and so is a method that lacks any of a column's runs.
"""

import argparse
from collections.abc import Iterable, Sequence

import pandas as pd
from scipy.stats import kendalltau

from labelnoise import load_results
from labelnoise.bench.config import Config
from labelnoise.reports.render.markdown import to_markdown
from labelnoise.reports.statistics import ALPHA, Estimate, holm, over_seeds
from labelnoise.reports.table import Styled, Table

GRID = Config().grid("full")
METHODS = [str(method["name"]) for method in GRID.methods]
MEASURES = {"selected_acc": "Selected", "last_acc": "Last"}
CELL = ["dataset", "noise", "rate"]


def finished_cells(database: str) -> pd.DataFrame:
    runs = load_results(db=database).query("backbone == 'frozen' and variant == '' and seed in @GRID.seeds")
    runs = on_newest_data(runs[runs.trusted == 0])
    runs = runs[runs.dataset.isin(GRID.datasets) | (runs.noise == "given")]
    return at_whole_rates(runs).groupby(CELL).filter(lambda cell: cell.identifiable.all())


def complete(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs of the methods that have as many as `ce`."""
    return runs.groupby("method").filter(lambda own: len(own) == (runs.method == "ce").sum())


def with_every_method(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs of the datasets on which each of the grid's methods is complete."""
    return runs.groupby("dataset").filter(lambda own: set(METHODS) <= set(complete(own).method))


def on_newest_data(runs: pd.DataFrame) -> pd.DataFrame:
    """Runs on two versions of a dataset, such as with and without its overlap, must not be pooled."""
    newest = runs.sort_values("finished_at").groupby("dataset").data_hash.last()
    return runs[runs.data_hash == runs.dataset.map(newest)]


def at_whole_rates(runs: pd.DataFrame) -> pd.DataFrame:
    """Without the rates at which a dataset lacks a kind of noise, since that would tilt its mean."""
    kinds = runs.groupby(["dataset", "rate"]).noise.transform("nunique")
    return runs[(runs.rate == 0) | (kinds == kinds.groupby(runs.dataset).transform("max"))]


def at_shared_rates(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.groupby("rate").filter(lambda rate: rate.dataset.nunique() == runs.dataset.nunique())


def by_dataset(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {str(dataset): part for dataset, part in runs.groupby("dataset")}


def by_seed(runs: pd.DataFrame, measure: str) -> pd.Series:
    return 100 * runs.groupby(["seed", "dataset"])[measure].mean().groupby("seed").mean()


def difference(first: pd.DataFrame, second: pd.DataFrame, measure: str) -> Estimate:
    return over_seeds((by_seed(first, measure) - by_seed(second, measure)).to_numpy())


def spell(estimate: Estimate) -> str:
    return f"{estimate.mean:+z.1f}" + ("" if estimate.margin is None else f" ± {estimate.margin:.1f}")


def differences(first: pd.DataFrame, second: pd.DataFrame) -> list[str]:
    """One for each of `MEASURES`."""
    return [spell(difference(first, second, measure)) for measure in MEASURES]


def show(title: str, header: Sequence[str], rows: Sequence[Sequence[object]], labels: int = 1) -> None:
    if rows:
        print(title, to_markdown(Table(header, rows, labels)), sep="\n\n", end="\n\n")


def gains(runs: pd.DataFrame, measure: str) -> dict[str, Styled]:
    """`ce`'s score, and the gain over it of each method that has all its runs. A significant gain is bold."""
    baseline = runs[runs.method == "ce"]
    estimates = {}
    for method, own in complete(runs).query("method != 'ce'").groupby("method"):
        estimates[str(method)] = difference(own, baseline, measure)
    p_values = holm([estimate.p_value for estimate in estimates.values()])
    cells = {"ce": Styled(f"{by_seed(baseline, measure).mean():.1f}")}
    for (method, estimate), p_value in zip(estimates.items(), p_values, strict=True):
        cells[method] = Styled(spell(estimate), "bold" if p_value is not None and p_value < ALPHA else "")
    return cells


def show_gains(runs: pd.DataFrame, parts: dict[str, pd.DataFrame], measures: Iterable[str] = MEASURES) -> None:
    columns = {}
    for name, part in parts.items():
        for measure in measures:
            columns[f"{name}: {MEASURES[measure]}"] = gains(part, measure)
    with_oracle = set(runs[runs.oracle != ""].method)
    rows = []
    for method in dict.fromkeys([*METHODS, *sorted(runs.method)]):
        name = f"{method} †" if method in with_oracle else method
        rows.append([name, *(column.get(method) for column in columns.values())])
    show("Gain over ce; bold where p < 0.05 after Holm's correction in the column", ["Method", *columns], rows)


def show_damage(runs: pd.DataFrame, whose: str) -> None:
    """One rate at a time, since the kinds of noise become unidentifiable at different ones."""
    datasets = by_dataset(runs)
    for rate, at_rate in runs[runs.rate > 0].groupby("rate"):
        rows = []
        for noise in sorted(set(at_rate.noise)):
            row = [noise]
            for own in datasets.values():
                noisy, clean = own[(own.noise == noise) & (own.rate == rate)], own[own.noise == "none"]
                row.append(spell(difference(noisy, clean, "selected_acc")) if len(noisy) and len(clean) else "")
            rows.append(row)
        show(f"Change in Selected from clean labels to {rate:.0%} noise, for {whose}", ["Noise", *datasets], rows)


def show_rates(runs: pd.DataFrame) -> None:
    """Up to the last rate at which symmetric noise is identifiable, over the kinds that are so at each of them."""
    for dataset, own in by_dataset(runs[runs.rate > 0]).items():
        if set(own.rate) | {0} != set(GRID.rates):
            continue
        usable = own[own.rate <= own[own.noise == "symmetric"].rate.max()]
        whole = usable[usable.groupby("noise").rate.transform("nunique") == usable.rate.nunique()]
        print(f"{dataset} by rate, over {', '.join(sorted(set(whole.noise)))}")
        show_gains(whole, {f"{rate:.0%}": part for rate, part in whole.groupby("rate")}, ["selected_acc"])


def show_auto_by_cell(runs: pd.DataFrame) -> None:
    """Against each cell's best other method that was told nothing. Picking it by its score favours the rival."""
    rows = []
    for dataset, own in by_dataset(runs[runs.oracle == ""]).items():
        leads = {}
        for (noise, rate), cell in own.groupby(["noise", "rate"]):
            rival = cell[cell.method != "auto"].groupby("method").selected_acc.mean().idxmax()
            name = f"{rival} at {rate:.0%} {noise}"
            leads[name] = difference(cell[cell.method == "auto"], cell[cell.method == rival], "selected_acc")
        first = sum(lead.mean >= 0 for lead in leads.values())
        close = sum(lead.mean >= -1 for lead in leads.values())
        worst = min(leads, key=lambda name: leads[name].mean)
        rows.append([dataset, len(leads), first, close, f"{spell(leads[worst])} against {worst}"])
    header = ["Dataset", "Noisy cells", "First in", "Within a point in", "Worst"]
    show("auto against the best other method without an oracle", header, rows)


def show_co_teaching_plus(parts: dict[str, pd.DataFrame]) -> None:
    rows = []
    for name, runs in parts.items():
        plus = runs[runs.method == "co-teaching+"]
        for rival in ("co-teaching", "jocor"):
            if {"co-teaching+", rival} <= set(runs.method):
                rows.append([name, rival, *differences(plus, runs[runs.method == rival])])
    show("co-teaching+ minus its relatives", ["Noise", "Minus", *MEASURES.values()], rows, labels=2)


def show_golden(runs: pd.DataFrame) -> None:
    golden, hotel = runs[runs.dataset == "g-chnsenticorp-rebuilt"], runs[runs.dataset == "chnsenticorp-hotel"]
    rows = []
    for (noise, rate), cell in golden.groupby(["noise", "rate"]):
        source = hotel[(hotel.noise == noise) & (hotel.rate == rate)]
        if len(source):
            rows.append([f"{noise} {rate:.0%}", *differences(cell, source)])
    show("The rebuilt golden set minus its source", ["Noise", *MEASURES.values()], rows)


def show_agreement(synthetic: dict[str, pd.DataFrame], real: pd.DataFrame) -> None:
    def means(runs: pd.DataFrame, methods: list[str], measure: str) -> list[float]:
        return [by_seed(runs[runs.method == method], measure).mean() for method in methods]

    on_real_noise = set(complete(real).method)
    rows = []
    for name, runs in synthetic.items():
        methods = sorted(set(complete(runs).method) & on_real_noise)
        if len(methods) < 3:
            continue
        row = [name, len(methods)]
        for measure in MEASURES:
            tau, p_value = kendalltau(means(runs, methods, measure), means(real, methods, measure))
            row.append(f"{tau:+.2f} (p = {p_value:.2g})")
        rows.append(row)
    show("Kendall's tau with the ranking on real noise", ["Synthetic noise", "Methods", *MEASURES.values()], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("database")
    runs = finished_cells(parser.parse_args().database)
    real, runs = runs[runs.noise == "given"], runs[runs.noise != "given"]
    synthetic = at_shared_rates(runs[runs.rate > 0])
    parts = {"All": synthetic} | by_dataset(synthetic)
    for measure in MEASURES:
        show_gains(synthetic, parts, [measure])
    show_rates(runs)
    show_auto_by_cell(with_every_method(synthetic))
    everywhere = complete(runs)
    show_damage(everywhere, f"the {everywhere.method.nunique()} methods that have every run")
    show_damage(runs[runs.method == "ce"], "ce")
    show_co_teaching_plus(parts | {"Real": real})
    show_golden(everywhere)
    show_agreement(parts, real)


if __name__ == "__main__":
    main()
