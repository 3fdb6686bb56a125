"""One dataset on one backbone, as the pages show it."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import JsonValue

from labelnoise.grouping import group
from labelnoise.reports.layout import kinds
from labelnoise.reports.measures import Measure
from labelnoise.reports.results import Result, outcomes
from labelnoise.reports.site import plots
from labelnoise.reports.site.boards import sections, switch_positions
from labelnoise.reports.site.charts import Chart
from labelnoise.reports.tables import Column, Table


@dataclass(frozen=True)
class Panel:
    table: Table
    curves: plots.Curves
    classes: Sequence[str]

    @cached_property
    def results(self) -> list[Result]:
        return [result for column in self.table.columns for result in column.results]

    @cached_property
    def positions(self) -> dict[Measure, str]:
        return switch_positions(self.results)

    def entrants(self, method: str) -> list[str]:
        """A method's rows, after the baselines that they are measured against."""
        own = [result for result in self.results if result.method == method]
        names = dict.fromkeys([*(result.baseline for result in own), *(result.entrant for result in own)])
        return [name for name in names if name in self.table.oracles]

    def rate_charts(self, measure: Measure, entrants: Sequence[str] = (), kind: str = "") -> list[Chart]:
        charts = plots.rate_charts(self.table, measure, entrants or self.table.oracles)
        return [chart for name, chart in charts.items() if kind in ("", name)]

    @cached_property
    def cost_charts(self) -> dict[Measure, list[Chart]]:
        charts: dict[Measure, list[Chart]] = {measure: [] for measure in self.positions}
        for section in sections(self.results):
            for board, _ in section.boards:
                if board.measure in charts and (chart := plots.cost_chart(f"{section.family} noise", board)):
                    charts[board.measure].append(chart)
        return charts

    def learning_curves(self, entrants: Sequence[str] = ()) -> list[Chart]:
        """Test accuracy under each kind of noise, at its highest rate that is identifiable."""
        hardest = [
            max(kind, key=lambda c: (c.identifiable, c.condition.rate)) for kind in kinds(self.table.columns).values()
        ]
        shown = entrants or self.table.oracles
        charts = (
            plots.curve_chart(str(column.condition), column, "test_acc", self.curves, shown) for column in hardest
        )
        return list(filter(None, charts))

    def all_curves(self, column: Column) -> list[Chart]:
        shown = self.table.oracles
        charts = (plots.curve_chart(title, column, field, self.curves, shown) for field, title in plots.CURVES.items())
        return list(filter(None, charts))

    def matrix(self, column: Column) -> plots.Matrix | None:
        return plots.transition_matrix(column, self.classes)

    def rows(self, column: Column) -> dict[str, list[Result]]:
        return group(column.results, lambda run: run.entrant)


def parameters(results: Iterable[Result], *parts: str) -> dict[str, list[str]]:
    """The values that each parameter took in these runs, within the named parts of `params`."""
    values: dict[str, dict[str, None]] = {}
    for params in map(json.loads, dict.fromkeys(outcome.params for outcome in outcomes(results))):
        for part in parts:
            for name, value in params.get(part, {}).items():
                values.setdefault(name, {})[_spell(value)] = None
    return {name: list(seen) for name, seen in values.items()}


def _spell(value: JsonValue) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value)
