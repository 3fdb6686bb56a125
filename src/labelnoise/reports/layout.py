"""How a table that is too wide for a terminal or a page is cut into several."""

from collections.abc import Callable, Sequence

from labelnoise.reports.results import group
from labelnoise.reports.tables import Column


def kinds(columns: Sequence[Column]) -> dict[str, list[Column]]:
    """The columns under each kind of noise."""
    return group(columns, lambda column: column.condition.kind)


def fold(columns: Sequence[Column], width: Callable[[list[Column]], float], room: float) -> list[list[Column]]:
    """Runs of columns that fit the room. A kind of noise stays together if it can, and a column is never cut."""
    parts: list[list[Column]] = [[]]
    for kind in kinds(columns).values():
        for piece in [kind] if width(kind) <= room else [[column] for column in kind]:
            if parts[-1] and width(parts[-1] + piece) > room:
                parts.append([])
            parts[-1] += piece
    return parts
