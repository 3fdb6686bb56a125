"""The scripts behind the tables of docs/findings, on scores that are small enough to work out by hand."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from labelnoise.reports.table import Styled
from tests.reports.studies import unpadded

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
findings = SimpleNamespace(**runpy.run_path(str(BENCHMARKS / "findings.py")))


def cell(dataset, noise, rate, method, scores):
    keys = {"dataset": dataset, "noise": noise, "rate": rate, "method": method}
    return pd.DataFrame(keys | {"seed": [0, 1, 2], "selected_acc": [score / 100 for score in scores]})


def test_a_gain_weighs_datasets_equally_and_is_given_only_for_a_method_that_has_them_all():
    runs = pd.concat(
        [
            cell("a", "symmetric", 0.2, "ce", [70, 70, 70]),
            cell("a", "symmetric", 0.4, "ce", [50, 50, 50]),
            cell("b", "symmetric", 0.4, "ce", [80, 80, 80]),
            cell("a", "symmetric", 0.2, "elr", [72, 74, 76]),
            cell("a", "symmetric", 0.4, "elr", [52, 54, 56]),
            cell("b", "symmetric", 0.4, "elr", [90, 90, 90]),
            cell("b", "symmetric", 0.4, "gce", [80, 81, 82]),
        ]
    )
    # The seeds gain 6, 7 and 8, or 0, 1 and 2: a standard deviation of 1, and so 4.303 / sqrt(3) either side.
    assert findings.gains(runs, "selected_acc") == {"ce": Styled("70.0"), "elr": Styled("+7.0 ± 2.5", "bold")}
    assert findings.gains(runs[runs.dataset == "b"], "selected_acc")["gce"] == Styled("+1.0 ± 2.5")


def test_damage_is_from_the_datasets_own_clean_labels_and_never_pools_rates(capsys):
    runs = [
        cell("a", "none", 0, "ce", [90, 90, 90]),
        cell("b", "none", 0, "ce", [70, 70, 70]),
        cell("a", "symmetric", 0.4, "ce", [79, 80, 81]),
        cell("a", "symmetric", 0.6, "ce", [60, 60, 60]),
        cell("b", "symmetric", 0.4, "ce", [65, 65, 65]),
    ]
    findings.show_damage(pd.concat(runs), "ce")
    rows = [line for line in unpadded(capsys.readouterr().out).splitlines() if line.startswith("| symmetric")]
    assert rows == ["| symmetric | -10.0 ± 2.5 | -5.0 ± 0.0 |", "| symmetric | -30.0 ± 0.0 | |"]


def test_a_rate_that_one_dataset_lacks_is_not_pooled():
    runs = [
        cell(dataset, "symmetric", rate, "ce", [70, 70, 70]) for dataset, rate in [("a", 0.2), ("a", 0.6), ("b", 0.2)]
    ]
    kept = findings.at_shared_rates(pd.concat(runs))
    assert set(zip(kept.dataset, kept.rate, strict=True)) == {("a", 0.2), ("b", 0.2)}


def test_a_rate_is_left_out_until_the_dataset_has_every_noise_at_it():
    whole = [("a", "none", 0), ("a", "symmetric", 0.2), ("a", "white", 0.2), ("b", "symmetric", 0.3)]
    runs = [cell(*key, "ce", [70, 70, 70]) for key in [*whole, ("a", "symmetric", 0.3)]]
    kept = findings.at_whole_rates(pd.concat(runs, ignore_index=True))
    assert set(zip(kept.dataset, kept.noise, kept.rate, strict=True)) == set(whole)


def test_the_table_by_rate_leaves_out_a_noise_that_lacks_a_rate(capsys):
    runs = [cell("a", "pairflip", 0.4, "ce", [10, 10, 10]), cell("a", "pairflip", 0.4, "elr", [90, 90, 90])]
    for tenths in range(1, 7):
        runs.append(cell("a", "symmetric", tenths / 10, "ce", [90 - 5 * tenths] * 3))
        runs.append(cell("a", "symmetric", tenths / 10, "elr", [89 - 5 * tenths, 90 - 5 * tenths, 91 - 5 * tenths]))
    findings.show_rates(pd.concat(runs).assign(oracle=""))
    lines = unpadded(capsys.readouterr().out).splitlines()
    assert lines[0] == "a by rate, over symmetric"
    assert "| ce | 85.0 | 80.0 | 75.0 | 70.0 | 65.0 | 60.0 |" in lines
    assert "| elr |" + " +0.0 ± 2.5 |" * 6 in lines


def test_auto_meets_each_cells_best_rival_that_was_told_nothing(capsys):
    scores = {
        0.1: {"auto": [80, 80, 80], "ce": [78, 78, 78], "elr": [79, 79, 79]},
        0.2: {"auto": [70, 70, 70], "ce": [70, 70, 71], "elr": [60, 60, 60]},
        0.3: {"auto": [60, 60, 60], "ce": [50, 50, 50], "elr": [62, 63, 64]},
    }
    runs = []
    for rate, by_method in scores.items():
        runs += [cell("a", "idn", rate, method, own).assign(oracle="") for method, own in by_method.items()]
        runs.append(cell("a", "idn", rate, "forward", [99, 99, 99]).assign(oracle="transition matrix"))
    findings.show_auto_by_cell(pd.concat(runs, ignore_index=True))
    assert "| a | 3 | 1 | 2 | -3.0 ± 2.5 against elr at 30% idn |" in unpadded(capsys.readouterr().out).splitlines()


def test_a_dataset_on_which_auto_lacks_a_run_does_not_have_every_method():
    runs = [cell(dataset, "idn", 0.2, method, [70, 70, 70]) for dataset in "ab" for method in findings.METHODS]
    partial = pd.concat(runs).query("not (dataset == 'b' and method == 'auto' and seed == 2)")
    assert set(findings.with_every_method(partial).dataset) == {"a"}


def test_runs_on_an_earlier_version_of_a_dataset_are_not_pooled_with_the_newest():
    runs = pd.DataFrame({"dataset": ["a", "a", "b"], "data_hash": ["new", "old", "only"], "finished_at": [3, 2, 1]})
    assert list(findings.on_newest_data(runs).data_hash) == ["new", "only"]


@pytest.fixture
def finetuned(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return SimpleNamespace(**runpy.run_path(str(BENCHMARKS / "finetuned.py")))


def on_both_backbones(finetuned, dataset, frozen, fine_tuned):
    runs = []
    for backbone, scores in (("frozen", frozen), ("minilm", fine_tuned)):
        for method, score in zip(finetuned.METHODS, scores, strict=True):
            runs.append(cell(dataset, "given", 0, method, [score] * 3).assign(backbone=backbone, labels_hash="same"))
    return pd.concat(runs, ignore_index=True)


def test_the_frozen_ranking_is_compared_with_the_fine_tuned_one(finetuned, capsys):
    runs = on_both_backbones(finetuned, "a", [1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 5, 6, 10, 7])
    finetuned.show_agreement(finetuned.whole_cells(runs), "selected_acc")
    # Of the 28 pairs only the last two methods swap, so tau is 26 / 28. 8 of the 40,320 orders are as close.
    assert "| a given | auto | sop | +0.93 (p = 0.0004) | 3.0 |" in unpadded(capsys.readouterr().out).splitlines()


def test_a_seed_counts_only_where_every_method_has_it_on_both_backbones_with_the_same_labels(finetuned):
    whole, partial = (on_both_backbones(finetuned, name, range(8), range(8)) for name in "ab")
    partial = partial.query("not (seed == 2 and method == 'elr' and backbone == 'minilm')")
    partial.loc[(partial.seed == 1) & (partial.backbone == "frozen"), "labels_hash"] = "other"
    cells = finetuned.whole_cells(pd.concat([whole, partial], ignore_index=True))
    seeds = {name: set(runs.seed) for name, runs in cells.items()}
    assert seeds == {"All noisy": {0}, "a given": {0, 1, 2}, "b given": {0}}


@pytest.fixture
def liu_claims(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return SimpleNamespace(**runpy.run_path(str(BENCHMARKS / "liu_claims.py")))


def liu_runs(liu_claims, method):
    """A whole row of Table 3, in which each seed scores the paper's number plus the seed."""
    cells = liu_claims.published_cells()
    runs = cells[cells.method == method].merge(pd.DataFrame({"seed": range(5)}), how="cross")
    runs["last_acc"] = (runs.pop("published") + runs.seed) / 100
    return runs.assign(best_acc=runs.last_acc + 0.03, variant="validation=0.0", identifiable=True)


def test_lius_table_counts_only_whole_rows_and_columns_that_every_seed_can_identify(liu_claims, capsys):
    runs = pd.concat([liu_runs(liu_claims, "jocor"), liu_runs(liu_claims, "peer")[1:]], ignore_index=True)
    runs.loc[(runs.noise == "random") & (runs.rate == 0.6) & (runs.seed == 3), "identifiable"] = False
    liu_claims.show_gaps(liu_claims.whole_rows(runs))
    lines = unpadded(capsys.readouterr().out).splitlines()
    # Gaps of 0 to 4 have a standard deviation of 1.581, and so 2.776 * 1.581 / sqrt(5) either side.
    assert "| jocor | 5 | 36 | +2.0 ± 2.0 | +5.0 ± 2.0 | 1.00 |" in lines
    # Without seed 0, that is 3.182 * 1.291 / sqrt(4).
    assert "| peer | 4 | 36 | +2.5 ± 2.1 | +5.5 ± 2.1 | 1.00 |" in lines


def test_a_claim_of_liu_is_paired_by_seed_and_stands_beside_the_papers_own_figure(liu_claims, capsys):
    runs = liu_runs(liu_claims, "co-teaching")
    runs.loc[runs.noise == "pairflip", "last_acc"] -= 0.1
    liu_claims.show_noises(liu_claims.whole_rows(runs))
    lines = unpadded(capsys.readouterr().out).splitlines()
    # The paper has 88.4 on clean labels, and 81.4 under white noise.
    assert "| 60% white, against clean | -7.0 ± 0.0 (-7.0) |" in lines
    # It has 74.4 and 53.6 under pairflip, and 80.8, 73.8, 75.8 and 70.4 under the other two.
    assert "| Pairflip, against symmetric and random, at 30% and 40% | -21.2 ± 0.0 (-11.2) |" in lines
