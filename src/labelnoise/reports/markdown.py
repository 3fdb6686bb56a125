"""Tables as GitHub-flavoured Markdown."""

from collections.abc import Iterable, Sequence

from labelnoise.reports.escaping import markdown as escape
from labelnoise.reports.tables import Table, Value


def to_markdown(tables: Sequence[Table]) -> str:
    return "\n".join(map(_table, tables))


def section(title: str, caption: str, body: Iterable[str], notes: Iterable[str]) -> str:
    lines = [f"### {escape(title)}", "", escape(caption), "", *body, *(f"- {escape(note)}" for note in notes), ""]
    return "\n".join(lines)


def pipe_table(corner: Sequence[str], headings: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Its lines, and a blank one. `corner` heads the rows' labels. The rows are Markdown already."""
    header = [escape(text) for text in (*corner, *headings)]
    alignment = [":--"] * len(corner) + ["--:"] * len(headings)
    return [*(f"| {' | '.join(cells)} |" for cells in (header, alignment, *rows)), ""]


def marked(number: str, best: bool, tied: bool) -> str:
    return f"**{number}**" if best else f"*{number}*" if tied else number


def _table(table: Table) -> str:
    headings = [f"{column.condition.kind} {column.level}".strip() for column in table.columns]
    rows = []
    for measure in table.measures:
        for entrant in table.oracles:
            values = [_value(column.values.get((measure, entrant)), table.seeds) for column in table.columns]
            rows.append([measure.title, escape(table.row_label(entrant)), *values])
    body = pipe_table(["Measure", "Method"], headings, rows)
    return section(table.title, table.caption, body, table.notes("Bold", "Italic"))


def _value(value: Value | None, usual_seeds: int) -> str:
    if value is None:
        return "-"
    return f"{marked(value.text, value.best, value.tied)} {value.count(usual_seeds)}".strip()
