"""Turns other layouts of feedback and outcomes into the usual one: a run and a value a row."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from evalhouse.core.conversations import CONVERSATION_PREFIX
from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Rejection
from evalhouse.readers.tables.cells import is_blank, parse_id, parse_number
from evalhouse.readers.tables.columns import Schema
from evalhouse.readers.tables.table import Row, Table

_NO_VALUE = ("na", "n/a", "#n/a", "nan", "null", "none", "-")
_GROUPED_DIGITS = re.compile(r"\d{1,3}(?:[.,]\d{2,3})*[.,]\d{3}(?:[.,]\d+)?|\d+[.,]\d+").fullmatch


def reshaped(table: Table, schema: Schema) -> Table:
    """The table with conversations named as runs, and with a row for each outcome of a wide one."""
    if schema.kind in ("feedback", "outcomes"):
        table = _by_run(table, schema)
    return _narrow(table, schema) if schema.kind == "outcomes" else table


def _by_run(table: Table, schema: Schema) -> Table:
    """A row without a `run_id` gets one that stands for its `conversation_id`."""
    positions_of = cache(schema.positions)

    @cache
    def names_of(names: tuple[str, ...]) -> tuple[str, ...]:
        found = positions_of(names)
        return (*names, "run_id") if "conversation_id" in found and "run_id" not in found else names

    def keyed(row: Row | Rejection) -> Row | Rejection:
        if isinstance(row, Rejection) or "conversation_id" not in positions_of(row[1]):
            return row
        line, names, cells = row[0], names_of(row[1]), [*row[2], None]
        found = positions_of(names)
        if "run_id" in found and is_blank(cells[found["run_id"][0]]):
            try:
                conversation = parse_id(cells[found["conversation_id"][0]])
            except BadRecordError as error:
                return Rejection(f"conversation_id: {error}", line)
            cells[found["run_id"][0]] = conversation and CONVERSATION_PREFIX + conversation
        return line, names, cells[: len(names)]

    header = table.header and names_of(table.header)
    return replace(table, rows=lambda: map(keyed, table.rows()), header=header)


def _narrow(table: Table, schema: Schema) -> Table:
    """Without `name` and `value`, each column that is mostly numbers is an outcome."""
    positions_of = cache(schema.positions)

    @cache
    def others(names: tuple[str, ...]) -> list[int]:
        found = positions_of(names)
        if (
            "name" in schema.given
            or schema.renames("name", "value")
            or found.keys() & {"name", "value"}
        ):
            return []
        known = {position for places in found.values() for position in places}
        return [n for n, name in enumerate(names) if n not in known and name and not _is_id(name)]

    if table.header and not others(table.header):
        return table

    @cache
    def outcome_names() -> set[str]:
        lead = Counter[str]()
        for row in table.rows():
            if not isinstance(row, Rejection):
                for n in others(row[1]):
                    if _is_filled(row[2][n]):
                        lead[row[1][n]] += 1 if _is_number(row[2][n]) else -1
        return {name for name, count in lead.items() if count >= 0}

    def rows() -> Iterator[Row | Rejection]:
        for row in table.rows():
            if isinstance(row, Rejection) or not (others(row[1]) and outcome_names()):
                yield row
                continue
            line, names, cells = row
            for n in others(names):
                if names[n] in outcome_names() and _is_filled(cells[n]):
                    yield line, (*names, "name", "value"), (*cells, names[n], cells[n])

    is_wide = table.header and (outcome_names() or next(iter(table.rows()), None) is None)
    header = (*table.header, "name", "value") if table.header and is_wide else table.header
    return replace(table, rows=rows, header=header)


def _is_id(name: str) -> bool:
    return (
        name.lower() == "id" or name.endswith(("Id", "ID")) or name.lower()[-3:] in ("_id", " id")
    )


def _is_filled(cell: object) -> bool:
    return not is_blank(cell) and str(cell).strip().lower() not in _NO_VALUE


def _is_number(cell: object) -> bool:
    """Digits that only the column's habits can read, such as 1,234, count too."""
    with suppress(BadRecordError):
        return parse_number(cell) is not None
    return isinstance(cell, str) and bool(_GROUPED_DIGITS(cell))
