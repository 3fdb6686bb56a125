"""A paper's table as GitHub-flavoured Markdown, which has one header line and no merged cells."""

from collections.abc import Iterator, Sequence

from labelnoise.reports.escaping import markdown as escape
from labelnoise.reports.markdown import marked, pipe_table, section
from labelnoise.reports.papers.page import Block, Box, Page


def to_markdown(pages: Sequence[Page]) -> str:
    return "\n".join(
        section(page.title, page.caption, _body(page), page.notes.text("Bold", "Italic")) for page in pages
    )


def _body(page: Page) -> Iterator[str]:
    for block in page.blocks:
        if block.title:
            yield from [f"#### {escape(block.title)}", ""]
        yield from pipe_table(block.corner, [" ".join(heading).strip() for heading in block.headings], _rows(block))


def _rows(block: Block) -> Iterator[list[str]]:
    for strip, labels in zip(block.strips, block.shown_labels(), strict=True):
        cells = (text for span, box in block.cells(strip) for text in [_text(box), *[""] * (span.length - 1)])
        yield [*map(escape, labels), *cells]


def _text(box: Box) -> str:
    number = box.text + (f" ± {box.spread}" if box.spread else "")
    after = box.seeds or (box.footnotes and escape(f"[{box.footnotes}]"))
    return f"{marked(number, box.best, box.tied)} {after}".strip()
