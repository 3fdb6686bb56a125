"""Tables and comparisons for a terminal or a pipe. Every mark is a character, so nothing hangs on colour."""

from collections import Counter
from collections.abc import Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.table import Table as Grid
from rich.text import Text

from labelnoise.reports.comparison import Comparison, Contrast
from labelnoise.reports.escaping import one_line
from labelnoise.reports.layout import fold
from labelnoise.reports.statistics import MIN_SEEDS
from labelnoise.reports.tables import Column, Table, Value

GAP = 2
_RULE_UNDER_HEAD = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")
_VERDICT_STYLES = {"win": "bold green", "loss": "bold red", "tie": "", "untested": "dim"}


def show_tables(tables: Sequence[Table], console: Console) -> None:
    for number, table in enumerate(tables):
        if number:
            console.print()
        _show_table(table, console)


def _show_table(table: Table, console: Console) -> None:
    labels = [Text("")]
    for measure in table.measures:
        labels += [Text(measure.title, "bold"), *(literal(f"  {table.row_label(row)}") for row in table.oracles)]
    room = console.width - _widest(labels)
    cells = {column.condition: _cells(table, column, " ± ") for column in table.columns}

    def width(columns: list[Column]) -> int:
        return sum(GAP + _widest(cells[column.condition]) for column in columns)

    if width(table.columns) > room:
        cells = {column.condition: _cells(table, column, "±") for column in table.columns}
    console.print(literal(table.title, "bold"))
    console.print(literal(table.caption))
    for part in fold(table.columns, width, room):
        _print_columns([labels, *(cells[column.condition] for column in part)], console)
    console.print()
    for note in table.notes("*", "~"):
        console.print(literal(note, "dim"))


def _cells(table: Table, column: Column, plus_minus: str) -> list[Text]:
    """A column from its heading down."""
    cells = [Text(_stacked(column.condition.kind) + "\n" + (column.level or " "))]
    for measure in table.measures:
        values = [column.values.get((measure, row)) for row in table.oracles]
        cells += [Text(""), *(_value(value, table.seeds, plus_minus) for value in values)]
    return cells


def _stacked(noise: str, indent: str = "") -> str:
    """One term of a mixture a line, to keep its column narrow."""
    return indent + one_line(noise).replace("+", f"\n{indent}+")


def _value(value: Value | None, usual_seeds: int, plus_minus: str) -> Text:
    if value is None:
        return Text("-", "dim")
    mark, style = ("*", "bold") if value.best else ("~", "") if value.tied else ("", "")
    number = f"{value.text} {value.count(usual_seeds)}".strip().replace(" ± ", plus_minus)
    return Text(number + mark, "dim" if value.incomplete else style)


def show_comparisons(comparisons: Sequence[Comparison], console: Console) -> None:
    for comparison in comparisons:
        first, second, measure = comparison.first, comparison.second, comparison.measure
        console.print(literal(f"A = {first} against B = {second}, on {comparison.setup}", "bold"))
        console.print(literal(f"{measure.title}: {measure.meaning}, in %."))
        rows = [[Text(name) for name in ("cell", "seeds", "A", "B", "A - B", "p", "verdict", "detects")]]
        for dataset in dict.fromkeys(contrast.dataset for contrast in comparison.cells):
            rows.append([literal(dataset, "bold"), *[Text("")] * 7])
            rows += [_contrast(contrast) for contrast in comparison.cells if contrast.dataset == dataset]
        if comparison.overall:
            rows += [[Text("average", "bold"), *[Text("")] * 7], *map(_contrast, comparison.overall)]
        _print_columns([list(column) for column in zip(*rows, strict=True)], console, "right")
        console.print()
        console.print(literal(_tally(comparison), "bold"))
        for note in comparison.notes:
            console.print(literal(note))
        console.print()
    console.print(
        Text(
            "A - B: paired by seed, ± the 95% interval of that row alone. It leaves out the sampling of the test set. "
            "p: paired t test, with Holm's correction over the cells. A tie means that the seeds show no difference; "
            "detects: the smallest true difference that they would show four times in five. "
            f"Fewer than {MIN_SEEDS} seeds are not tested.",
            "dim",
        )
    )


def _contrast(contrast: Contrast) -> list[Text]:
    difference, p = contrast.difference, contrast.p_value
    margin = "" if difference.margin is None else f" ± {difference.margin * 100:4.1f}"
    return [
        Text(_stacked(contrast.noise, indent="  ")),
        Text(str(difference.seeds)),
        Text(f"{contrast.first * 100:.1f}"),
        Text(f"{contrast.second * 100:.1f}"),
        Text(f"{difference.mean * 100:+z.1f}{margin}"),
        Text("-" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"),
        Text(contrast.verdict, _VERDICT_STYLES[contrast.verdict]),
        Text("-" if contrast.detectable is None else f"{contrast.detectable * 100:.1f}"),
    ]


def _tally(comparison: Comparison) -> str:
    counts = Counter(contrast.verdict for contrast in comparison.cells)
    untested = f"; {counts['untested']} untested" if counts["untested"] else ""
    return f"Cells: {comparison.first} wins {counts['win']}, ties {counts['tie']} and loses {counts['loss']}{untested}."


def _print_columns(columns: list[list[Text]], console: Console, justify: JustifyMethod = "left") -> None:
    """Each column starts with its heading. What is wider than the console overflows it, and is never cut."""
    widths = [_widest(column) for column in columns]
    grid = Grid(box=_RULE_UNDER_HEAD, show_edge=False, padding=(0, 0, 0, GAP - 1), pad_edge=False)
    grid.width = sum(widths) + GAP * (len(widths) - 1)
    for number, column in enumerate(columns):
        grid.add_column(column[0], no_wrap=True, justify=justify if number else "left", vertical="bottom")
    for row in zip(*(column[1:] for column in columns), strict=True):
        grid.add_row(*row)
    console.print()
    console.print(grid, crop=False)


def literal(text: str, style: str = "") -> Text:
    """Shown as it is: neither Rich's markup nor a control code in a name has any effect."""
    return Text(one_line(text), style)


def _widest(cells: list[Text]) -> int:
    return max(cell_len(line) for cell in cells for line in cell.plain.split("\n"))
