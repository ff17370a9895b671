"""Turns records into rows of the raw tables, each with a keyed digest of its content."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec.structs import astuple, replace

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Attributes, Message, Record, Run, Span, Task
from evalhouse.ingest.schemas import MESSAGES, SPANS, TABLE_OF_RECORD, RawTable
from evalhouse.readers.traces import UnnamedRun

Values = list[Any]
"""The values of one row, or of many rows end to end, so that a column is a slice."""

# Once stored, a record that the database has no memory for would fail every later build.
MAX_RECORD_BYTES = 64 << 20

_pack = msgspec.msgpack.Encoder().encode
_encode = msgspec.json.Encoder(order="sorted").encode
_DOC_IDS = Span.__struct_fields__.index("doc_ids")
_INPUTS = Span.__struct_fields__.index("input_messages")
_OUTPUTS = Span.__struct_fields__.index("output_messages")
_ATTRIBUTES = Span.__struct_fields__.index("attributes")
_RESOURCE = Span.__struct_fields__.index("resource")


class RowBuilder:
    """Collects rows by table, for the caller to take out. This runs once per span."""

    def __init__(self, key: bytes) -> None:
        self.values: defaultdict[RawTable, Values] = defaultdict(list)
        self._spans = self.values[SPANS]
        self._digest = _digester(key)
        self._id_of = _MessageIds(self._digest, self.values[MESSAGES]).__getitem__
        self._resource: Attributes | None = None
        self._resource_json: str | None = None

    def add(self, record: Record, file_id: int, number: int, salt: str = "") -> None:
        """Add the record's rows. `salt` parts equal rows that their sources will complete."""
        if type(record) is Span:
            row = self._span_row(record)
            self._spans += (file_id, number, self._digest(row), False, False, 0)
            self._spans += row
        elif isinstance(record, Run):
            if not record.run_id:
                raise BadRecordError("The run has no id. Give it a run_id.")
            rows = [self._span_row(replace(span, trace_id=record.run_id)) for span in record.spans]
            head = (file_id, number, self._digest(rows), True, type(record) is UnnamedRun)
            for position, row in enumerate(rows):
                self._spans += (*head, position, *row)
        else:
            table, cells = TABLE_OF_RECORD[type(record)], astuple(record)
            if isinstance(record, Task):
                cells = tuple(_json(c) if isinstance(c, dict | tuple) else c for c in cells)
            # Scores of whole runs were stored before they had this last field, and are not new.
            content = cells[:-1] if getattr(record, "step_id", "") is None else cells
            digest = self._digest((table.name, salt, content))
            self.values[table] += (file_id, number, digest, *cells)

    def _span_row(self, span: Span) -> Values:
        if span.resource is not self._resource:
            self._resource, self._resource_json = span.resource, _json(span.resource)
        attributes, inputs, outputs = span.attributes, span.input_messages, span.output_messages
        task_id = attributes.get("task_id") if attributes else None
        row = [*astuple(span), str(task_id) if type(task_id) in (str, int) else None]
        if span.doc_ids is not None:
            row[_DOC_IDS] = _encode(span.doc_ids).decode()
        row[_INPUTS] = [*map(self._id_of, inputs)] if inputs else None
        row[_OUTPUTS] = [*map(self._id_of, outputs)] if outputs else None
        row[_ATTRIBUTES] = _encode(attributes).decode() if attributes else None
        row[_RESOURCE] = self._resource_json
        return row


class _MessageIds(dict[Message, bytes]):
    """Gives a message its id, and a row the first time that it is seen."""

    def __init__(self, digest: Callable[[object], bytes], values: Values) -> None:
        self._digest = digest
        self._values = values

    def __missing__(self, message: Message) -> bytes:
        calls = _encode(message.tool_calls).decode() if message.tool_calls else None
        row = (message.role, message.content, calls, message.tool_call_id, message.is_error)
        message_id = self[message] = self._digest(row)
        self._values.append(message_id)
        self._values += row
        return message_id


def _digester(key: bytes) -> Callable[[object], bytes]:
    copy_of_keyed = hashlib.sha256(key).copy

    def digest(value: object) -> bytes:
        if len(content := _pack(value)) > MAX_RECORD_BYTES:
            raise BadRecordError(
                f"The record holds more than {MAX_RECORD_BYTES >> 20} MB. Shorten its longest text."
            )
        hasher = copy_of_keyed()
        hasher.update(content)
        return hasher.digest()[:16]

    return digest


def _json(value: object) -> str | None:
    return _encode(value).decode() if value else None
