"""Results as CSV, one fact a column. Scores and rates are fractions, as in the database."""

from collections.abc import Sequence

from labelnoise.grouping import group
from labelnoise.printing import as_csv
from labelnoise.reports.measures import MEASURES
from labelnoise.reports.results import Result, caveats, command, distinct, oracle
from labelnoise.reports.tables import Table

_CELL = ("dataset", "backbone", "method", "variant", "noise", "rate")


def cells_csv(tables: Sequence[Table]) -> str:
    """One row for each value of the tables."""
    header = [*_CELL, "tuned", "measure", "mean", "sd", "seeds", "seeds_wanted", "status", "mark"]
    header += ["identifiable", "oracle", "caveats"]
    rows = []
    for table in tables:
        for column in table.columns:
            by_entrant = group(column.results, lambda result: result.entrant)
            for (measure, entrant), value in column.values.items():
                runs = by_entrant[entrant]
                first = runs[0]
                row = [table.dataset, first.backbone, first.method, first.variant, *column.condition, int(first.tuned)]
                row += [measure.name, value.mean, value.sd, value.seeds, value.wanted, value.status, value.mark]
                rows.append([*row, int(column.identifiable), "; ".join(oracle(runs)), "; ".join(caveats(runs))])
    return as_csv(header, rows)


def runs_csv(results: Sequence[Result]) -> str:
    """One row for each finished run."""
    header = ["run_id", *_CELL, "seed", *(measure.column for measure in MEASURES.values())]
    header += ["actual_rate", "identifiable", "oracle", "caveats", "model", "seconds", "device", "command"]
    rows = [
        [run.run_id, run.setting.dataset, run.backbone, run.method, run.variant, *run.setting.condition, run.seed]
        + [run.score(measure) for measure in MEASURES.values()]
        + [outcome.actual_rate, int(run.identifiable), "; ".join(outcome.oracle), "; ".join(outcome.caveats)]
        + [outcome.model, outcome.seconds, outcome.device, command([run])]
        for run in distinct(results)
        if (outcome := run.outcome) and not run.tuned
    ]
    return as_csv(header, rows)
