"""A paper's table as GitHub-flavoured Markdown, which has one header line and no merged cells."""

from collections.abc import Iterable, Iterator, Sequence

from labelnoise.reports.escaping import markdown as escape
from labelnoise.reports.papers.page import Block, Box, Page


def to_markdown(pages: Sequence[Page]) -> str:
    return "\n".join(line for page in pages for line in _page(page))


def _page(page: Page) -> Iterator[str]:
    yield from [f"### {escape(page.title)}", "", escape(page.caption), ""]
    for block in page.blocks:
        yield from [f"#### {escape(block.title)}", ""] if block.title else []
        yield from [*_table(block), ""]
    yield from (f"- {escape(note)}" for note in page.notes.text("Bold", "Italic"))
    yield ""


def _table(block: Block) -> Iterator[str]:
    yield _row(map(escape, [*block.corner, *(" ".join(heading).strip() for heading in block.headings)]))
    yield _row([":--"] * len(block.corner) + ["--:"] * len(block.headings))
    for strip, labels in zip(block.strips, block.shown_labels(), strict=True):
        cells = (text for span, box in block.cells(strip) for text in [_text(box), *[""] * (span.length - 1)])
        yield _row([*map(escape, labels), *cells])


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _text(box: Box) -> str:
    mark = "**" if box.best else "*" if box.tied else ""
    number = box.text + (f" ± {box.spread}" if box.spread else "")
    after = box.seeds or (box.footnotes and escape(f"[{box.footnotes}]"))
    return f"{mark}{number}{mark} {after}".strip()
