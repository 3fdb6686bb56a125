"""From the database's views to `Result`s: which runs a report covers, and which of them may be compared."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection

from labelnoise.errors import UserError, unknown_name
from labelnoise.grouping import group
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
    label,
    recipe_changes,
)
from labelnoise.reports.tuning import with_tuned_rows
from labelnoise.store.store import Store


class ViewRow(NamedTuple):
    """What reports read of `grid_results`. From `finished_at` on, all is None until the run is done.

    A field of SQLAlchemy's rows takes many times as long to read, which shows at 100,000 runs.
    """

    run_id: str
    dataset: str
    backbone: str
    method: str
    variant: str
    noise: str
    rate: float
    seed: int
    canonical_noise: str
    canonical_rate: float
    status: Status
    finished_at: str
    selected_acc: float | None
    last_acc: float
    best_acc: float
    selected_f1: float | None
    last_f1: float
    best_f1: float
    detection_ap: float | None
    detection_auroc: float | None
    actual_rate: float | None
    confusion: str | None
    identifiable: bool
    oracle: str
    caveats: str
    config_id: str
    data_hash: str
    labels_hash: str
    method_version: str
    model: str
    params: str
    seconds: float
    device: str
    processor: str | None


_DERIVED = {"processor": "json_extract(environment, '$.processor')"}
_COLUMNS = ", ".join(_DERIVED.get(name, name) for name in ViewRow._fields)
_WANTED = "(:run_ids IS NULL OR run_id IN (SELECT value FROM json_each(:run_ids)))"
_CURRENT = f"""SELECT {_COLUMNS}
    FROM (SELECT *, noise AS canonical_noise, rate AS canonical_rate, 'done' AS status FROM results) WHERE {_WANTED}
    ORDER BY dataset, backbone, method != '{BASELINE}', method, variant,
        instr(noise, '+') > 0, noise != 'symmetric', noise, rate, seed"""
_ASKED = f"SELECT {_COLUMNS} FROM grid_results WHERE ({{}}) AND {_WANTED} ORDER BY grid, position"
_PEAKS = "SELECT run_id, max(val_acc) FROM all_curves WHERE run_id IN (SELECT value FROM json_each(?)) GROUP BY run_id"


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
        rows = _read(connection, scope)
        if not rows:
            raise UserError(f"{store.path} holds no runs yet. Train some with: bench run --grid demo")
        rows = _one_for_each_seed(_within(rows, scope), scope)
        peaks = _validation_peaks(connection, rows)
    return with_tuned_rows(list(_results(rows, peaks, scope)))


def _read(connection: Connection, scope: Scope) -> list[ViewRow]:
    values = {"grid": scope.grid, "run_ids": None if scope.run_ids is None else json.dumps(list(scope.run_ids))}

    def select(query: str) -> list[ViewRow]:
        return list(map(ViewRow._make, connection.exec_driver_sql(query, values)))

    if scope.grid is not None:
        return select(_ASKED.format("grid = :grid"))
    # A run is also found by the name of the noise that it was asked for under.
    others = select(_ASKED.format("status = 'failed' OR (is_current AND noise != canonical_noise)"))
    asked_noise = scope.axes.get("noise", ())
    return select(_CURRENT) + [row for row in others if row.status == "failed" or row.noise in asked_noise]


def _validation_peaks(connection: Connection, rows: list[ViewRow]) -> dict[str, float | None]:
    """Only the choice among a method's variants needs the curves, which are most of a database."""
    by_method = group(rows, lambda row: (row.dataset, row.backbone, row.method))
    swept = [row.run_id for runs in by_method.values() if len({run.variant for run in runs}) > 1 for row in runs]
    return {row[0]: row[1] for row in connection.exec_driver_sql(_PEAKS, (json.dumps(swept),))}


def _within(rows: list[ViewRow], scope: Scope) -> list[ViewRow]:
    """Refuses a value that matches nothing, because a silent gap would pass for a missing result."""
    if "none" in scope.axes.get("noise", ()):  # a grid usually asks for its clean runs as some noise at rate 0
        rows = [row._replace(noise="none") if row.canonical_noise == "none" else row for row in rows]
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


@cache
def _validation(variant: str) -> tuple[str, ...]:
    return tuple(change for change in changes(variant) if changed_key(change) == "validation")


def _outdated(rows: Sequence[ViewRow]) -> set[str]:
    """The runs that disagree with a newer one on something that must be equal before they are averaged or compared."""
    newest: dict[object, object] = {}
    outdated = set()
    parse = cache(json.loads)
    for row in sorted(rows, key=lambda row: (row.finished_at, row.run_id), reverse=True):
        params = parse(row.params)
        cell = (row.dataset, row.backbone, _validation(row.variant), row.canonical_noise, row.canonical_rate)
        recipe = (row.dataset, row.backbone, *recipe_changes(row.variant))
        facts: dict[object, object] = {
            ("data", row.dataset): row.data_hash,
            ("code", row.method): row.method_version,
            ("parameters", row.backbone, row.method, row.variant): params.get("method"),
            # These hold the model's checksum. Its name is no guide: a copy in another folder gives the same runs.
            ("recipe", recipe): (params.get("backbone"), params.get("recipe")),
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
    for (backbone, _), runs in group(rows, lambda row: (row.backbone, _validation(row.variant))).items():
        recipes = {variant: recipe_changes(variant) for variant in {row.variant for row in runs}}
        shared = [change for change in recipes[runs[0].variant] if all(change in each for each in recipes.values())]
        setup = label(backbone, shared)
        own = {variant: [change for change in changes(variant) if change not in shared] for variant in recipes}
        baselines = {variant: label(BASELINE, (c for c in own[variant] if c in recipes[variant])) for variant in own}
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
                entrant=label(row.method, own[row.variant]),
                baseline=baselines[row.variant],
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
        oracle=_phrases(row.oracle),
        caveats=_phrases(row.caveats),
        seconds=row.seconds,
        device=row.device,
        machine=row.processor if row.device == "cpu" and row.processor else row.device,
        model=row.model,
        params=row.params,
        confusion=row.confusion,
    )


@cache
def _phrases(joined: str) -> tuple[str, ...]:
    return tuple(filter(None, joined.split("; ")))
