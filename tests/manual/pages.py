"""The manual's pages, and the examples in them."""

import re
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return [dedent(block) for block in re.findall(rf"```{language}\n(.*?) *```", text(page), re.DOTALL)]
