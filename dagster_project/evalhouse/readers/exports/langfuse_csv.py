"""Langfuse's exports as CSV: the same records, one to a row."""

import csv
import io
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Record
from evalhouse.readers.exports.langfuse import read_row, record_type
from evalhouse.readers.format import Tally
from evalhouse.readers.misplaced import header_names
from evalhouse.readers.parts import read_each
from evalhouse.readers.tables.delimited import MAX_CELL_CHARACTERS

# ClickHouse, which writes the blob files, spells a null this way.
_NULL = r"\N"


def recognises(head: bytes) -> bool:
    return record_type(header_names(head)) is not None


def read(file: BinaryIO, tally: Tally) -> Iterator[Record]:
    # A cell holds a whole prompt, which passes the default limit of 128 kB.
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace", newline="")
    try:
        yield from read_each("row", csv.DictReader(text), partial(_read_row, tally))
    except csv.Error as error:
        raise BadRecordError(f"the CSV cannot be read on: {error}. Export it again.") from None
    finally:
        if not file.closed:
            text.detach()


def _read_row(tally: Tally, row: dict[Any, Any]) -> Iterator[Record]:
    if None in row or None in row.values():
        raise BadRecordError("it does not have one cell for each column. Export the file again.")
    tally(sum(map(len, row.values())))
    return read_row({name: None if cell == _NULL else cell for name, cell in row.items()})
