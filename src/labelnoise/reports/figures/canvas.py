"""The look that all figures share, and saving them so that the same runs give the same bytes."""

import logging
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation, Transform
from rich.cells import chop_cells

from labelnoise.files import atomic_path
from labelnoise.printing import plain
from labelnoise.reports.figures.sheets import Panel, Sheet

logger = logging.getLogger(__name__)

# The palette of Okabe and Ito. Lines also differ in their dashes, and points in their shapes.
BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
BLACK, GREY, SHADE = "#000000", "#666666", "#E8E8E8"

COLUMN, PAGE = 3.1, 6.3
"""The inches of one column and of the whole text in a two-column paper, so that no figure has to be scaled."""

_LINE = 0.135
_CHARACTERS_PER_INCH = 18.5
_WIDER_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS", "WenQuanYi Zen Hei")

_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a name with two dollar signs is no formula
    "font.size": 7,
    "axes.titlesize": 7.5,
    "xtick.labelsize": 6.5,
    "ytick.labelsize": 6.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "lines.linewidth": 1.1,
    "legend.frameon": False,
    "legend.columnspacing": 1.4,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "labelnoise",
    "savefig.dpi": 200,
}
_NO_DATE: dict[str, dict[str, Any]] = {".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


@contextmanager
def house_style() -> Iterator[None]:
    """Starts from matplotlib's defaults, so that a user's matplotlibrc changes nothing."""
    installed = font_manager.get_font_names()
    fonts = ["DejaVu Sans", *(name for name in _WIDER_FONTS if name in installed), "sans-serif"]
    with matplotlib.style.context(["default", _STYLE | {"font.family": fonts}]):
        yield


def new_figure(
    sheet: Sheet, caption: Sequence[str], height: float, *, stacked: int = 1, across: int = 4, narrow: bool = True
) -> tuple[Figure, list[list[Axes]]]:
    """A captioned figure with `stacked` axes for each panel, which together are `height` inches tall.

    `across` is the most panels in a row. If `narrow`, a single panel takes one column of a paper.
    """
    columns = panels_in_row(sheet, across)
    rows = math.ceil(len(sheet.panels) / columns)
    width = COLUMN if columns == 1 and narrow else PAGE
    lines = wrapped(" ".join(filter(None, caption)), width)
    figure = Figure(figsize=(width, rows * height + len(lines) * _LINE + 0.4), layout="constrained")
    figure.suptitle("\n".join(lines), x=0.05 / width, ha="left", size=6.5, color="#333333", linespacing=1.3)
    grid = figure.add_gridspec(rows * stacked, columns)
    stacks = []
    for number, panel in enumerate(sheet.panels):
        row, column = divmod(number, columns)
        stacks.append([figure.add_subplot(grid[row * stacked + level, column]) for level in range(stacked)])
        stacks[-1][0].set_title("\n".join(wrapped(_title(panel), 0.65 * width / columns)), weight="bold")
    return figure, stacks


def panels_in_row(sheet: Sheet, most: int) -> int:
    """Spread evenly: six panels make two rows of three, not one of four and one of two."""
    return math.ceil(len(sheet.panels) / math.ceil(len(sheet.panels) / most))


def _title(panel: Panel) -> str:
    return f"{panel.condition}{'' if panel.run.identifiable else ', unidentifiable'}"


def wrapped(text: str, inches: float) -> list[str]:
    width = int(inches * _CHARACTERS_PER_INCH)
    return [part for line in textwrap.wrap(plain(text), width) for part in chop_cells(line, width)]


def label_axes(axes: Axes, x: str, y: str) -> None:
    """For shares, which are shown as percentages. Only the first panel of a row names them."""
    spec = axes.get_subplotspec()
    axes.set_xlabel(x)
    axes.set_ylabel(f"{y} (%)" if spec and spec.is_first_col() else "")
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.4g}"))
    axes.grid(axis="y", color="#DDDDDD", linewidth=0.4)
    axes.set_axisbelow(True)


def epoch_axis(axes: Axes, last: float) -> None:
    # The last check often falls just short of the last epoch's end.
    axes.set_xlim(0, math.ceil(last) if math.ceil(last) - last < 0.15 else last)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=last >= 2, steps=[1, 2, 5, 10]))


def point(marker: str, colour: str) -> dict[str, Any]:
    """Keywords for `plot` that mark one point. Shapes differ in size, so that those on one spot all show."""
    return {
        "marker": marker,
        "color": colour,
        "markersize": {"*": 10, "D": 5.5, "s": 5.5}.get(marker, 4.2),
        "markeredgecolor": BLACK,
        "markeredgewidth": 0.4,
        "linestyle": "none",
        "clip_on": False,
        "zorder": 3,
    }


def dot(values: Sequence[float]) -> str:
    """The marker for a curve: a single check would otherwise not show."""
    return "." if len(values) == 1 else ""


def below(axes: Axes) -> Transform:
    """Coordinates that start under the label of the x axis."""
    return axes.transAxes + ScaledTranslation(0, -0.37, axes.figure.dpi_scale_trans)


def shared_legend(figure: Figure) -> None:
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, names = axes.get_legend_handles_labels()
        entries |= dict(zip(names, handles, strict=True))
    columns = 3 if figure.get_figwidth() > COLUMN else 1
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)
    figure.set_figheight(figure.get_figheight() + (math.ceil(len(entries) / columns) - 1) * _LINE)


def save(figure: Figure, files: Sequence[Path]) -> None:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # Laid out once, so that each file is the same whichever other formats are written.
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        for file in files:
            with atomic_path(file) as scratch:
                figure.savefig(scratch, format=file.suffix[1:], metadata=_NO_DATE.get(file.suffix))
    no_glyph = f"no font has all its characters, so only the SVG shows them. Install one of: {', '.join(_WIDER_FONTS)}"
    messages = (
        no_glyph if "missing from" in str(each.message) else str(each.message)
        for each in caught
        if each.category is UserWarning
    )
    for message in dict.fromkeys(messages):
        logger.warning("%s: %s", files[0].stem, message)
