"""The visible sheets of an xlsx workbook."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable
from decimal import Decimal
from functools import partial
from typing import Any

from msgspec import Raw

from evalhouse.core.errors import BadRecordError
from evalhouse.readers.limits import DEFLATE_EXPANSION, check_expansion
from evalhouse.readers.tables.columns import Schema
from evalhouse.readers.tables.grids import find_header, grid_table
from evalhouse.readers.tables.table import Table

MAX_UNPACKED_BYTES = 2**30

_Grid = list[tuple[int, list[Any]]]

_CELL_BYTES = 32
_FIXED_DIGITS = re.compile(r"(0+)(?:\.(0+))?")


def workbook_tables(content: bytes, schema: Schema | None) -> list[Table]:
    """Every sheet that has the id column. Others hold instructions, a rubric or totals.

    Without a schema: the sheet with the most cells, and any other with the same header.
    """
    sheets = _sheets(content)
    headers = {name: find_header(grid, schema) for name, grid in sheets.items()}
    if schema:
        id_column = schema.columns[0].name
        wanted = [name for name in sheets if id_column in schema.positions(headers[name].names)]
    else:
        sizes = {
            headers[name].names: len(headers[name].names) * len(sheets[name]) for name in sheets
        }
        wanted = [
            name for name in sheets if headers[name].names == max(sizes, key=sizes.__getitem__)
        ]
    if not wanted:
        wanted = sorted(sheets, key=lambda name: -headers[name].known_columns)[:1]
    return [
        grid_table(partial(iter, sheets[name]), headers[name], name if len(wanted) > 1 else None)
        for name in wanted
    ]


def _sheets(content: bytes) -> dict[str, _Grid]:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
        if unpacked > MAX_UNPACKED_BYTES:
            raise BadRecordError("The workbook unpacks to more than 1 GB. Save it as CSV.")
        check_expansion(unpacked, len(content), DEFLATE_EXPANSION)
        # Its warnings are about styles and extensions that would be lost on saving.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            return _grids(visible, len(content))
    except (BadRecordError, MemoryError):
        raise
    except Exception as error:  # A damaged workbook fails in any layer, from zlib to XML.
        raise BadRecordError(
            f"The file is a zip archive but no readable workbook ({type(error).__name__}). "
            "Save it again as .xlsx or CSV."
        ) from None


def _grids(sheets: Iterable[Any], file_size: int) -> dict[str, _Grid]:
    """Each sheet's cells. Blanks and repeated shared texts count towards the size limit."""
    grids: dict[str, _Grid] = {}
    size = 0
    for sheet in sheets:
        sheet.reset_dimensions()  # Some writers state too few rows.
        grid = grids[sheet.title] = []
        for line, row in enumerate(sheet.iter_rows(), 1):
            cells = [_cell(cell) for cell in row]
            size += _CELL_BYTES * (len(cells) + 1) + sum(len(c) for c in cells if type(c) is str)
            check_expansion(size, file_size)
            if cells:
                grid.append((line, cells))
    return grids


def _cell(cell: Any) -> Any:
    """The cell's value. A number takes the zeros that its format shows, but is never rounded."""
    value = cell.value
    if type(value) not in (int, float):
        return value
    if value >= 10**15:
        # A sheet keeps 15 digits. In this spelling it is still a number, but no longer an id.
        return Raw(f"{value:.14E}")
    if fixed := _FIXED_DIGITS.fullmatch(cell.number_format):
        decimals = len(fixed[2] or "")
        spelling = f"{value:0{len(fixed[0])}.{decimals}f}"
        if Decimal(spelling) == Decimal(str(value)):
            return spelling if len(fixed[1]) > 1 else Raw(spelling)
    return value
