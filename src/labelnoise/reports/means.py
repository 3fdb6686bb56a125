"""Each method's mean over seeds under one noise, and which of those means lead."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from labelnoise.grouping import group
from labelnoise.reports.measures import DIGITS, MINUTES, Measure
from labelnoise.reports.results import Condition, Result, asked_of_most, by_label, oracle, outcomes, uses_votes
from labelnoise.reports.statistics import MIN_SEEDS, over_seeds, ties
from labelnoise.reports.table import NO_SCORE, Legend, Mark, Score, Styled
from labelnoise.reports.tuning import TUNED, tuning_notes

ORACLE_MARK = "†"
TUNED_MARK = "§"
UNIDENTIFIABLE_MARK = "‡"

BySeed = dict[int, float]


@dataclass(frozen=True)
class SeedMean:
    """One method's score under one noise."""

    status: str
    """`complete`, or why seeds are absent: `failed`, `outdated` or `missing`."""
    seeds: int = 0
    wanted: int = 0
    """The seeds that were asked of it, or that the other methods have."""
    mean: float | None = None
    sd: float | None = None
    margin: float | None = None
    """Half the width of the 95% interval."""
    mark: Mark = ""

    @property
    def incomplete(self) -> bool:
        return self.seeds < self.wanted


@dataclass(frozen=True)
class NoiseColumn:
    """Runs that are ranked against each other, as they have the same labels."""

    condition: Condition
    results: list[Result]
    means: dict[tuple[Measure, str], SeedMean]
    """By measure and label. A method that finished without such a score has none."""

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
        return text if self.identifiable else text + UNIDENTIFIABLE_MARK


def build_column(
    condition: Condition, results: list[Result], measures: Sequence[Measure], *, ranked: bool = True
) -> NoiseColumn:
    common_seeds = set(asked_of_most(results, lambda result: result.cell.seed))
    rows = by_label(results)
    all_means = {}
    for measure in measures:
        scores, means = {}, {}
        for label, runs in rows.items():
            scores[label] = _scores_by_seed(runs, measure)
            # A method that finished and has no such score (no suspicion, say) is blank, not incomplete.
            if scores[label] or not outcomes(runs):
                means[label] = _seed_mean(scores[label], runs, common_seeds)
        marks = _marks(means, scores) if ranked and results[0].identifiable else {}
        for label, mean in means.items():
            all_means[measure, label] = replace(mean, mark=marks[label]) if label in marks else mean
    return NoiseColumn(condition, results, all_means)


def _scores_by_seed(runs: list[Result], measure: Measure) -> BySeed:
    scores = {}
    for run in runs:
        score = run.score(measure)
        if score is not None:
            scores[run.cell.seed] = score
    return scores


def _seed_mean(scores: BySeed, runs: list[Result], common_seeds: set[int]) -> SeedMean:
    wanted = len(common_seeds.union(run.cell.seed for run in runs))
    if len(scores) == wanted:
        status = "complete"
    elif any(run.status == "failed" for run in runs):
        status = "failed"
    elif any(run.status == "outdated" for run in runs):
        status = "outdated"
    else:
        status = "missing"
    if not scores:
        return SeedMean(status, wanted=wanted)
    numbers = np.array(list(scores.values()))
    estimate = over_seeds(numbers)
    sd = round(float(numbers.std(ddof=1)), DIGITS) if len(scores) > 1 else None
    return SeedMean(status, len(scores), wanted, estimate.mean, sd, estimate.margin)


def _marks(means: dict[str, SeedMean], scores: dict[str, BySeed]) -> dict[str, Mark]:
    """Among the complete rows: those with the highest mean, and those that a paired test cannot tell from it."""
    complete = {}
    for label, seed_mean in means.items():
        if seed_mean.mean is not None and not seed_mean.incomplete:
            complete[label] = seed_mean.mean
    if len(complete) < 2:
        return {}
    leader = max(complete, key=lambda label: complete[label])
    marks: dict[str, Mark] = {}
    shortfalls = {}
    for label, mean in complete.items():
        if mean == complete[leader]:
            marks[label] = "best"
            continue
        gaps = []
        for seed, score in scores[label].items():
            if seed in scores[leader]:
                gaps.append(scores[leader][seed] - score)
        if gaps:
            shortfalls[label] = over_seeds(np.array(gaps))
    for label, is_tied in zip(shortfalls, ties(list(shortfalls.values())), strict=True):
        if is_tied:
            marks[label] = "tied"
    return marks


def usual_seeds(columns: Iterable[NoiseColumn]) -> int:
    """The number of seeds that a caption states, or 0 if no run has finished."""
    counts: Counter[int] = Counter()
    for column in columns:
        counts.update(mean.wanted for mean in column.means.values() if mean.seeds)
    return counts.most_common(1)[0][0] if counts else 0


def describe_spread(seeds: int) -> str:
    return "one seed" if seeds == 1 else f"mean ± standard deviation over {seeds} seeds"


def to_score(value: SeedMean | None, measure: Measure, usual_seeds: int) -> Score:
    """The mean as a table shows it. It names its number of seeds unless that is the caption's."""
    if value is None:
        return NO_SCORE
    if value.mean is None:
        return Score(value.status, incomplete=True)
    scale, digits = 100, 1
    if measure == MINUTES:  # a run takes from a second to a day
        scale = 1
        if value.mean < 0.1:
            digits = 3
        elif value.mean < 10:
            digits = 2
    seeds = ""
    if value.incomplete:
        seeds = f"({value.seeds}/{value.wanted})"
    elif value.seeds != usual_seeds:
        seeds = f"(n={value.seeds})"
    spread = "" if value.sd is None else f"{value.sd * scale:.{digits}f}"
    return Score(f"{value.mean * scale:.{digits}f}", spread, seeds, mark=value.mark, incomplete=value.incomplete)


def row_name(runs: Sequence[Result]) -> Styled:
    """A row's label with its marks. A tuned row is marked only where its display name no longer says so."""
    first = runs[0]
    text = first.label
    if oracle(runs):
        text += ORACLE_MARK
    if first.tuned and not first.label.endswith(TUNED):
        text += TUNED_MARK
    return Styled(text, "bold" if first.highlighted else "")


def _has_test_for_ties(column: NoiseColumn) -> bool:
    """A paired test needs enough seeds of the leader, and of a second row."""
    enough = {key: mean for key, mean in column.means.items() if mean.seeds >= MIN_SEEDS and not mean.incomplete}
    rows = {label for _, label in enough}
    return len(rows) > 1 and any(mean.mark == "best" for mean in enough.values())


def score_notes(
    columns: Sequence[NoiseColumn], measures: Sequence[Measure], oracles: Mapping[str, list[str]]
) -> list[str | Legend]:
    """What a reader needs under a table of these columns. `oracles` says what each row was told."""
    means: list[SeedMean] = []
    results = []
    stored_as = {}
    for column in columns:
        means += column.means.values()
        results += column.results
        canonical = column.results[0].scenario.condition
        if canonical.noise != column.condition.noise:
            stored_as[column.condition.noise] = canonical.kind

    notes: list[str | Legend] = [f"{measure.title}: {measure.meaning}." for measure in measures]
    if any(mean.mark for mean in means):
        if any(_has_test_for_ties(column) for column in columns):
            notes.append(
                Legend("highest mean.", "a tie, as the seeds cannot tell it from that (paired t test, Holm, 5%).")
            )
        else:
            notes.append(Legend("highest mean. Too few seeds to test for ties."))
    for told, labels in group(oracles, lambda label: ", ".join(oracles[label])).items():
        if told:
            notes.append(f"{ORACLE_MARK} Oracle ({told}): {', '.join(labels)}.")
    voting = []
    for label, runs in by_label(results).items():
        if label in oracles and uses_votes(runs):
            voting.append(label)
    if voting:
        notes.append(f"Uses the annotators' votes: {', '.join(voting)}.")
    if not all(column.identifiable for column in columns):
        notes.append(f"{UNIDENTIFIABLE_MARK} Unidentifiable: a true class is outvoted, so no method is ranked.")
    usual = usual_seeds(columns)
    if any(not mean.incomplete and mean.seeds != usual for mean in means):
        notes.append("(n=seeds): not the caption's number of seeds. ± is the standard deviation over them.")
    if any(mean.incomplete and mean.seeds for mean in means):
        notes.append("(finished/wanted seeds): incomplete, and not ranked.")
    if any(result.status == "failed" for result in results):
        notes.append("Some runs failed; bench status says why.")
    if any(result.status == "outdated" for result in results):
        notes.append("Outdated runs, made with other data, code or defaults than the newest here, are left out.")
    if any(result.tuned and not result.label.endswith(TUNED) for result in results):
        notes.append(f"{TUNED_MARK} Tuned.")
    notes += tuning_notes(results)
    for asked, canonical_kind in stored_as.items():
        notes.append(f"Here {asked} equals {canonical_kind}: they share their runs.")
    return notes
