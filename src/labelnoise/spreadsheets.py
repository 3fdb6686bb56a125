"""Keeps a spreadsheet from running a CSV cell as a formula."""

import re

# Apostrophes already in front count too, which makes the guard reversible. A negative number needs none.
_FORMULA = re.compile(r"'* *(?!-[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?\Z)[=+\-@\t\r\n]")


def guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
