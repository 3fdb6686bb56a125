"""The papers' table: methods by noise and rate, one for each dataset and backbone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from labelnoise.grouping import group
from labelnoise.reports.measures import Measure
from labelnoise.reports.results import (
    Condition,
    Result,
    by_seed,
    caveats,
    distinct,
    expected,
    in_order,
    oracle,
    outcomes,
)
from labelnoise.reports.statistics import DIGITS, MIN_SEEDS, over_seeds, ties

ORACLE_MARK = "†"
UNIDENTIFIABLE_MARK = "‡"


@dataclass(frozen=True)
class Value:
    """One method's score in one column."""

    mean: float | None
    sd: float | None
    margin: float | None
    """Half the width of the 95% interval."""
    seeds: int
    wanted: int
    """The seeds that were asked of it, or that the other methods have."""
    lack: str
    """Why seeds are absent: failed, outdated or missing."""
    best: bool = False
    tied: bool = False

    @property
    def incomplete(self) -> bool:
        return self.seeds < self.wanted

    @property
    def status(self) -> str:
        return self.lack or "complete"

    @property
    def mark(self) -> str:
        return "best" if self.best else "tied" if self.tied else ""

    @property
    def text(self) -> str:
        if self.mean is None:
            return self.lack
        return f"{self.mean * 100:.1f}" + ("" if self.sd is None else f" ± {self.sd * 100:.1f}")

    def count(self, usual: int) -> str:
        """The number of seeds, where it is not the one in the caption."""
        if self.mean is None:
            return ""
        if self.incomplete:
            return f"({self.seeds}/{self.wanted})"
        return "" if self.seeds == usual else f"(n={self.seeds})"


@dataclass(frozen=True)
class Column:
    condition: Condition
    results: list[Result]
    values: dict[tuple[Measure, str], Value]
    """By measure and entrant."""

    @property
    def canonical(self) -> Condition:
        return self.results[0].setting.condition

    @property
    def identifiable(self) -> bool:
        return self.results[0].identifiable

    @property
    def actual_rate(self) -> float | None:
        rates = [outcome.actual_rate for outcome in outcomes(self.results) if outcome.actual_rate is not None]
        return fmean(rates) if rates else None

    @property
    def level(self) -> str:
        """The heading under the kind of noise."""
        text = self.condition.level
        if self.condition.noise == "given" and self.actual_rate is not None:
            text = f"{self.actual_rate:.1%}"
        return text + ("" if self.identifiable else UNIDENTIFIABLE_MARK)


@dataclass(frozen=True)
class Table:
    dataset: str
    setup: str
    measures: list[Measure]
    oracles: dict[str, list[str]]
    """What each entrant was told, in the order of the rows."""
    columns: list[Column]
    seeds: int
    """The usual number. A value with another says so."""
    caveats: list[str]

    @property
    def title(self) -> str:
        return f"{self.dataset} on {self.setup}"

    @property
    def caption(self) -> str:
        text = "In %, one seed." if self.seeds == 1 else f"In %, mean ± standard deviation over {self.seeds} seeds."
        return (text if self.seeds else "No finished run.") + (
            f" Caveats: {'; '.join(self.caveats)}." if self.caveats else ""
        )

    def part(self, measures: list[Measure], columns: list[Column]) -> "Table":
        return replace(self, measures=measures, columns=columns)

    def about(self, columns: list[Column], method: str | None = None) -> "Table":
        """These columns, and only one method's rows if it is named, with no oracle or caveat of any other run."""
        kept = []
        for column in columns:
            if runs := [result for result in column.results if method in (None, result.method)]:
                entrants = {result.entrant for result in runs}
                values = {key: value for key, value in column.values.items() if key[1] in entrants}
                kept.append(Column(column.condition, runs, values))
        results = [result for column in kept for result in column.results]
        return replace(self, columns=kept, oracles=_oracles(results), caveats=caveats(results))

    def row_label(self, entrant: str) -> str:
        return entrant + (ORACLE_MARK if self.oracles[entrant] else "")

    def notes(self, best: str, tied: str) -> list[str]:
        return table_notes(self.columns, self.measures, self.oracles, best, tied)


def table_notes(
    columns: list[Column], measures: list[Measure], oracles: dict[str, list[str]], best: str, tied: str
) -> list[str]:
    """What a reader needs under the table. `best` and `tied` name the format's marks."""
    values = [value for column in columns for value in column.values.values()]
    results = [result for column in columns for result in column.results]
    notes = [f"{measure.title}: {measure.meaning}." for measure in measures]
    if any(value.best or value.tied for value in values):
        ties_text = f"{tied}: a tie, as the seeds cannot tell it from that (paired t test, Holm, 5%)."
        tested = any(value.seeds >= MIN_SEEDS for value in values)
        notes.append(f"{best}: highest mean. " + (ties_text if tested else "Too few seeds to test for ties."))
    told = group(filter(oracles.get, oracles), lambda entrant: ", ".join(oracles[entrant]))
    notes += [f"{ORACLE_MARK} Oracle ({what}): {', '.join(entrants)}." for what, entrants in told.items()]
    if not all(column.identifiable for column in columns):
        notes.append(f"{UNIDENTIFIABLE_MARK} Unidentifiable: a true class is outvoted, so no method is ranked.")
    if any(value.incomplete and value.seeds for value in values):
        notes.append("(finished/wanted seeds): incomplete, and not ranked.")
    if any(result.status == "failed" for result in results):
        notes.append("Some runs failed; bench status says why.")
    if any(result.status == "outdated" for result in results):
        notes.append("Outdated runs, made with other data, code or defaults than the newest here, are left out.")
    if any(result.tuned for result in results):
        notes.append("tuned: in each column, the variant with the best mean accuracy on noisy validation rows.")
    renamed = {c.condition.noise: c.canonical.kind for c in columns if c.canonical.noise != c.condition.noise}
    notes += [f"Here {asked} equals {canonical}: they share their runs." for asked, canonical in renamed.items()]
    return notes


def build_tables(results: Sequence[Result], measures: Sequence[Measure]) -> list[Table]:
    """A measure that no run of a table has is left out of it."""
    tables = []
    for (dataset, setup), runs in group(results, lambda result: result.setting[:2]).items():
        scored = {name for outcome in outcomes(runs) for name in outcome.scores}
        shown = [measure for measure in measures if measure.name in scored] or list(measures[:1])
        columns = [build_column(condition, distinct(cell), shown) for condition, cell in _by_condition(runs).items()]
        tables.append(Table(dataset, setup, shown, _oracles(runs), columns, usual_seeds(columns), caveats(runs)))
    return tables


def usual_seeds(columns: Sequence[Column]) -> int:
    counts = Counter(value.wanted for column in columns for value in column.values.values() if value.seeds)
    return max(counts, key=counts.__getitem__, default=0)


def _oracles(results: list[Result]) -> dict[str, list[str]]:
    return {entrant: oracle(row) for entrant, row in group(results, lambda result: result.entrant).items()}


def _by_condition(results: list[Result]) -> dict[Condition, list[Result]]:
    cells = group(results, lambda result: result.asked)
    return {condition: cells[condition] for condition in in_order(cells)}


def build_column(
    condition: Condition, results: list[Result], measures: Sequence[Measure], *, ranked: bool = True
) -> Column:
    """The values of runs that compete with each other."""
    common = set(expected(results, lambda result: result.seed))
    rows = group(results, lambda result: result.entrant)
    values: dict[tuple[Measure, str], Value] = {}
    for measure in measures:
        scores = {entrant: by_seed(runs, measure) for entrant, runs in rows.items()}
        # A method that finished and has no such score (no suspicion, say) is blank, not incomplete.
        column = {
            entrant: _value(scores[entrant], runs, common)
            for entrant, runs in rows.items()
            if scores[entrant] or not outcomes(runs)
        }
        if ranked and results[0].identifiable:
            column |= _leaders(column, scores)
        values |= {(measure, entrant): value for entrant, value in column.items()}
    return Column(condition, results, values)


def _value(scores: dict[int, float], runs: list[Result], common_seeds: set[int]) -> Value:
    numbers = np.array(list(scores.values()))
    wanted = len(common_seeds | {run.seed for run in runs})
    statuses = {run.status for run in runs}
    lack = next((status for status in ("failed", "outdated") if status in statuses), "missing")
    estimate = over_seeds(numbers) if scores else None
    return Value(
        mean=estimate.mean if estimate else None,
        margin=estimate.margin if estimate else None,
        sd=round(float(numbers.std(ddof=1)), DIGITS) if len(scores) > 1 else None,
        seeds=len(scores),
        wanted=wanted,
        lack=lack if len(scores) < wanted else "",
    )


def _leaders(column: dict[str, Value], scores: dict[str, dict[int, float]]) -> dict[str, Value]:
    """The complete values with the highest mean, and those tied with it."""
    means = {name: value.mean for name, value in column.items() if value.mean is not None and not value.incomplete}
    if len(means) < 2:
        return {}
    leader = max(means, key=means.__getitem__)
    marked = {name: replace(column[name], best=True) for name, mean in means.items() if mean == means[leader]}
    gaps = {
        name: [scores[leader][seed] - score for seed, score in scores[name].items() if seed in scores[leader]]
        for name in means
        if name not in marked
    }
    shortfalls = {name: over_seeds(np.array(gap)) for name, gap in gaps.items() if gap}
    tied = zip(shortfalls, ties(list(shortfalls.values())), strict=True)
    return marked | {name: replace(column[name], tied=True) for name, is_tied in tied if is_tied}
