"""The "tuned" row of a method whose parameters were swept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from labelnoise.grouping import group
from labelnoise.reports.results import BASELINE, Result, distinct, label, outcomes
from labelnoise.reports.statistics import DIGITS


def with_tuned_rows(results: Sequence[Result]) -> list[Result]:
    """Adds, after each swept method, the variant of each setting that did best on noisy validation rows."""
    extended = []
    for runs in group(results, lambda result: result.method).values():
        extended += runs
        for sweep in group(runs, lambda result: result.setting).values():
            extended += _tuned(sweep)
    return extended


def _tuned(sweep: list[Result]) -> Iterator[Result]:
    seeds = {result.seed for result in sweep}
    by_variant = group(sweep, lambda result: result.variant)
    variants = {variant: runs for variant, runs in by_variant.items() if {run.seed for run in runs} == seeds}
    if len(variants) < 2:
        return
    merit = {}
    for variant, runs in variants.items():
        peaks = [outcome.val_acc for outcome in outcomes(distinct(runs)) if outcome.val_acc is not None]
        if len(peaks) == len(seeds):
            merit[variant] = round(fmean(peaks), DIGITS)
    if not merit:
        return
    # Sorted, so that a tie does not hang on the order in which the grid lists its values.
    winner = max(sorted(merit), key=merit.__getitem__)
    tried = group(distinct(sweep), lambda result: result.seed)
    recipe_swept = len({result.baseline for result in sweep}) > 1
    for result in variants[winner]:
        assert result.outcome
        yield replace(
            result,
            entrant=label(result.method, ["tuned"]),
            baseline=label(BASELINE, ["tuned"]) if recipe_swept else result.baseline,
            outcome=replace(result.outcome, seconds=sum(outcome.seconds for outcome in outcomes(tried[result.seed]))),
            tuned=True,
        )
