"""What the database holds that could fill a paper's table."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from labelnoise.reports.loading import Scope, load_results
from labelnoise.reports.papers.layout import MINUTES, PURITY, PaperTable
from labelnoise.reports.results import RECIPE_KEYS, Result, changes
from labelnoise.store.store import Store

_ANY_RUN = "SELECT 1 FROM results UNION ALL SELECT 1 FROM grid_results WHERE status = 'failed' LIMIT 1"
_ASKED = "SELECT run_id FROM grid_results WHERE grid = ?"
# Beside max(), SQLite takes the other columns from the row that has the maximum.
_PURITIES = """SELECT run_id, kept_purity, max(epoch) FROM all_curves
    WHERE method IN (SELECT value FROM json_each(?)) GROUP BY run_id"""
_PROCESSORS = """SELECT run_id, json_extract(environment, '$.processor'), json_extract(environment, '$.threads')
    FROM all_results WHERE device = 'cpu'"""


@dataclass(frozen=True)
class Stored:
    results: list[Result] = field(default_factory=list)
    """Finished, failed and planned runs, whatever grid they came from."""
    asked: frozenset[str] = frozenset()
    """The ids of those that `bench run --paper` planned for this very table."""
    two_classes: frozenset[str] = frozenset()
    defaults: Mapping[tuple[str, str, str], object] = field(default_factory=dict)
    """A variant lists only what was changed, so the rest is read from finished runs of the same backbone."""

    def setting(self, result: Result, key: str, fallback: object = None) -> object:
        """The value that a run has, or was planned with, for a parameter or a key of the recipe."""
        if text := changed(result.variant).get(key):
            return parsed(text)
        return self.defaults.get(_subject(result, key), fallback)


def changed(variant: str) -> dict[str, str]:
    return {key: text for key, _, text in (change.partition("=") for change in changes(variant))}


def parsed(text: str) -> object:
    with suppress(ValueError):
        return json.loads(text)
    return text


def load_stored(store: Store, table: PaperTable, grid: str | None = None) -> Stored:
    """With `grid`, only that grid's runs."""
    with store.reading() as connection:
        any_run = connection.exec_driver_sql(_ANY_RUN).first()
        asked = frozenset(connection.exec_driver_sql(_ASKED, (table.name,)).scalars())
        methods = json.dumps([row.method for row in table.rows if row.purity])
        purities = {row[0]: row[1] for row in connection.exec_driver_sql(_PURITIES, (methods,))}
        timed = connection.exec_driver_sql(_PROCESSORS).all() if MINUTES in table.measures else []
        machines = {run_id: f"{name or 'cpu'}, threads: {threads or 'unknown'}" for run_id, name, threads in timed}
    results = load_results(store, Scope(grid)) if any_run or grid else []
    if not grid:
        # Only a plan knows that a cell with three seeds was meant to have five.
        plans = [name for name in store.grids() if name in (table.name, table.grid)]
        results += [run for name in plans for run in load_results(store, Scope(name)) if run.status == "missing"]
    once = {_cell(result): result for result in reversed(results) if not result.tuned}
    results = [_completed(run, purities.get(run.run_id), machines.get(run.run_id)) for run in reversed(once.values())]
    classes = {each.name: each.details.get("classes") for each in store.subjects() if each.kind == "dataset"}
    two_classes = frozenset(name for name, names in classes.items() if isinstance(names, list) and len(names) == 2)
    return Stored(results, asked, two_classes, _defaults(results))


def _cell(result: Result) -> tuple[object, ...]:
    dataset, _, condition = result.setting
    return dataset, result.backbone, result.method, result.variant, condition, result.seed


def _completed(result: Result, purity: float | None, machine: str | None) -> Result:
    """With the two measures that only the papers' tables have."""
    if not (outcome := result.outcome):
        return result
    more = {MINUTES.name: outcome.seconds / 60} | ({} if purity is None else {PURITY.name: purity})
    return replace(result, outcome=replace(outcome, scores=outcome.scores | more, device=machine or outcome.device))


def _defaults(results: list[Result]) -> dict[tuple[str, str, str], object]:
    defaults = {}
    for result in {(run.backbone, run.method, run.variant): run for run in results if run.outcome}.values():
        assert result.outcome
        params, own = json.loads(result.outcome.params), changed(result.variant)
        for key, value in (params.get("method", {}) | params.get("recipe", {})).items():
            if key not in own:
                defaults[_subject(result, key)] = value
    return defaults


def _subject(result: Result, key: str) -> tuple[str, str, str]:
    return result.backbone, "" if key in RECIPE_KEYS else result.method, key
