"""Two methods, setting by setting: where one wins, ties and loses."""

from collections.abc import Sequence
from dataclasses import dataclass

from labelnoise.errors import UserError, unknown_name
from labelnoise.grouping import group
from labelnoise.reports.measures import Measure
from labelnoise.reports.ranking import Averager, Scores, by_slot
from labelnoise.reports.results import Result, caveats, default_measure, in_order, oracle
from labelnoise.reports.statistics import ALPHA, Estimate, holm


@dataclass(frozen=True)
class Contrast:
    """The first method minus the second, on the seeds that both have."""

    dataset: str
    noise: str
    first: float
    second: float
    difference: Estimate
    p_value: float | None
    """After Holm's correction."""
    detectable: float | None

    @property
    def verdict(self) -> str:
        if self.p_value is None:
            return "untested"
        if self.p_value >= ALPHA:
            return "tie"
        return "win" if self.difference.mean > 0 else "loss"


@dataclass(frozen=True)
class Comparison:
    setup: str
    first: str
    second: str
    measure: Measure
    cells: list[Contrast]
    overall: list[Contrast]
    """One for synthetic noise and one for real noise, where they have several cells."""
    notes: list[str]


def compare_methods(results: Sequence[Result], first: str, second: str, measure: Measure | None) -> list[Comparison]:
    """One comparison for each backbone on which the two have runs in common."""
    entrants = {result.entrant for result in results}
    first, second = _entrant(first, results), _entrant(second, results)
    if first == second:
        raise UserError(f"Both names mean '{first}'. Name two of: {', '.join(sorted(entrants))}.")
    comparisons = []
    pair = [result for result in results if result.entrant in (first, second)]
    for setup, runs in group(pair, lambda result: result.setting.setup).items():
        comparison = _compare(setup, runs, first, second, measure or default_measure(runs))
        if comparison.cells:
            comparisons.append(comparison)
    if not comparisons:
        scored = f" and a {measure.title} score" if measure else ""
        raise UserError(
            f"'{first}' and '{second}' share no finished, identifiable run with the same dataset, backbone, noise, "
            f"rate, seed{scored}. Train both with one `bench run`, or see `bench report`."
        )
    return comparisons


def _entrant(name: str, results: Sequence[Result]) -> str:
    """A row's label, or a method that has only one row."""
    entrants = {result.entrant: result.method for result in results}
    matches = [name] if name in entrants else [entrant for entrant, method in entrants.items() if method == name]
    if not matches:
        raise unknown_name("method", name, entrants)
    if len(matches) > 1:
        raise UserError(f"'{name}' has several variants. Name one, in quotes: {', '.join(map(repr, matches))}.")
    return matches[0]


def _compare(setup: str, results: list[Result], first: str, second: str, measure: Measure) -> Comparison:
    usable = [result for result in results if result.identifiable]
    ours, theirs = (by_slot((run for run in usable if run.entrant == name), measure) for name in (first, second))
    order = in_order([setting.condition for setting, _ in ours])
    paired = sorted(ours.keys() & theirs.keys(), key=lambda s: (s[0].dataset, order.index(s[0].condition), s[1]))
    cells = {
        (setting.dataset, str(setting.condition)): Averager(slots)
        for setting, slots in group(paired, lambda slot: slot[0]).items()
    }
    family = {result.setting: result.family for result in usable}
    overall = {
        ("all", name): Averager(slots)
        for name, slots in group(paired, lambda slot: family[slot[0]]).items()
        if len({setting for setting, _ in slots}) > 1
    }

    notes = []
    for name, runs in group(results, lambda result: result.entrant).items():
        if told := oracle(runs):
            notes.append(f"{name} had an oracle: {', '.join(told)}.")
        if lacking := len({run.run_id for run in runs if not run.outcome}):
            notes.append(f"{name} is incomplete. Failed, missing or outdated runs: {lacking}.")
    if unpaired := len(ours.keys() ^ theirs.keys()):
        notes.append(f"Runs left out because the other method lacks them: {unpaired}.")
    if unidentifiable := len({result.setting for result in results if not result.identifiable}):
        notes.append(f"Unidentifiable cells left out: {unidentifiable}.")
    for dataset, runs in group(usable, lambda result: result.setting.dataset).items():
        if warnings := caveats(runs):
            notes.append(f"Caveats for {dataset}: {'; '.join(warnings)}.")
    return Comparison(
        setup, first, second, measure, _contrasts(cells, ours, theirs), _contrasts(overall, ours, theirs), notes
    )


def _contrasts(parts: dict[tuple[str, str], Averager], ours: Scores, theirs: Scores) -> list[Contrast]:
    differences = [over.difference(ours, theirs) for over in parts.values()]
    adjusted = holm([difference.p_value for difference in differences])
    # A difference that stands alone has to pass Holm's strictest step.
    level = ALPHA / max(1, sum(p is not None for p in adjusted))
    return [
        Contrast(*name, over.mean(ours).mean, over.mean(theirs).mean, difference, p, difference.detectable(level))
        for (name, over), difference, p in zip(parts.items(), differences, adjusted, strict=True)
    ]
