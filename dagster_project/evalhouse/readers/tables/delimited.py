"""CSV with any usual separator."""

import csv
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Rejection
from evalhouse.readers.tables.columns import Schema
from evalhouse.readers.tables.grids import HEADER_ROWS, Grid, find_header, grid_table
from evalhouse.readers.tables.table import Table, decode_text

MAX_CELL_CHARACTERS = 64 * 2**20

_SEPARATORS = ",;\t|"
_STATED_SEPARATOR = re.compile(rb'"?sep=([!#-~\t])', re.IGNORECASE)
# The two ways in which exports keep a spreadsheet from evaluating a cell.
_GUARDED = re.compile(r"""'([=+@\t\r-].*)|="([^"]*)\"""", re.DOTALL)
_ANY_GUARD = re.compile(rb"""'[=+@\t\r-]|=\"""")


def delimited_table(content: bytes, schema: Schema | None) -> Table:
    """Read CSV or the like, with the separator under which a row names the most columns."""
    _, is_cut = decode_text(content)
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    lines = content.splitlines(keepends=True)
    stated = _STATED_SEPARATOR.match(content)
    headers = {
        separator: find_header(_grid(lines[:HEADER_ROWS], separator), schema)
        for separator in (stated[1].decode() if stated else _SEPARATORS)
    }
    # A comma may also be a decimal mark, so it loses a tie that no known name decides.
    ranks = {
        s: (each.known_columns, len(each.names), not schema and each.known_columns > 0 and s != ",")
        for s, each in headers.items()
    }
    separator = max(ranks, key=ranks.__getitem__)
    header = headers[separator]
    grid = partial(_grid, lines, separator)
    if not content.endswith((b"\n", b"\r")):
        grid = partial(_without_cut_row, grid, len(header.names), is_cut)
    table = grid_table(partial(_unguarded, grid) if _ANY_GUARD.search(content) else grid, header)
    # Spreadsheets write semicolons where the comma marks decimals, and the point thousands.
    return replace(table, decimal_mark=",") if separator == ";" else table


def _grid(lines: list[bytes], separator: str) -> Grid:
    """Split the lines into cells. After a stray quote, reading starts again on the next line."""
    start = lines_read = 0
    while start < len(lines):
        # Only the last character can be undecodable, where the file is cut.
        texts = (lines[index].decode(errors="ignore") for index in range(start, len(lines)))
        reader = csv.reader(texts, delimiter=separator, strict=True, skipinitialspace=True)
        line = start + 1
        try:
            for cells in reader:
                yield line, cells
                line = start + reader.line_num + 1
            return
        except csv.Error:
            yield Rejection(
                "A quoted cell is cut off, or holds a lone quote. "
                "Close it, and double each quote inside it.",
                line,
            )
        start, lines_read = line, lines_read + reader.line_num
        if lines_read > 10 * len(lines) + HEADER_ROWS**2:
            raise BadRecordError("The file has unclosed quotes throughout. Export it again.")


def _without_cut_row(grid: Callable[[], Grid], width: int, is_cut: bool) -> Grid:
    """Leave out a last row with no line end and too few cells, which may have been cut."""
    last = None
    for row in grid():
        if last:
            yield last
        last = row
    if isinstance(last, tuple) and (is_cut or (len(last[1]) < width and "".join(last[1]).strip())):
        reason = "The last row is cut off. Complete it, and end its line."
        last = Rejection(reason, last[0], is_cut_off=True)
    if last:
        yield last


def _unguarded(grid: Callable[[], Grid]) -> Grid:
    for row in grid():
        if isinstance(row, tuple):
            row[1][:] = map(_unguard, row[1])
        yield row


def _unguard(cell: str) -> str:
    guarded = _GUARDED.fullmatch(cell)
    return guarded[1] or guarded[2] if guarded else cell
