"""From the database's views to `Result`s: which runs a report covers, and which of them may be compared."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Row

from labelnoise.errors import UserError, unknown_name
from labelnoise.reports.measures import MEASURES
from labelnoise.reports.results import (
    BASELINE,
    Condition,
    Outcome,
    Result,
    Setting,
    Status,
    changed_key,
    changes,
    group,
    label,
    recipe_changes,
)
from labelnoise.reports.tuning import with_tuned_rows
from labelnoise.store.store import Store

ViewRow = Row[Any]

_CURRENT = f"""SELECT *, noise AS canonical_noise, rate AS canonical_rate, 'done' AS status FROM results
    ORDER BY dataset, backbone, method != '{BASELINE}', method, variant,
        instr(noise, '+') > 0, noise != 'symmetric', noise, rate, seed"""
_ASKED = "SELECT * FROM grid_results WHERE {} ORDER BY grid, position"
_PEAKS = "SELECT run_id, max(val_acc) AS peak FROM all_curves GROUP BY run_id"


@dataclass(frozen=True)
class Scope:
    """What to report on. With no grid it is every current run, and every failed one."""

    grid: str | None = None
    axes: dict[str, Collection[object]] = field(default_factory=dict)
    """The values to keep, by column."""
    run_ids: frozenset[str] | None = None


def load_results(store: Store, scope: Scope) -> list[Result]:
    if scope.grid is not None and scope.grid not in (grids := store.grids()):
        raise UserError(f"{unknown_name('grid', scope.grid, grids)} A grid is in {store.path} once it has been run.")
    with store.reading() as connection:
        if scope.grid is None:
            rows = list(connection.exec_driver_sql(_CURRENT))
            others = _ASKED.format("status = 'failed' OR (is_current AND noise != canonical_noise)")
            # A run is also found by the name of the noise that it was asked for under.
            rows += [
                row
                for row in connection.exec_driver_sql(others)
                if row.noise in scope.axes.get("noise", ()) or row.status == "failed"
            ]
        else:
            rows = list(connection.exec_driver_sql(_ASKED.format("grid = ?"), (scope.grid,)))
        peaks = {row.run_id: row.peak for row in connection.exec_driver_sql(_PEAKS)}
    rows = [row for row in rows if scope.run_ids is None or row.run_id in scope.run_ids]
    if not rows:
        raise UserError(f"{store.path} holds no runs yet. Train some with: bench run --grid demo")
    return with_tuned_rows(list(_results(_one_for_each_seed(_within(rows, scope), scope), peaks, scope)))


def _within(rows: list[ViewRow], scope: Scope) -> list[ViewRow]:
    """Refuses a value that matches nothing, because a silent gap would pass for a missing result."""
    for axis, wanted in scope.axes.items():
        known = {getattr(row, axis) for row in rows}
        for value in wanted:
            if value not in known:
                raise UserError(f"No run to report on. {unknown_name(axis, str(value), map(str, known))}")
    kept = [row for row in rows if all(getattr(row, axis) in wanted for axis, wanted in scope.axes.items())]
    if not kept:
        raise UserError(f"No run matches all of --{', --'.join(scope.axes)} at once. Leave one out.")
    return kept


def _shown_as(row: ViewRow, scope: Scope) -> Condition:
    """The name that was asked for, except that noise with no rate is shown once."""
    if row.canonical_rate and (scope.grid is not None or "noise" in scope.axes):
        return Condition(row.noise, row.rate)
    return Condition(row.canonical_noise, row.canonical_rate)


def _one_for_each_seed(rows: list[ViewRow], scope: Scope) -> list[ViewRow]:
    repeats = group(rows, lambda r: (r.dataset, r.backbone, r.method, r.variant, _shown_as(r, scope), r.seed))
    return [max(same, key=lambda row: row.finished_at or "") for same in repeats.values()]


def _validation(row: ViewRow) -> tuple[str, ...]:
    return tuple(change for change in changes(row.variant) if changed_key(change) == "validation")


def _outdated(rows: Sequence[ViewRow]) -> set[str]:
    """The runs that disagree with a newer one on something that must be equal before they are averaged or compared."""
    newest: dict[object, object] = {}
    outdated = set()
    for row in sorted(rows, key=lambda row: (row.finished_at, row.run_id), reverse=True):
        params = json.loads(row.params)
        cell = (row.dataset, row.backbone, _validation(row), row.canonical_noise, row.canonical_rate)
        recipe = (row.dataset, row.backbone, *recipe_changes(row.variant))
        facts: dict[object, object] = {
            ("data", row.dataset): row.data_hash,
            ("code", row.method): row.method_version,
            ("parameters", row.backbone, row.method, row.variant): params.get("method"),
            ("recipe", recipe): (row.model, params.get("backbone"), params.get("recipe")),
            ("labels", cell, row.seed): row.labels_hash,
            ("experiment", cell, row.method, row.variant): row.config_id,
        }
        if any(newest.get(subject, fact) != fact for subject, fact in facts.items()):
            outdated.add(row.run_id)
        else:
            newest |= facts
    return outdated


def _results(rows: list[ViewRow], peaks: dict[str, float | None], scope: Scope) -> Iterator[Result]:
    finished = [row for row in rows if row.status == "done"]
    outdated = _outdated(finished)
    # One seed with an outvoted class spoils the cell's mean, whichever method ran it.
    unidentifiable = {
        (row.dataset, row.canonical_noise, row.canonical_rate)
        for row in finished
        if not row.identifiable and row.run_id not in outdated
    }
    # Another validation share means other training rows, so such runs get tables and boards of their own.
    for (backbone, _), runs in group(rows, lambda row: (row.backbone, _validation(row))).items():
        recipes = [recipe_changes(variant) for variant in {row.variant for row in runs}]
        shared = [change for change in recipes[0] if all(change in recipe for recipe in recipes)]
        setup = label(backbone, shared)
        for row in runs:
            status: Status = "outdated" if row.run_id in outdated else row.status
            yield Result(
                run_id=row.run_id,
                setting=Setting(row.dataset, setup, Condition(row.canonical_noise, row.canonical_rate)),
                asked=_shown_as(row, scope),
                backbone=backbone,
                method=row.method,
                variant=row.variant,
                seed=row.seed,
                entrant=label(row.method, (change for change in changes(row.variant) if change not in shared)),
                baseline=label(BASELINE, (change for change in recipe_changes(row.variant) if change not in shared)),
                identifiable=(row.dataset, row.canonical_noise, row.canonical_rate) not in unidentifiable,
                status=status,
                outcome=_outcome(row, peaks.get(row.run_id)) if status == "done" else None,
            )


def _outcome(row: ViewRow, peak: float | None) -> Outcome:
    scores = {name: getattr(row, measure.column) for name, measure in MEASURES.items()}
    return Outcome(
        scores={name: score for name, score in scores.items() if score is not None},
        val_acc=peak,
        actual_rate=row.actual_rate,
        oracle=tuple(filter(None, row.oracle.split("; "))),
        caveats=tuple(filter(None, row.caveats.split("; "))),
        seconds=row.seconds,
        device=row.device,
        model=row.model,
        method_version=row.method_version,
        params=row.params,
        confusion=row.confusion,
    )
