"""How a table that is too wide for a terminal or a page is cut into several."""

from collections.abc import Callable, Iterable, Sequence

from labelnoise.grouping import Item, group
from labelnoise.reports.tables import Column


def kinds(columns: Sequence[Column]) -> dict[str, list[Column]]:
    """The columns under each kind of noise."""
    return group(columns, lambda column: column.condition.kind)


def fold(columns: Sequence[Column], width: Callable[[list[Column]], float], room: float) -> list[list[Column]]:
    """Runs of columns that fit the room. A kind of noise stays together if it can, and a column is never cut."""
    return fold_groups(kinds(columns).values(), width, room)


def fold_groups(groups: Iterable[list[Item]], width: Callable[[list[Item]], float], room: float) -> list[list[Item]]:
    """Runs of items that fit the room, with each group kept together if it can be."""
    parts: list[list[Item]] = [[]]
    for items in groups:
        for piece in [items] if width(items) <= room else [[item] for item in items]:
            if parts[-1] and width(parts[-1] + piece) > room:
                parts.append([])
            parts[-1] += piece
    return parts
