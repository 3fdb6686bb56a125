"""What the site's charts and matrices show."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from labelnoise.grouping import group
from labelnoise.reports.layout import kinds
from labelnoise.reports.measures import Measure
from labelnoise.reports.ranking import Board
from labelnoise.reports.site.charts import Chart, Point, line_chart, round_steps, scatter_chart
from labelnoise.reports.statistics import Floats, margins
from labelnoise.reports.tables import Column, Table
from labelnoise.store.store import Store

CURVES = {
    "test_acc": "Test accuracy",
    "val_acc": "Accuracy on noisy validation rows",
    "fit_wrong": "Wrong labels memorised",
}
Curves = dict[str, Floats]
"""By run id: one row for each epoch, with its number and then the columns of `CURVES`. NaN is unknown."""

_MOST_CLASSES = 30


def load_curves(store: Store, run_ids: Sequence[str]) -> Curves:
    query = f"""SELECT run_id, epoch, {", ".join(CURVES)} FROM all_curves
        WHERE run_id IN (SELECT value FROM json_each(?)) ORDER BY run_id, epoch"""
    with store.reading() as connection:
        epochs = group(connection.exec_driver_sql(query, (json.dumps(run_ids),)), lambda row: row[0])
    return {run_id: np.array([row[1:] for row in rows], dtype=float) for run_id, rows in epochs.items()}


def rate_charts(table: Table, measure: Measure, entrants: Collection[str]) -> dict[str, Chart]:
    """One for each kind of noise that has a rate, starting from the clean cell. Incomplete values are left out."""
    clean = [column for column in table.columns if column.condition.noise == "none"]
    sweeps = {kind: clean + columns for kind, columns in kinds(table.columns).items() if columns[0].condition.rate}
    series = {
        kind: {entrant: _by_rate(columns, measure, entrant) for entrant in entrants} for kind, columns in sweeps.items()
    }
    points = [point for lines in series.values() for line in lines.values() for point in line]
    charts = {}
    for kind, columns in sweeps.items():
        ticks = {column.condition.rate: column.level.replace("%", "") or "0" for column in columns}
        if chart := line_chart(kind, "noise rate, %", ticks, series[kind], points):
            charts[kind] = chart
    return charts


def _by_rate(columns: list[Column], measure: Measure, entrant: str) -> list[Point]:
    values = {column.condition.rate: column.values.get((measure, entrant)) for column in columns}
    return [
        Point(rate, value.mean, value.margin)
        for rate, value in values.items()
        if value and value.mean is not None and not value.incomplete
    ]


def curve_chart(title: str, column: Column, field: str, curves: Curves, entrants: Collection[str]) -> Chart | None:
    """The mean over seeds of one of `CURVES`, as far as all the seeds go."""
    position = 1 + list(CURVES).index(field)
    finished = (result for result in column.results if result.outcome and result.entrant in entrants)
    series = {}
    for entrant, runs in group(finished, lambda result: result.entrant).items():
        length = min(len(curves[run.run_id]) for run in runs)
        stacked = np.stack([curves[run.run_id][:length] for run in runs])
        known = stacked[:, ~np.isnan(stacked[:, :, position]).any(axis=0)]
        values = known[:, :, position]
        spread = margins(values)
        around = [None] * length if spread is None else spread.tolist()
        series[entrant] = list(map(Point, known[0, :, 0].tolist(), values.mean(axis=0).tolist(), around))
    last = max((line[-1].x for line in series.values() if line), default=1)
    ticks = {step: f"{step:g}" for step in [1, *round_steps(1, last, most=10, least_step=1)] if 1 <= step <= last}
    return line_chart(title, "epoch", ticks, series)


def cost_chart(title: str, board: Board) -> Chart | None:
    points = {
        entry.entrant: Point(entry.seconds, entry.score.mean, entry.score.margin)
        for entry in board.entries
        if entry.rank and entry.score and entry.seconds is not None
    }
    return scatter_chart(title, "seconds a run", points) if points else None


@dataclass(frozen=True)
class Matrix:
    classes: list[str]
    shares: list[list[float]]
    """[true][given], pooled over the seeds. A class with no rows has zeros."""


def transition_matrix(column: Column, classes: Sequence[str]) -> Matrix | None:
    """None where the true labels are unknown, or the classes are too many to draw."""
    by_seed = {run.seed: run.outcome.confusion for run in column.results if run.outcome and run.outcome.confusion}
    counted = [counts for counts in map(json.loads, by_seed.values()) if counts]
    if not counted or len(counted[0]) > _MOST_CLASSES:
        return None
    counts = np.sum(counted, axis=0)
    names = list(classes) if len(classes) == len(counts) else [f"class {number}" for number in range(len(counts))]
    return Matrix(names, (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).tolist())
