"""How the `bench data` commands print, and keep from overwriting a user's files."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from rich.cells import cell_len
from typer import Option

from labelnoise.errors import UserError

Force = Annotated[bool, Option("--force", help="Replace output files that exist.")]

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def check_free(paths: Iterable[Path], force: bool) -> None:
    """Called before the slow work, so that none of it is lost to a wrong path."""
    for path in paths:
        if not path.parent.is_dir():
            raise UserError(f"The folder {path.parent} does not exist. Create it, or choose another --out.")
        if path.is_dir():
            raise UserError(f"{path} is a folder. Choose another --out.")
        if path.exists() and not force:
            raise UserError(f"{path} exists. Choose another --out, or add --force to replace it.")


def print_line(line: str) -> None:
    """Class names come from users' files, and must not steer the terminal."""
    print(_CONTROL.sub(" ", line))


def print_columns(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Names on the left and numbers on the right. Unlike Rich's tables, it never cuts a number to fit."""
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    for name, *values in (header, *rows):
        padded = (" " * (width - cell_len(value)) + value for value, width in zip(values, widths[1:], strict=True))
        print_line("  ".join([name + " " * (widths[0] - cell_len(name)), *padded]).rstrip())
