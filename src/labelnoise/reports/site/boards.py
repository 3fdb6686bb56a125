"""The boards behind the overview's filters. Every choice is worked out here, so the browser computes nothing."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from labelnoise.grouping import group
from labelnoise.reports.measures import ACCURACY, LAST, SELECTED, Measure
from labelnoise.reports.ranking import Board, build_board
from labelnoise.reports.results import Result, default_measure, in_order

ANY = ""


class Choice(NamedTuple):
    """The state of the three filters that change what is averaged."""

    dataset: str = ANY
    noise: str = ANY
    rate: str = ANY


@dataclass(frozen=True)
class Section:
    """One backbone under one family of noise."""

    backbone: str
    setup: str
    family: str
    boards: list[tuple[Board, str]]
    """Each with the positions of the switch at which it shows."""


def switch_positions(results: Sequence[Result], measures: Sequence[Measure] = ACCURACY) -> dict[Measure, str]:
    """Which measure shows at which position of the switch. Without validation, Last stands in for Selected."""
    positions = {measure: measure.name for measure in measures}
    if SELECTED in positions and default_measure(results) is LAST:
        del positions[SELECTED]
        positions[LAST] = f"{SELECTED.name} {LAST.name}"
    return positions


def sections(results: Sequence[Result], measures: Sequence[Measure] = ACCURACY) -> list[Section]:
    """The backbone with the most runs first, and within a backbone, synthetic noise before real noise."""
    found = []
    setups = group(results, lambda result: (result.backbone, result.setting.setup))
    for (backbone, setup), shared in sorted(setups.items(), key=lambda part: -len(part[1])):
        families = group(shared, lambda result: result.family)
        for family, runs in sorted(families.items(), key=lambda part: part[0] == "real"):
            boards = [(build_board(runs, measure), at) for measure, at in switch_positions(runs, measures).items()]
            if ranked := [(board, at) for board, at in boards if board]:
                found.append(Section(backbone, setup, family, ranked))
    return found


def _choice(result: Result) -> Choice:
    asked = result.asked
    # Given noise has no rate to ask for, and is not 0%.
    return Choice(result.setting.dataset, asked.kind, ANY if asked.noise == "given" else asked.level or "0%")


def by_choice(results: Sequence[Result]) -> dict[Choice, list[Result]]:
    """The runs that each state of the filters keeps, for the states that keep any."""
    kept: dict[Choice, list[Result]] = {}
    for narrowest, runs in group(results, _choice).items():
        for choice in dict.fromkeys(itertools.product(*((ANY, value) for value in narrowest))):
            kept.setdefault(Choice(*choice), []).extend(runs)
    return kept


def filter_options(results: Sequence[Result]) -> dict[str, list[str]]:
    rates = {_choice(result).rate for result in results} - {ANY}
    return {
        "dataset": list(dict.fromkeys(result.setting.dataset for result in results)),
        "noise": list(dict.fromkeys(condition.kind for condition in in_order([result.asked for result in results]))),
        "rate": sorted(rates, key=lambda rate: float(rate.removesuffix("%"))),
        "backbone": list(dict.fromkeys(result.backbone for result in results)),
    }
