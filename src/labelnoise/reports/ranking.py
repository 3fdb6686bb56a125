"""A board: the methods of one backbone, ranked by one measure over many settings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from labelnoise.grouping import group
from labelnoise.reports.measures import Measure
from labelnoise.reports.results import Result, Setting, caveats, distinct, expected, machines, oracle, outcomes
from labelnoise.reports.statistics import Average, Codes, Estimate, Floats, ties

Slot = tuple[Setting, int]
"""A setting and a seed: the place of one run for each method."""
Scores = dict[Slot, float]


@dataclass(frozen=True)
class Entry:
    entrant: str
    method: str
    oracle: list[str]
    rank: int | None
    tied: bool
    """Whether the seeds cannot tell it from the first."""
    score: Estimate | None
    gain: Estimate | None
    """Over cross-entropy with the same recipe, paired by seed."""
    seconds: float | None
    runs: int
    shared_rank: tuple[int, int] | None
    """For an entry with no rank: its place on the runs that it has, and how many entrants have all of those."""
    only_on: list[str]
    """The datasets of an entry that is complete on these, and has no run on the others. Else empty."""


@dataclass(frozen=True)
class Board:
    measure: Measure
    entries: list[Entry]
    """Ranked entries, best first, then the others."""
    runs: int
    """How many runs make an entry complete."""
    settings: list[Setting]
    seeds: list[int]
    """The distinct numbers of seeds that the settings have."""
    only_shared: bool
    """No entry is complete, so ranks come from the runs that all have."""
    unidentifiable: int
    thin: int
    """Runs left out because fewer than half of the methods were asked for their setting and seed."""
    caveats: list[str]
    machines: list[str]


class Averager:
    """Averages any entrant's scores over one list of slots."""

    def __init__(self, slots: Iterable[Slot]) -> None:
        self.slots = list(slots)
        datasets = _codes(setting.dataset for setting, _ in self.slots)
        cells = _codes(setting for setting, _ in self.slots)
        self.average = Average(datasets, cells, _codes(seed for _, seed in self.slots))

    def covers(self, scores: Scores) -> bool:
        return all(slot in scores for slot in self.slots)

    def values(self, scores: Scores) -> Floats:
        return np.array([scores[slot] for slot in self.slots])

    def mean(self, scores: Scores) -> Estimate:
        return self.average(self.values(scores))

    def difference(self, scores: Scores, others: Scores) -> Estimate:
        return self.average(self.values(scores) - self.values(others))


def _codes(keys: Iterable[object]) -> Codes:
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(key, len(seen)) for key in keys])


def slot_of(result: Result) -> Slot:
    return result.setting, result.seed


def by_slot(results: Iterable[Result], measure: Measure) -> Scores:
    return {slot_of(result): score for result in results if (score := result.score(measure)) is not None}


def build_board(results: Sequence[Result], measure: Measure) -> Board | None:
    """None if no identifiable run has this measure."""
    rows = group(distinct(result for result in results if result.identifiable), lambda result: result.entrant)
    scores = {entrant: by_slot(runs, measure) for entrant, runs in rows.items()}
    rows = {entrant: runs for entrant, runs in rows.items() if scores[entrant] or not outcomes(runs)}
    usable = [result for runs in rows.values() for result in runs]
    scored = set().union(*scores.values())
    if not scored:
        return None
    wanted = [slot for slot in expected(usable, slot_of) if slot in scored] or sorted(scored)
    own = {entrant: [slot for slot in wanted if slot in scores[entrant]] for entrant in rows}

    slots = wanted
    if all(len(had) < len(wanted) for had in own.values()):
        slots = [slot for slot in wanted if all(slot in scores[entrant] for entrant in rows if own[entrant])] or wanted
    common = Averager(slots)
    means = {entrant: common.mean(scores[entrant]).mean for entrant in rows if common.covers(scores[entrant])}
    ranks = {entrant: _place(mean, means.values()) for entrant, mean in means.items()}
    leaders = [entrant for entrant in ranks if ranks[entrant] == 1]
    chasers = [entrant for entrant in ranks if ranks[entrant] > 1]
    shortfalls = [common.difference(scores[leaders[0]], scores[entrant]) for entrant in chasers]
    tied = dict(zip(chasers, ties(shortfalls), strict=True))

    entries = []
    for entrant, runs in rows.items():
        over = common if entrant in ranks else Averager(own[entrant]) if own[entrant] else None
        entries.append(_entry(runs, over, scores, ranks.get(entrant), tied.get(entrant, False), own[entrant], wanted))
    entries.sort(key=lambda entry: (entry.rank is None, entry.rank or 0, -entry.runs, entry.shared_rank or ()))

    seeds = group(slots, lambda slot: slot[0])
    counted = set(wanted)
    return Board(
        measure=measure,
        entries=entries,
        runs=len(wanted),
        settings=list(seeds),
        seeds=sorted({len(cell) for cell in seeds.values()}),
        only_shared=len(slots) < len(wanted),
        unidentifiable=len({result.setting for result in results if not result.identifiable}),
        thin=len({run.run_id for run in usable if run.score(measure) is not None and slot_of(run) not in counted}),
        caveats=[
            f"{dataset}: {'; '.join(warnings)}"
            for dataset, runs in group(usable, lambda result: result.setting.dataset).items()
            if (warnings := caveats(runs))
        ],
        machines=machines(usable),
    )


def _place(mean: float, means: Iterable[float]) -> int:
    return 1 + sum(other > mean for other in means)


def _only_on(finished: list[Slot], wanted: list[Slot]) -> list[str]:
    datasets = dict.fromkeys(setting.dataset for setting, _ in finished)
    there = sum(setting.dataset in datasets for setting, _ in wanted)
    return list(datasets) if len(finished) == there < len(wanted) else []


def _entry(
    runs: list[Result],
    over: Averager | None,
    scores: dict[str, Scores],
    rank: int | None,
    tied: bool,
    finished: list[Slot],
    wanted: list[Slot],
) -> Entry:
    first = runs[0]
    score = gain = seconds = shared_rank = None
    if over:
        score = over.mean(scores[first.entrant])
        baseline = scores.get(first.baseline, {})
        if first.baseline != first.entrant and over.covers(baseline):
            gain = over.difference(scores[first.entrant], baseline)
        cost = {slot_of(run): run.outcome.seconds for run in runs if run.outcome}
        seconds = fmean(cost[slot] for slot in over.slots)
        if rank is None:
            rivals = [over.mean(other).mean for other in scores.values() if over.covers(other)]
            shared_rank = _place(score.mean, rivals), len(rivals)
    return Entry(
        entrant=first.entrant,
        method=first.method,
        oracle=oracle(runs),
        rank=rank,
        tied=tied,
        score=score,
        gain=gain,
        seconds=seconds,
        runs=len(finished),
        shared_rank=shared_rank,
        only_on=_only_on(finished, wanted),
    )
