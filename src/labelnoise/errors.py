"""The error that a user can fix, and the wording that such errors share."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Wrong input. The message names the cause and the fix; `bench` prints it and exits with status 2."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a misspelt name, with the nearest known one."""
    choices = sorted(known)
    spellings = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(name.lower(), spellings, n=1)
    hint = f" Did you mean '{spellings[nearest[0]]}'?" if nearest else ""
    return UserError(f"Unknown {kind} '{name}'.{hint} Choose from: {', '.join(choices) or '(there are none)'}.")


def first_line(error: BaseException) -> str:
    """Libraries follow the cause with pages of detail."""
    return str(error).strip().partition("\n")[0]
