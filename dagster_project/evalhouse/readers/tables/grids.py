"""Rows under a header, as in CSV and in a sheet. The header may stand below a title."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from statistics import median_high
from typing import Any, NamedTuple

from evalhouse.core.records import Rejection
from evalhouse.readers.tables.cells import is_blank, parse_text
from evalhouse.readers.tables.columns import Schema
from evalhouse.readers.tables.table import Row, Table

HEADER_ROWS = 50

Grid = Iterable[tuple[int, list[Any]] | Rejection]


class Header(NamedTuple):
    known_columns: int
    line: int
    names: tuple[str, ...]


def find_header(grid: Grid, schema: Schema | None) -> Header:
    """The first row that names the most columns, or else the widest."""
    if schema is None:
        return _any_header(grid)
    headers = [Header(0, 0, ())]
    for row in islice(grid, HEADER_ROWS):
        if not isinstance(row, Rejection):
            names = _names(row[1])
            headers.append(Header(len(schema.positions(names)), row[0], names))
    return max(headers, key=lambda header: header.known_columns or -1 / (len(header.names) + 1))


def grid_table(grid: Callable[[], Grid], header: Header, sheet: str | None = None) -> Table:
    return Table(partial(_rows, grid, header), header.names, sheet)


def _any_header(grid: Grid) -> Header:
    """The first row that is as wide as most. It ranks by how many rows fit it."""
    rows = [row for row in islice(grid, HEADER_ROWS) if not isinstance(row, Rejection)]
    filled = [(line, names, len(cells)) for line, cells in rows if (names := _names(cells))]
    if not filled:
        return Header(0, 0, ())
    usual = median_high(len(names) for _, names, _ in filled)
    line, names, size = next(row for row in filled if len(row[1]) >= usual)
    return Header(sum(other == size for *_, other in filled) if len(names) > 1 else 0, line, names)


def _names(cells: Sequence[Any]) -> tuple[str, ...]:
    names = [(parse_text(cell) or "").strip(" \t\r\n\u00a0\ufeff") for cell in cells]
    while names and not names[-1]:
        names.pop()
    return tuple(names)


def _rows(grid: Callable[[], Grid], header: Header) -> Iterator[Row | Rejection]:
    _, header_line, names = header
    width = len(names)
    for row in grid():
        if isinstance(row, Rejection):
            if (row.line or 0) > header_line:
                yield row
            continue
        line, cells = row
        if line <= header_line or not cells:
            continue
        if len(cells) != width:
            if not all(map(is_blank, cells[width:])):
                yield Rejection(
                    f"The row has {len(cells)} cells, but the header names {width}. Name every "
                    "column, and put quotes around a cell that holds the separator.",
                    line,
                )
                continue
            cells = cells[:width] + [None] * (width - len(cells))
        # Files that were joined end to end repeat their header.
        if names and not (
            isinstance(last := cells[-1], str) and last == names[-1] and _names(cells) == names
        ):
            yield line, names, cells
