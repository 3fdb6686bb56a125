"""Names in the commands that an audit suggests."""

import shlex
from pathlib import Path


def quoted(name: str | Path) -> str:
    """In double quotation marks if it needs any, since those work in every usual shell, Windows' included."""
    word = str(name)
    return word if shlex.quote(word) == word else f'"{word}"'
