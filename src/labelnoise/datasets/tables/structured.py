"""JSON, JSON Lines, xlsx and Parquet, with every value turned into text."""

import datetime
import io
import json
import math
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

from labelnoise.datasets.tables.layout import Line, named_header
from labelnoise.datasets.tables.limits import check_size
from labelnoise.errors import UserError

_SPACE = re.compile(r"\s*")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


def _as_text(value: object) -> str:
    match value:
        case str():
            return _HALF_CHARACTER.sub("\ufffd", value)  # JSON can hold an emoji that was cut in two.
        case None:
            return ""
        case float():
            return "" if math.isnan(value) else repr(value).removesuffix(".0")
        case bytes():
            return value.decode()
        case bool() | list() | dict():
            return _as_text(json.dumps(value, ensure_ascii=False, default=str))
        case datetime.datetime():
            return value.isoformat(sep=" ").removesuffix(" 00:00:00")
        case _:
            return str(value)


def _record_lines(records: list[dict[str, Any]]) -> list[Line]:
    flat = [dict(_flattened(record)) for record in records]
    names = list(dict.fromkeys(name for record in flat for name in record))
    rows: list[Sequence[object]] = [names, *([record.get(name) for name in names] for record in flat)]
    return [Line(number, [_as_text(value) for value in row]) for number, row in enumerate(rows)]


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def read_json(text: str) -> list[Line]:
    values = list(_json_values(text))
    records = _records_within(values[0]) if len(values) == 1 else values
    check_size(rows=len(records))
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise UserError(f'record {number} is not an object. Write each like {{"text": "...", "label": "..."}}.')
    return _record_lines(records)


def _json_values(text: str) -> Iterator[Any]:
    """One value for a JSON file, one a line for JSON Lines."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeated_keys)
    end = 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        try:
            value, end = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            raise UserError(f"line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}.") from error
        except (RecursionError, ValueError) as error:
            raise UserError("its JSON is nested too deeply, or holds a number too long, to be a table.") from error
        yield value


def _without_repeated_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    record = dict(pairs)
    if len(record) < len(pairs):
        for key, value in pairs:
            if record[key] != value:
                raise UserError(f"an object gives the key {key!r} two values. Keep one of them.")
    return record


def _records_within(document: object) -> list[Any]:
    """A list of records, an object that wraps one, an object of equally long columns, or a single record."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    tables = [key for key, value in lists.items() if isinstance(value[0], dict)]
    if len(tables) > 1:
        raise UserError(f"it holds several lists of records ({', '.join(tables)}). Save each in a file of its own.")
    if tables:
        return lists[tables[0]]
    if len(lists) == len(document) and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    if len(lists) + sum(isinstance(value, dict) for value in document.values()) == len(document) > 0:
        raise UserError('its JSON is not a list of records. With pandas, save it with orient="records".')
    return [document]


def read_parquet(raw: bytes) -> list[Line]:
    import pyarrow
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(raw))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_size(size=sum(group.total_byte_size for group in groups), rows=file.metadata.num_rows)
        return _record_lines(file.read().to_pylist())
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise UserError(f"it is not a readable Parquet table ({error}). Export it again.") from error


def read_workbook(raw: bytes, expected: Sequence[str], notes: list[str]) -> list[Line]:
    """The one visible sheet that holds data, or else the one with the expected columns."""
    try:
        sheets = _visible_sheets(raw)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise UserError(
            "it is a zip archive, but not a readable xlsx workbook. Unpack it, or save it again as xlsx or CSV."
        ) from error
    if len(sheets) < 2:
        return next(iter(sheets.values()), [])
    fitting = [name for name, lines in sheets.items() if named_header(lines, expected) is not None]
    if len(fitting) != 1:
        raise UserError(f"it has data on several sheets ({', '.join(sheets)}). Save the one you mean as its own file.")
    notes.append(f"read the sheet {fitting[0]!r}, the only one with the right columns.")
    return sheets[fitting[0]]


def _visible_sheets(raw: bytes) -> dict[str, list[Line]]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        check_size(size=sum(member.file_size for member in archive.infolist()))
    sheets = {}
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # About styles, which do not matter here.
        for sheet in openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
            rows = []
            for row in sheet.values if sheet.sheet_state == "visible" else ():
                rows.append([unescape(_as_text(value)) for value in row])
                check_size(rows=len(rows) - 1)
            if any(map(any, rows)):
                width = max(map(len, rows))
                padded = (row + [""] * (width - len(row)) for row in rows)
                sheets[sheet.title] = [Line(number, row) for number, row in enumerate(padded, 1) if any(row)]
    return sheets
