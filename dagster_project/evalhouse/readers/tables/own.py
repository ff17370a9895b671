"""A team's own table, whose columns are not known beforehand: its cells, and their types."""

import codecs
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import time
from functools import partial
from typing import Any

import pyarrow as pa

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Rejection
from evalhouse.readers.tables.cells import (
    WORD_VALUES,
    Habits,
    is_blank,
    parse_id,
    parse_number,
    parse_text,
    shown,
)
from evalhouse.readers.tables.reading import tables_in
from evalhouse.readers.tables.times import parse_time

_WORD_START = re.compile(r"(?<=[a-z\d])(?=[A-Z])")
_NOT_LETTERS = re.compile(r"[\W_]+")
# They are joined with the warehouse's ids and versions, which are text.
_IDENTIFIER = re.compile(r"(^|_)(id|version)$|^(run|trace|task|conversation)id$")
# As a number, a postcode would lose its zero, and an account its last digits.
_CODE = re.compile(r"0\d+|\d{16,}")
_TOTAL = re.compile(r"((grand )?totals?|totaa?le?|(gesamt)?summe|gesamt):?")
_CURRENCY = re.compile("[$€£¥]")
_NAMES_A_TIME = re.compile(r"_(at|on)$|(^|_)(date|timestamp)$")
_NO_VALUE = frozenset({"n/a", "na", "#n/a", "null", "none", "nan", "-", "\N{EN DASH}"})
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}
_EXACT_WHOLE = 2**53


@dataclass
class Cells:
    """A file's cells by column, and the rows that could not be read."""

    columns: dict[str, list[Any]] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    """Each column's name as the file has it."""
    rejections: list[Rejection] = field(default_factory=list)
    has_total: bool = False
    """Whether a last row of totals was left out."""
    decimal_mark: str = "."


def snake_case(name: str) -> str:
    """One spelling for `run_id`, `Run ID` and `runId`."""
    return _NOT_LETTERS.sub("_", _WORD_START.sub("_", name)).strip("_").lower()


def read_cells(content: bytes) -> Cells:
    """Every row that is not empty. Raises BadRecordError if the file as a whole cannot be read."""
    found, rows = Cells(), []
    layouts: dict[tuple[str, ...], list[str]] = {}
    for table in tables_in(content.removeprefix(codecs.BOM_UTF8), None):
        found.decimal_mark = table.decimal_mark
        if table.header:
            layouts[table.header] = _names(table.header, found)
        for row in table.rows():
            if isinstance(row, Rejection):
                found.rejections.append(row)
            elif not all(map(is_blank, row[2])):
                if row[1] not in layouts:
                    layouts[row[1]] = _names(row[1], found)
                rows.append(dict(zip(layouts[row[1]], row[2], strict=True)))
    if not found.spellings:
        raise BadRecordError("The file names no columns. Give it a header, even without rows.")
    if rows and _TOTAL.fullmatch(_word(next(iter(rows[-1].values())))):
        found.has_total = bool(rows.pop())
    found.columns = {name: [row.get(name) for row in rows] for name in found.spellings}
    return found


def typed(name: str, cells: Sequence[Any], decimal_mark: str = ".") -> tuple[pa.Array, str | None]:
    """The column as flags, numbers, dates, times or else text, and why if it was nearly not text.

    Raises:
        BadRecordError: If a spreadsheet has rounded an id.
    """
    if _IDENTIFIER.search(name):
        return pa.array(map(parse_id, cells), pa.string()), None
    texts = [(parse_text(cell) or "").strip() or None for cell in cells]
    values = {
        text: cell
        for text, cell in zip(texts, cells, strict=True)
        if text and text.lower() not in _NO_VALUE
    }
    if any(map(_CODE.fullmatch, values)) and not _NAMES_A_TIME.search(name):
        return pa.array(texts, pa.string()), None
    habits, why = Habits(values.values, decimal_mark), None
    # A sheet's count of days, or an epoch's of seconds, is a time only if the name says so.
    parsers = (
        (parse_time, _flag, _number) if _NAMES_A_TIME.search(name) else (_flag, _number, _time)
    )
    for parse in parsers if values else ():
        parsed, faults = _attempt(partial(parse, habits=habits), values)
        if parse is _number and len(set(_CURRENCY.findall("".join(parsed)))) > 1:
            faults.insert(0, "its amounts are in several currencies.")
        if not faults:
            return _narrowed(pa.array([parsed.get(text or "") for text in texts])), None
        if len(parsed) >= len(faults) or faults[0].startswith("in "):  # "in X, ..." is ambiguous
            why = why or f"The column {name} is kept as text: {faults[0]}"
    return pa.array(texts, pa.string()), why


def _names(header: Sequence[str], found: Cells) -> list[str]:
    names = [snake_case(each) or f"column_{place}" for place, each in enumerate(header, start=1)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise BadRecordError(f"More than one column is named {repeated[0]}. Rename the others.")
    found.spellings |= zip(names, header, strict=True)
    return names


def _attempt(
    parse: Callable[[Any], Any], values: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """The values that can be parsed, and why others cannot. It stops when they are clearly text."""
    parsed, faults = {}, []
    for text, cell in values.items():
        try:
            parsed[text] = parse(cell)
        except BadRecordError as error:
            faults.append(str(error))
            if len(faults) > len(parsed) + 20:
                break
    return parsed, faults


def _flag(cell: Any, habits: Habits) -> bool:
    if (flag := _FLAGS.get(_word(cell))) is None:
        raise BadRecordError(f"{shown(cell)} is neither yes nor no.")
    return flag


def _number(cell: Any, habits: Habits) -> float | None:
    word = _word(cell)
    if not any(map(str.isdigit, word)) or isinstance(cell, dict | list):
        raise BadRecordError(f"{shown(cell)} is not a number.")
    return WORD_VALUES[word] if word in WORD_VALUES else parse_number(cell, habits)


def _time(cell: Any, habits: Habits) -> Any:
    if _word(cell).isdigit():
        raise BadRecordError(f"{shown(cell)} is not a time.")
    return parse_time(cell, habits)


def _word(cell: Any) -> str:
    return (parse_text(cell) or "").strip().lower()


def _narrowed(column: pa.Array) -> pa.Array:
    """Whole numbers as integers, and times that are all at midnight as dates."""
    values = column.drop_null().unique().to_pylist()
    if pa.types.is_floating(column.type):
        is_whole = all(each.is_integer() and abs(each) < _EXACT_WHOLE for each in values)
        return column.cast(pa.int64()) if is_whole else column
    if pa.types.is_timestamp(column.type) and all(each.time() == time() for each in values):
        return column.cast(pa.date32())
    return column
