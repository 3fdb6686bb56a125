"""Each page's path from the root of the site. Paths are safe in a URL and on any file system."""

import re

from labelnoise.hashing import fingerprint
from labelnoise.reports.results import Condition

_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def _slug(*parts: object) -> str:
    """A plain name stays as it is. Any other gets a hash, so that `a+b` and `A b` do not share a file."""
    name = " ".join(map(str, parts))
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")
    if plain == name and not _RESERVED_ON_WINDOWS.fullmatch(plain):
        return plain
    return f"{plain}_{fingerprint(parts)[:8]}"


def method_link(method: str) -> str:
    return f"methods/{_slug(method)}.html"


def dataset_link(dataset: str) -> str:
    return f"datasets/{_slug(dataset)}.html"


def cell_link(dataset: str, setup: str, condition: Condition) -> str:
    return f"cells/{_slug(dataset, setup, condition)}.html"
