"""A paper's table as LaTeX floats, to `\\input` in a document that loads booktabs.

Both papers set up to 17 columns across a page. To keep them together, a wide table has each spread under its mean, and
shrinks to the line where graphicx is loaded. Only one that would then be unreadable is split between columns.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from labelnoise.reports.escaping import latex as escape
from labelnoise.reports.latex import braced, join_floats, tabular_row
from labelnoise.reports.layout import fold_groups
from labelnoise.reports.papers.page import Block, Box, Page, Span, Strip

# At \scriptsize in the `article` class: widths in points, and heights in lines of a table.
_LINE_WIDTH, _WIDEST = 345, 560
_LETTER, _DIGIT, _TINY_DIGIT, _PADDING = 4.2, 3.9, 3.3, 5
_PAGE_LINES = 60
_CAPTION_CHARACTERS, _NOTE_CHARACTERS = 44, 80  # that take up the height of one line

_FIT = (
    r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi"
    r"\makebox[\linewidth]{\usebox0}"
)


def to_latex(pages: Sequence[Page]) -> str:
    comment = r"% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a wide table shrinks to the line."
    return join_floats(comment, (text for page in pages for text in _floats(page)))


def _floats(page: Page) -> Iterator[str]:
    """What is too tall for a page goes on in another float, under the same number."""
    caption, notes = f"{page.title}. {page.caption}", " ".join(page.notes.text("Bold", "Underlined"))
    room = max(_PAGE_LINES - 2 - len(caption) / _CAPTION_CHARACTERS, _PAGE_LINES / 2)
    notes_height = 1 + len(notes) / _NOTE_CHARACTERS
    blocks = page.blocks
    if any(_width(block) > _LINE_WIDTH for block in blocks):
        blocks = [part for block in blocks for part in _spreads_below(block).fold(_width, _WIDEST)]
    parts = [part for block in blocks[:-1] for part in _cut(block, room)] + _cut(blocks[-1], room - notes_height)
    pieces = [(_height(part), _tabular(part)) for part in parts]
    ending = [pieces.pop(), (notes_height, rf"\parbox{{\linewidth}}{{\raggedright {escape(notes)}}}")]
    floats = fold_groups([*([piece] for piece in pieces), ending], lambda some: sum(height for height, _ in some), room)
    for number, some in enumerate(floats):
        # Every float repeats the caption, so that no page shows a substitute's numbers without saying so.
        again = rf"\addtocounter{{table}}{{-1}}\caption[]{{(Continued.) {escape(caption)}}}"
        lines = [
            r"\begin{table*}[tp]",
            again if number else rf"\caption[{{{escape(page.title)}}}]{{{escape(caption)}}}",
            r"\smallskip\centering\scriptsize\setlength{\tabcolsep}{2.5pt}",
            "\n\\par\\medskip\n".join(text for _, text in some),
            r"\end{table*}",
            "",
        ]
        yield "\n".join(lines)


def _spreads_below(block: Block) -> Block:
    def split(strip: Strip) -> list[Strip]:
        if not any(box.spread or box.seeds for box in strip.boxes):
            return [strip]
        means = [box._replace(spread="", seeds="") for box in strip.boxes]
        spreads = [Box("", box.spread, box.seeds) for box in strip.boxes]
        return [replace(strip, boxes=means), replace(strip, boxes=spreads)]

    return replace(block, rows=[[part for strip in row for part in split(strip)] for row in block.rows])


def _cut(block: Block, room: float) -> list[Block]:
    rows = fold_groups(([row] for row in block.rows), lambda rows: _height(replace(block, rows=rows)), room)
    return [replace(block, rows=some) for some in rows]


def _height(block: Block) -> float:
    spaced = sum(len(row) > 1 for row in block.rows)
    return 2 + 1.6 * block.depth + bool(block.title) + len(block.strips) + 0.3 * spaced


def _width(block: Block) -> float:
    def of_box(box: Box) -> float:
        small = len(box.spread + box.seeds + box.footnotes) + 2 * bool(box.spread) + bool(box.seeds)
        return _DIGIT * len(box.text) + _TINY_DIGIT * small

    return sum(block.widths(lambda text: _LETTER * len(text), of_box, _PADDING))


def _tabular(block: Block) -> str:
    labels = len(block.corner)
    lines = [rf"\sbox0{{\begin{{tabular}}{{{'l' * labels}{'c' * len(block.headings)}}}", r"\toprule"]
    if block.title:
        lines.append(rf"\multicolumn{{{labels + len(block.headings)}}}{{l}}{{\textbf{{{escape(block.title)}}}}} \\")
    for level in range(block.depth):
        header, lowest = [(span, escape(text)) for span, text in block.header(level)], level == block.depth - 1
        lines.append(_row(block.corner if lowest else [""] * labels, header))
        ends = [(labels + span.start + 1, labels + span.start + span.length) for span, text in header if text]
        lines += [] if lowest else [" ".join(rf"\cmidrule(lr){{{first}-{last}}}" for first, last in ends)]
    names, group = block.shown_labels(), None
    for row in block.rows:
        above, group = group, "" if block.corner[0] else row[0].labels[0]
        lines += [r"\midrule"] if group != above else [r"\addlinespace[2pt]"] if len(row) > 1 else []
        for strip in row:
            lines.append(_row(next(names), ((span, _text(box, strip)) for span, box in block.cells(strip))))
    return "\n".join([*filter(None, lines), r"\bottomrule", r"\end{tabular}}%", _FIT])


def _row(names: Iterable[str], cells: Iterable[tuple[Span, str]]) -> str:
    texts = (text if span.length == 1 else rf"\multicolumn{{{span.length}}}{{c}}{{{text}}}" for span, text in cells)
    return tabular_row([*map(braced, names), *texts])


def _text(box: Box, strip: Strip) -> str:
    command = "textbf" if box.best else "underline" if box.tied else "textit" if strip.published else ""
    text = "--" if box.text == "-" else rf"\{command}{{{box.text}}}" if command else box.text
    if small := " ".join(filter(None, [box.spread and rf"$\pm${box.spread}", box.seeds])):
        text += rf"{{\tiny\,{small}}}"
    return text + (rf"\textsuperscript{{{box.footnotes}}}" if box.footnotes else "")
