"""Tables as GitHub-flavoured Markdown."""

from collections.abc import Iterable, Sequence

from labelnoise.reports import escaping
from labelnoise.reports.tables import Table, Value


def to_markdown(tables: Sequence[Table]) -> str:
    return "\n".join(map(_table, tables))


def _table(table: Table) -> str:
    escape = escaping.markdown
    lines = [f"### {escape(table.title)}", "", escape(table.caption), ""]
    headings = [escape(f"{column.condition.kind} {column.level}".strip()) for column in table.columns]
    lines += [_row(["Measure", "Method", *headings]), _row([":--", ":--", *["--:"] * len(headings)])]
    for measure in table.measures:
        for entrant in table.oracles:
            values = [_value(column.values.get((measure, entrant)), table.seeds) for column in table.columns]
            lines.append(_row([measure.title, escape(table.row_label(entrant)), *values]))
    lines += ["", *(f"- {escape(note)}" for note in table.notes("Bold", "Italic")), ""]
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _value(value: Value | None, usual_seeds: int) -> str:
    if value is None:
        return "-"
    mark = "**" if value.best else "*" if value.tied else ""
    return f"{mark}{value.text}{mark} {value.count(usual_seeds)}".strip()
