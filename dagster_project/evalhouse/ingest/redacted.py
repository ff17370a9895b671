"""Redacts records as loading them would, for what needs their stored text before a build."""

import hashlib
from collections.abc import Sequence
from typing import TypeVar

import msgspec
import pyarrow as pa
from msgspec.structs import fields, replace

from evalhouse.core.records import Message, Span, Task
from evalhouse.ingest.redaction.redactor import Redactor
from evalhouse.ingest.schemas import MESSAGES, SPANS, TASKS, RawTable, is_text
from evalhouse.readers.tables.tasks import goal_of, turns_of

_Record = TypeVar("_Record", Message, Span, Task)


def task_version(task: Task, redactor: Redactor) -> str:
    """The version that the table `tasks` will give the task."""
    [stored] = _redacted([task], TASKS, redactor)
    parts = [stored.input, stored.ideal, stored.expected_tools, stored.contract]
    if turns_of(stored) or goal_of(stored):
        parts += [goal_of(stored), *turns_of(stored)]
    return hashlib.md5(msgspec.json.encode(parts), usedforsecurity=False).hexdigest()[:12]


def redacted_spans(spans: Sequence[Span], redactor: Redactor) -> list[Span]:
    messages = list({m for span in spans for m in (*span.input_messages, *span.output_messages)})
    clean = dict(zip(messages, _redacted(messages, MESSAGES, redactor), strict=True))
    return [
        replace(
            span,
            input_messages=tuple(clean[message] for message in span.input_messages),
            output_messages=tuple(clean[message] for message in span.output_messages),
        )
        for span in _redacted(spans, SPANS, redactor)
    ]


def _redacted(records: Sequence[_Record], table: RawTable, redactor: Redactor) -> list[_Record]:
    """The records, with each field redacted whose column holds text. A structure goes as JSON."""
    if not records:
        return []
    types = {column.name: column.type for column in table.schema if is_text(column)}
    changes: list[dict[str, object]] = [{} for _ in records]
    for field in fields(type(records[0])):
        values = [getattr(record, field.name) for record in records]
        if field.name not in types or not any(values):
            continue
        texts = [
            value if isinstance(value, str | None) else msgspec.json.encode(value).decode()
            for value in values
        ]
        clean = redactor.column(pa.array(texts, pa.large_string()).cast(types[field.name]))
        for change, value, text, new in zip(changes, values, texts, clean.to_pylist(), strict=True):
            if new != text:
                is_plain = isinstance(value, str)
                change[field.name] = new if is_plain else msgspec.json.decode(new, type=field.type)
    return [replace(record, **change) for record, change in zip(records, changes, strict=True)]
