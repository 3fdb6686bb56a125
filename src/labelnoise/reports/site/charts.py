"""The geometry of the site's charts. They are inline SVG, so that they follow the theme and cost a millisecond each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from labelnoise.reports.ranking import Entry

WIDTH, HEIGHT = 360, 250
LEFT, RIGHT, TOP, BOTTOM = 34, 350, 10, 212
_INSET = 10
_LETTER_WIDTH, _LINE_HEIGHT = 5.6, 10


class Point(NamedTuple):
    x: float
    y: float
    """A fraction, drawn in %."""
    margin: float | None


class Tick(NamedTuple):
    position: float
    text: str


class Label(NamedTuple):
    x: float
    y: float
    anchor: str
    crowded: bool
    """It would cover something, so it shows only when its method is picked."""


@dataclass(frozen=True)
class Trace:
    entrant: str
    line: str
    band: str
    label: Label | None = None


@dataclass(frozen=True)
class Chart:
    title: str
    x_title: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    traces: list[Trace]


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low) if self.high > self.low else 0.5
        return round(self.start + min(max(share, 0), 1) * (self.end - self.start), 1)


def round_steps(low: float, high: float, most: int, least_step: float) -> list[float]:
    """Round numbers that enclose the range in about `most` steps."""
    wanted = max((high - low) / most, least_step)
    power = 10 ** math.floor(math.log10(wanted))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= wanted * (1 - 1e-9))
    return [round(n * step, 9) for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]


def _y_axis(points: Sequence[Point]) -> tuple[_Scale, list[Tick]]:
    low = max(0, min(point.y - (point.margin or 0) for point in points))
    high = min(1, max(point.y + (point.margin or 0) for point in points))
    steps = round_steps(low, high, most=6, least_step=0.01)
    scale = _Scale(steps[0], steps[-1], BOTTOM, TOP)
    return scale, [Tick(scale(step), f"{step * 100:.0f}") for step in steps]


def _trace(entrant: str, points: Sequence[Point], x: _Scale, y: _Scale, label: Label | None = None) -> Trace:
    spread = [(x(point.x), point.y, point.margin) for point in points if point.margin is not None]
    band = [f"{at},{y(mean + margin)}" for at, mean, margin in spread]
    band += [f"{at},{y(mean - margin)}" for at, mean, margin in reversed(spread)]
    # A path of one point has no direction, and browsers then draw no marker.
    line = [f"{x(point.x)},{y(point.y)}" for point in points] * (2 if len(points) == 1 else 1)
    return Trace(entrant, " ".join(line), " ".join(band), label)


def line_chart(
    title: str, x_title: str, ticks: dict[float, str], series: dict[str, list[Point]], shared: Sequence[Point] = ()
) -> Chart | None:
    """`shared` has the points of the charts beside this one, so that all get the same vertical scale."""
    points = [point for line in series.values() for point in line]
    if not points:
        return None
    across = [*ticks, *(point.x for point in points)]
    x = _Scale(min(across), max(across), LEFT + _INSET, RIGHT - _INSET)
    y, y_ticks = _y_axis([*points, *shared])
    traces = [_trace(entrant, line, x, y) for entrant, line in series.items() if line]
    return Chart(title, x_title, [Tick(x(value), text) for value, text in ticks.items()], y_ticks, traces)


def scatter_chart(title: str, x_title: str, series: dict[str, Point]) -> Chart:
    """One labelled point for each entrant, on a logarithmic horizontal axis."""
    logs = {entrant: point._replace(x=math.log10(max(point.x, 1e-3))) for entrant, point in series.items()}
    low, high = min(point.x for point in logs.values()) - 0.3, max(point.x for point in logs.values()) + 0.3
    x = _Scale(low, high, LEFT, RIGHT)
    y, y_ticks = _y_axis(list(logs.values()))
    factors = (1, 2, 5) if high - low < 2.5 else (1,)
    rounds = [factor * 10.0**power for power in range(math.floor(low), math.ceil(high)) for factor in factors]
    ticks = [Tick(x(math.log10(value)), f"{value:g}") for value in rounds if low <= math.log10(value) <= high]
    labels = _labels({entrant: (x(point.x), y(point.y)) for entrant, point in logs.items()})
    traces = [_trace(entrant, [point], x, y, labels[entrant]) for entrant, point in logs.items()]
    return Chart(title, x_title, ticks, y_ticks, traces)


def _labels(places: dict[str, tuple[float, float]]) -> dict[str, Label]:
    """Each name goes to the right of its point if that is free, else to the left."""
    taken = [(x - 4, x + 4, y) for x, y in places.values()]
    labels = {}
    for entrant, (x, y) in places.items():
        width = len(entrant) * _LETTER_WIDTH
        sides = {"start": (x + 7, x + 7 + width), "end": (x - 7 - width, x - 7)}
        inside = [side for side, (left, right) in sides.items() if left >= LEFT and right <= WIDTH] or ["start"]
        free = [
            side
            for side in inside
            if not any(a < sides[side][1] and b > sides[side][0] and abs(row - y) < _LINE_HEIGHT for a, b, row in taken)
        ]
        side = (free or inside)[0]
        if free:
            taken.append((*sides[side], y))
        labels[entrant] = Label(round(x + (7 if side == "start" else -7), 1), y, side, crowded=not free)
    return labels


def spans(entries: Sequence[Entry]) -> dict[str, tuple[float, ...]]:
    """Where each ranked entry's interval starts, has its mean and ends, in % of a bar that holds them all."""
    scores = {entry.entrant: entry.score for entry in entries if entry.rank and entry.score}
    marks = {name: [score.mean + side * (score.margin or 0) for side in (-1, 0, 1)] for name, score in scores.items()}
    ends = [value for values in marks.values() for value in values]
    scale = _Scale(min(ends, default=0), max(ends, default=0), 0, 100)
    return {name: tuple(map(scale, values)) for name, values in marks.items()}
