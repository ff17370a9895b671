"""The Arrow form of each raw table, and which of its columns hold users' text."""

from dataclasses import dataclass
from datetime import datetime

import pyarrow as pa
from msgspec import Struct, structs

from evalhouse.core.records import Feedback, Judgment, Label, Message, Outcome, Span, Task
from evalhouse.ingest.redaction.redactor import OWN_JSON

_TEXT = pa.large_string()  # anything that a user or an agent wrote: always redacted
_DIGEST = pa.uuid()
_RECORD = {"file_id": pa.int64(), "record_number": pa.int64(), "digest": _DIGEST}

_SPAN_IDS = ("trace_id", "span_id", "parent_span_id", "part")
_IDS = (*_SPAN_IDS, "run_id", "other_run_id", "step_id", "task_id", "cluster_id")
_OWN_WORDS = ("kind", "status", "guardrail_action", "role")
# A field's column has the type for its name, or else for its annotation. Any other is `_TEXT`.
_TYPE_BY_NAME = {
    **dict.fromkeys((*_IDS, *_OWN_WORDS), pa.string()),
    **dict.fromkeys(("tool_calls", "expected_tools", "contract"), OWN_JSON),
    **dict.fromkeys(("started_ns", "ended_ns"), pa.uint64()),
    **dict.fromkeys(("input_message_ids", "output_message_ids"), pa.list_(_DIGEST)),
}
_TYPE_BY_ANNOTATION = {
    bool: pa.bool_(),
    float: pa.float64(),
    float | None: pa.float64(),
    int | None: pa.uint32(),  # tokens
    datetime | None: pa.timestamp("us", tz="UTC"),
}


def is_text(field: pa.Field) -> bool:
    return bool(field.type in (_TEXT, OWN_JSON))


@dataclass(frozen=True, eq=False)
class RawTable:
    """A raw table, with its record type's fields. `key` is SQL for what a record's edits share."""

    name: str
    schema: pa.Schema
    key: str | None = None


def _columns(record: type[Struct]) -> dict[str, pa.DataType]:
    """A column for each field of the record. A span holds its messages by their ids."""
    named = {f.name.replace("_messages", "_message_ids"): f.type for f in structs.fields(record)}
    return {
        name: _TYPE_BY_NAME.get(name, _TYPE_BY_ANNOTATION.get(annotation, _TEXT))
        for name, annotation in named.items()
    }


def _records(name: str, columns: dict[str, pa.DataType], key: str | None = None) -> RawTable:
    return RawTable(name, pa.schema(_RECORD | columns), key)


_PLACE_IN_RUN = {"is_whole": pa.bool_(), "is_unnamed": pa.bool_(), "position": pa.int32()}
SPANS = _records(
    "spans",
    _PLACE_IN_RUN | _columns(Span) | {"task_id": pa.string()},
    "trace_id, case when is_whole then null else (span_id, part) end",
)
MESSAGES = RawTable("messages", pa.schema({"message_id": _DIGEST} | _columns(Message)))
TASKS = _records("tasks", _columns(Task))

TABLE_OF_RECORD: dict[type, RawTable] = {
    Label: _records("labels", _columns(Label), "run_id, criterion, reviewer, step_id"),
    Judgment: _records(
        "judgments",
        _columns(Judgment),
        "run_id, criterion, judge_version, other_run_id, is_swapped, step_id",
    ),
    Feedback: _records("feedback", _columns(Feedback), "run_id, signal, span_id"),
    Outcome: _records("outcomes", _columns(Outcome), "run_id, name, step_id"),
    Task: TASKS,
}
RECORD_TABLES = (SPANS, *TABLE_OF_RECORD.values())
