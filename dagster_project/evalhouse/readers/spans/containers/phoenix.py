"""Spans read back from Arize Phoenix: by `get_spans`, or as a dataframe in JSON or Parquet."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from evalhouse.core.records import Attributes, Record, Span
from evalhouse.core.values import Nanoseconds, flatten
from evalhouse.readers.format import JsonFormat
from evalhouse.readers.parts import read_each
from evalhouse.readers.spans.containers import phoenix_annotations
from evalhouse.readers.spans.containers.dataframes import rows_of_columns, time_ns
from evalhouse.readers.spans.containers.envelope import (
    SpanContext,
    SpanEvent,
    mark_failure,
    plain_id,
)
from evalhouse.readers.spans.conventions.interpret import interpret
from evalhouse.readers.spans.conventions.openinference import KIND

_TRACE_ID = "context.trace_id"
_COLUMN = "attributes."
# Phoenix turns OpenInference's numbered attributes into lists.
_NUMBERED = ("llm.", "retrieval.", "reranker.", "embedding.")


class _Row(Struct):
    trace_id: str = field(name=_TRACE_ID, default="")
    span_id: str = field(name="context.span_id", default="")
    context: SpanContext | None = None
    parent_id: str | None = None
    name: str | None = None
    span_kind: str | None = None
    start_time: str | Nanoseconds | None = None
    end_time: str | Nanoseconds | None = None
    status_code: str | None = None
    status_message: str | None = None
    events: list[SpanEvent] | None = None
    attributes: Attributes | None = None


_OBJECT = msgspec.json.Decoder(dict[str, Any])
_PAGE = re.compile(rb'\[\s*\{.{0,2000}?"(?:span|annotator)_kind"\s*:', re.DOTALL)


def _read(document: bytes) -> Iterable[Record]:
    content = _OBJECT.decode(document)
    if phoenix_annotations.are_in(content):
        return phoenix_annotations.read(content)
    if isinstance(content.get("data"), list):
        return read_each("span", content["data"], _span)
    if isinstance(content.get(_TRACE_ID), dict):
        return read_each("span", rows_of_columns(content, _TRACE_ID), _span)
    return _span(content)


def _span(cells: Any) -> tuple[Record, ...]:
    row = msgspec.convert(cells, _Row)
    ids = row.context or row
    span = Span(
        plain_id(ids.trace_id),
        plain_id(ids.span_id),
        plain_id(row.parent_id or ""),
        name=row.name,
        started_ns=time_ns(row.start_time),
        ended_ns=time_ns(row.end_time),
    )
    mark_failure(span, row.status_code, row.status_message)
    values = row.attributes or {}
    for name, cell in cells.items():
        if cell is not None and name.startswith(_COLUMN):
            # pandas makes floats of a column of integers that has gaps.
            is_whole = type(cell) is float and cell.is_integer() and abs(cell) < 2**53
            values[name.removeprefix(_COLUMN)] = int(cell) if is_whole else cell
    attributes = _numbered(values)
    if row.span_kind not in (None, "UNKNOWN"):
        attributes[KIND] = row.span_kind
    events = [(event.name, flatten(event.attributes or {})) for event in row.events or ()]
    return interpret(span, attributes, events)


def _numbered(values: Attributes, prefix: str = "") -> Attributes:
    """The attributes as the instrumentor sent them."""
    flat: Attributes = {}
    for name, value in flatten(values, prefix).items():
        if type(value) is list and name.startswith(_NUMBERED) and value and type(value[0]) is dict:
            flat |= _numbered({str(index): item for index, item in enumerate(value)}, f"{name}.")
        else:
            flat[name] = value
    return flat


def _recognises(keys: Mapping[str, Raw]) -> bool:
    if phoenix_annotations.KIND in keys:
        return True
    if "span_kind" in keys:
        return _TRACE_ID in keys or "context" in keys
    return "next_cursor" in keys and _PAGE.match(keys.get("data", b"")) is not None


PHOENIX = JsonFormat("phoenix", _recognises, _read)
