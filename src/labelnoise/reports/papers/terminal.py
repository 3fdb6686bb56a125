"""A paper's table for a terminal or a pipe. Every mark is a character, so nothing hangs on colour."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.text import Text

from labelnoise.reports.papers.page import Block, Box, Page, Span
from labelnoise.reports.terminal import GAP, literal


def show_pages(pages: Sequence[Page], console: Console) -> None:
    for number, page in enumerate(pages):
        if number:
            console.print()
        console.print(literal(page.title, "bold"))
        console.print(literal(page.caption))
        for block in page.blocks:
            for part in block.fold(lambda part: sum(_widths(part)) - GAP, console.width):
                console.print()
                for line in _lines(part):
                    line.rstrip()
                    console.print(line, soft_wrap=True)  # what is still too wide overflows, and is never cut
        console.print()
        for note in page.notes.text("*", "~"):
            console.print(literal(note, "dim"))


def _lines(block: Block) -> Iterable[Text]:
    widths, labels = _widths(block), len(block.corner)

    def line(names: Sequence[str], cells: Iterable[tuple[Span, Text]], style: str = "") -> Text:
        spans = [(Span(at - labels, 1), literal(name)) for at, name in enumerate(names)]
        pieces = []
        for (start, length), text in [*spans, *cells]:
            pieces += [text, Text(" " * (sum(widths[labels + start : labels + start + length]) - text.cell_len))]
        return Text(style=style).join(pieces)

    if block.title:
        yield literal(block.title, "bold")
    for level in range(block.depth):
        names = block.corner if level == block.depth - 1 else [""] * labels
        yield line(names, ((span, literal(text)) for span, text in block.header(level)), "bold")
    yield Text("─" * (sum(widths) - GAP))
    for strip, names in zip(block.strips, block.shown_labels(), strict=True):
        yield line(names, ((span, _text(box)) for span, box in block.cells(strip)), "dim" if strip.published else "")


def _widths(block: Block) -> list[int]:
    return list(map(int, block.widths(lambda text: literal(text).cell_len, lambda box: _text(box).cell_len, GAP)))


def _text(box: Box) -> Text:
    number = box.text + (f"±{box.spread}" if box.spread else "") + ("*" if box.best else "~" if box.tied else "")
    after = box.seeds or (box.footnotes and f"[{box.footnotes}]")
    return Text(f"{number} {after}".strip(), "bold" if box.best else "")
