"""A table's cells as the text that a model sees, in training and in prediction alike."""

from collections.abc import Iterable

import pandas as pd


def joined_text(*cells: str) -> str:
    """Padding and the kinds of space and line end depend on how a file was saved, so they must not change the data."""
    text = " ".join(filter(None, (cell.replace("\0", "").strip() for cell in cells)))
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def joined_texts(table: pd.DataFrame, columns: Iterable[str]) -> list[str]:
    return list(map(joined_text, *(table[column].tolist() for column in columns)))
