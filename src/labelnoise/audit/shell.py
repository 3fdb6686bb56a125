"""Names in the commands that an audit suggests."""

import re
import shlex
from pathlib import Path

_SPECIAL_IN_DOUBLE_QUOTES = re.compile(r'[$`"!]|\\\\|\\$')


def quoted(name: str | Path) -> str:
    """Double quotation marks work in Windows' shells too, but would let a POSIX shell run a header such as `$(id)`."""
    word = str(name)
    if shlex.quote(word) == word or _SPECIAL_IN_DOUBLE_QUOTES.search(word):
        return shlex.quote(word)
    return f'"{word}"'
