"""The one reader of users' tables, and CSV that survives a spreadsheet."""

from labelnoise.datasets.tables.columns import find_column
from labelnoise.datasets.tables.read import read_table
from labelnoise.datasets.tables.spreadsheet_csv import write_csv

__all__ = ["find_column", "read_table", "write_csv"]
