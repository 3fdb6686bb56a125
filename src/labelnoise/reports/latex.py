"""Tables as LaTeX floats, to `\\input` in a document that loads booktabs."""

from collections.abc import Iterable, Iterator, Sequence

from labelnoise.reports.escaping import latex as escape
from labelnoise.reports.layout import fold, kinds
from labelnoise.reports.measures import Measure
from labelnoise.reports.tables import Column, Table, Value

# What fits the `article` class at \footnotesize, in average characters and in rows.
_LINE_WIDTH = 86
_PAGE_ROWS = 36
_FLOATS_IN_A_ROW = 12


def to_latex(tables: Sequence[Table]) -> str:
    return join_floats(r"% Needs \usepackage{booktabs}.", (text for table in tables for text in _floats(table)))


def join_floats(comment: str, floats: Iterable[str]) -> str:
    lines = [comment]
    for number, text in enumerate(floats):
        if number and number % _FLOATS_IN_A_ROW == 0:
            lines.append(r"\clearpage % LaTeX can hold only so many floats.")
        lines.append(text)
    return "\n".join(lines)


def tabular_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def braced(label: str) -> str:
    """A row's label. The braces keep a leading [ or * from becoming an argument of the line break before it."""
    return "{" + escape(label) + "}" if label else ""


def _floats(table: Table) -> Iterator[str]:
    def width(columns: list[Column]) -> int:
        return sum(
            max(len(kind), sum(map(characters, under))) + 2 * len(under) for kind, under in kinds(columns).items()
        )

    def characters(column: Column) -> int:
        return max((len(value.text + value.count(table.seeds)) for value in column.values.values()), default=0)

    tall = len(table.measures) * (len(table.oracles) + 1) > _PAGE_ROWS
    parts = fold(table.columns, width, _LINE_WIDTH - max(map(len, table.oracles)) - 3)
    for measures in [[measure] for measure in table.measures] if tall else [table.measures]:
        for columns in parts:
            yield _float(table.part(measures, columns))


def _float(table: Table) -> str:
    spans, rules, start = [], [], 2
    for kind, under in kinds(table.columns).items():
        spans.append(rf"\multicolumn{{{len(under)}}}{{c}}{{{escape(kind)}}}")
        rules.append(rf"\cmidrule(lr){{{start}-{start + len(under) - 1}}}")
        start += len(under)
    notes = " ".join(table.notes("Bold", "Underlined"))
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{escape(table.title)}. {escape(table.caption)}}}",
        r"\smallskip\footnotesize\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.15}",
        rf"\begin{{tabular}}{{l{'c' * len(table.columns)}}}",
        r"\toprule",
        tabular_row(["", *spans]),
        " ".join(rules),
        tabular_row(["Method", *(escape(column.level) for column in table.columns)]),
        *(line for measure in table.measures for line in _block(table, measure)),
        r"\bottomrule",
        r"\end{tabular}",
        rf"\par\smallskip\parbox{{\linewidth}}{{\scriptsize {escape(notes)}}}",
        r"\end{table}",
        "",
    ]
    return "\n".join(lines)


def _block(table: Table, measure: Measure) -> Iterator[str]:
    yield r"\midrule"
    yield tabular_row([rf"\multicolumn{{{len(table.columns) + 1}}}{{l}}{{\emph{{{measure.title}}}}}"])
    for entrant in table.oracles:
        values = [_value(column.values.get((measure, entrant)), table.seeds) for column in table.columns]
        yield tabular_row([braced(table.row_label(entrant)), *values])


def _value(value: Value | None, usual_seeds: int) -> str:
    if value is None:
        return "--"
    text = escape(value.text).replace(" ", r"\,")
    marked = rf"\textbf{{{text}}}" if value.best else rf"\underline{{{text}}}" if value.tied else text
    return f"{marked} {value.count(usual_seeds)}".strip()
