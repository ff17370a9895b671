"""From a file's bytes to its records: tells the file type, then converts row by row."""

import codecs
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Feedback, Judgment, Label, Outcome, Rejection, Task
from evalhouse.readers.tables import adk, label_studio
from evalhouse.readers.tables.cells import ALONE, Habits, is_blank
from evalhouse.readers.tables.columns import Column, Schema, folded
from evalhouse.readers.tables.delimited import delimited_table
from evalhouse.readers.tables.documents import Document, is_json, json_documents
from evalhouse.readers.tables.reshaping import reshaped
from evalhouse.readers.tables.table import Row, Table
from evalhouse.readers.tables.tasks import add_other_columns
from evalhouse.readers.tables.workbook import workbook_tables
from evalhouse.readers.tables.yaml_documents import is_yaml, yaml_documents

TableRecord = Label | Judgment | Feedback | Outcome | Task

_RECORDS: dict[str, Callable[..., TableRecord]] = {
    "labels": Label,
    "judgments": Judgment,
    "feedback": Feedback,
    "outcomes": Outcome,
    "tasks": Task,
}
_STEP = re.compile(r"[^.\[\]]+")


def read_table(
    kind: str,
    content: bytes,
    *,
    fields: Mapping[str, str] = {},
    given: Collection[str] = (),
    check_task: Callable[[Task], None] | None = None,
) -> Iterator[TableRecord | Rejection]:
    """The records of one file, in order, with a `Rejection` in place of each bad row.

    Args:
        fields: The file's name for a column, or its dotted path, by the column's own name.
        given: Needed columns that the source sets. They are "" where the file has no value.
        check_task: Refuses a task by raising BadRecordError.

    Raises:
        BadRecordError: While iterating, if the file as a whole cannot be read.
    """
    schema = Schema(kind, fields, given)
    tables = tables_in(content.removeprefix(codecs.BOM_UTF8), schema)
    task_lines: dict[str, int] = {}
    for table in tables:
        records = _records(reshaped(table, schema), schema, task_lines, check_task)
        yield from records if table.sheet is None else _on_sheet(table.sheet, records)


def tables_in(content: bytes, schema: Schema | None) -> list[Table]:
    """The file's tables, whatever its type. Without a `schema`, any columns will do."""

    def objects(read: Callable[[bytes], Iterable[Document | Rejection]]) -> list[Table]:
        return [Table(lambda: _object_rows(read(content), schema))]

    if not content or content.isspace():
        return []
    if content.startswith(b"PAR1"):
        from evalhouse.readers.parquet import parquet_rows  # Arrow is slow to import.

        return objects(lambda data: enumerate(parquet_rows(io.BytesIO(data)), 1))
    if content.startswith(b"PK\x03\x04"):
        return workbook_tables(content, schema)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadRecordError("The file is an old .xls, or has a password. Save it as plain .xlsx.")
    if is_json(content):
        return objects(json_documents)
    if schema and schema.kind == "tasks" and is_yaml(content):
        return objects(yaml_documents)
    return [delimited_table(content, schema)]


def _on_sheet(
    sheet: str, records: Iterable[TableRecord | Rejection]
) -> Iterator[TableRecord | Rejection]:
    """The sheet's records, with its name in each rejection. A bad sheet costs only itself."""
    try:
        for record in records:
            if isinstance(record, Rejection):
                record.reason = f"Sheet '{sheet}': {record.reason}"
            yield record
    except BadRecordError as error:
        yield Rejection(f"Sheet '{sheet}': {error}")


def _records(
    table: Table,
    schema: Schema,
    task_lines: dict[str, int],
    check_task: Callable[[Task], None] | None,
) -> Iterator[TableRecord | Rejection]:
    if table.header and (fault := schema.fault(table.header, is_shared=True)):
        raise BadRecordError(fault)
    habits = {
        c.name: Habits(partial(_column_cells, table, schema, c.name), table.decimal_mark)
        for c in schema.columns
    }
    layout_of = lru_cache(1024)(partial(_Layout, schema, habits))
    layout = layout_of(())
    for row in table.rows():
        if isinstance(row, Rejection):
            yield row
            continue
        line, names, cells = row
        if names != layout.names:
            layout = layout_of(names)
        try:
            record = layout.record(cells)
            if check_task and isinstance(record, Task):
                check_task(record)
        except BadRecordError as error:
            if not layout.is_unfilled(cells):
                yield Rejection(str(error), line)
            continue
        except RecursionError:
            yield Rejection("The row is nested too deeply. Flatten it.", line)
            continue
        if isinstance(record, Task):
            if record.task_id in task_lines:
                first = task_lines[record.task_id]
                reason = f"Task '{record.task_id}' is also on line {first}. Give it its own id."
                yield Rejection(reason, line)
                continue
            task_lines[record.task_id] = line
        yield record


def _column_cells(table: Table, schema: Schema, column: str) -> Iterator[object]:
    positions_of = lru_cache(1024)(schema.positions)
    for row in table.rows():
        if not isinstance(row, Rejection):
            yield from (row[2][position] for position in positions_of(row[1]).get(column, ()))


class _Layout:
    """How the rows that share one list of names become records."""

    def __init__(self, schema: Schema, habits: dict[str, Habits], names: tuple[str, ...]) -> None:
        self.names = names
        self._schema = schema
        self._make = _RECORDS[schema.kind]
        self._fault = schema.fault(names, is_shared=False)
        self._positions = {name: found[0] for name, found in schema.positions(names).items()}
        self._defaults = ["" if c.is_needed else c.parse(None, ALONE) for c in schema.columns]
        self._steps = [
            (index, self._positions[column.name], column.parse, habits[column.name], column)
            for index, column in enumerate(schema.columns)
            if column.name in self._positions
        ]
        # A renamed column stays an attribute too: graders' templates know it by the file's name.
        renamed = {folded(path) for path in schema.paths if "." not in path}
        self._used = {p for p in self._positions.values() if folded(names[p]) not in renamed}

    def record(self, cells: Sequence[Any]) -> TableRecord:
        if self._fault:
            raise BadRecordError(self._fault)
        values = self._defaults.copy()
        for index, position, parse, habits, column in self._steps:
            try:
                value = parse(cells[position], habits)
            except BadRecordError as error:
                raise BadRecordError(f"{column.name}: {error}") from None
            if value is not None:
                values[index] = value
            elif column.is_needed:
                values[index] = self._instead_of_nothing(column)
        record = self._make(*values)
        if isinstance(record, Task):
            add_other_columns(record, self.names, cells, self._used)
        elif isinstance(record, Judgment) and record.other_run_id:
            _check_preference(record)
        return record

    def _instead_of_nothing(self, column: Column) -> str | None:
        if column.name == "score":
            return None  # A stated "not enough evidence": `parse_score` refuses a blank.
        if column.name in self._schema.given:
            return ""
        raise BadRecordError(f"{column.name}: it is blank. Fill it in, or remove the row.")

    def is_unfilled(self, cells: Sequence[Any]) -> bool:
        """An empty row, or a row of a review sheet that nobody has started on."""
        if self._schema.kind == "labels" and "score" in self._positions:
            # An exported sheet, known by its versions, may name its reviewer in every row.
            is_exported = "criterion_version" in self._positions
            names = ("score", "note") if is_exported else ("score", "note", "reviewer")
            answers = map(self._positions.get, names)
            cells = [cells[position] for position in answers if position is not None]
        return bool(cells) and all(map(is_blank, cells))


def _check_preference(judgment: Judgment) -> None:
    if judgment.other_run_id == judgment.run_id:
        raise BadRecordError("other_run_id: it is the run itself. Name the run it was set against.")
    if judgment.score not in (None, 0, 0.5, 1):
        raise BadRecordError(
            "score: beside an other_run_id, write 1 if run_id won, 0 if it lost, or 0.5 for a tie."
        )


def _object_rows(
    documents: Iterable[Document | Rejection], schema: Schema | None
) -> Iterator[Row | Rejection]:
    kind, named = (schema.kind, schema.paths) if schema else (None, ())
    paths = {path: steps for path in named if len(steps := _STEP.findall(path)) > 1}
    for document in documents:
        if isinstance(document, Rejection):
            yield document
            continue
        line, value = document
        if not isinstance(value, dict):
            yield Rejection("The row is not an object. Write it as {column: value, ...}.", line)
            continue
        for path, steps in paths.items():
            if path not in value and (found := _follow(value, steps)) is not None:
                value[path] = found
        if kind == "labels" and label_studio.is_task(value):
            for row in label_studio.rows(value, named):
                yield line, tuple(row), tuple(row.values())
            continue
        if kind == "tasks" and (cases := adk.cases_in(value)) is not None:
            for row in (adk.task_row(case, value) for case in cases):
                yield line, tuple(row), tuple(row.values())
            continue
        if kind == "tasks" and isinstance(value.get("item"), dict) and "input" not in value:
            value |= value.pop("item")
        yield line, tuple(value), tuple(value.values())


def _follow(value: Any, steps: list[str]) -> Any:
    if steps[0] not in value and isinstance(value.get("item"), dict):
        value = value["item"]
    for step in steps:
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict):
            value = value.get(step)
        else:
            return None
    return value
