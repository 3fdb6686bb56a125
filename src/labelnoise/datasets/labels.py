"""From labels as people type them to classes."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from labelnoise.errors import UserError

log = logging.getLogger(__name__)

# What programs write for a missing value. "None" and "N/A" are left out, as people give classes those names.
_MISSING = frozenset({"", "nan", "null", "<na>", "#n/a", "\\n"})


def label_key(label: str) -> str:
    """Equal for labels that differ only in case, spacing or letter width, or as 1 and 1.0 do."""
    words = unicodedata.normalize("NFKC", label).replace("\u200b", "").casefold().split()
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", " ".join(words))


def is_missing(label: str) -> bool:
    return label_key(label) in _MISSING


def find_classes(labels: Iterable[str]) -> tuple[str, ...]:
    """The classes in natural order, each under its commonest spelling."""
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for label, count in Counter(labels).items():
        if not is_missing(label):
            spellings[label_key(label)][label] = count
    classes = {key: counts.most_common(1)[0][0].strip() for key, counts in spellings.items()}
    if merged := [" = ".join(map(repr, counts)) for counts in spellings.values() if len(counts) > 1]:
        log.warning("Merged labels that differ only in case or spacing: %s.", "; ".join(merged))
    _warn_of_lookalikes(classes.values())
    return tuple(classes[key] for key in sorted(classes, key=_natural_order))


def _warn_of_lookalikes(classes: Iterable[str]) -> None:
    """These are not merged, as "B" and "B-" may well be two classes."""
    by_letters = defaultdict(list)
    for name in classes:
        kept = (character for character in label_key(name) if unicodedata.category(character)[0] not in "PZ")
        by_letters["".join(kept)].append(name)
    for letters, names in by_letters.items():
        if len(names) > 1 and not letters.isdigit():
            log.warning(
                "%s differ only in punctuation, and were kept as separate classes.", " and ".join(map(repr, names))
            )


def _natural_order(key: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", key)]


def check_is_label_column(labels: Sequence[str], column: str) -> None:
    """Refuses a column of ids or texts."""
    keys = [label_key(label) for label in labels if not is_missing(label)]
    distinct = len(set(keys))
    if distinct > 2 and (distinct == len(keys) or distinct > max(20, len(keys) / 2)):
        raise UserError(
            f"The column '{column}' has {distinct:,} different values in {len(keys):,} rows, like an id or a text. "
            "Name the column that holds the classes."
        )
