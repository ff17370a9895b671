"""Spans written one by one with no envelope: by a hand-made exporter, an SDK or a database."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Attributes, Record, Span
from evalhouse.core.values import (
    LAST_NS,
    Json,
    as_amount,
    as_count,
    as_object,
    as_text,
    first,
    flatten,
    identifier,
    parsed,
)
from evalhouse.readers.format import JsonFormat
from evalhouse.readers.parts import first_object, read_each
from evalhouse.readers.spans.containers import otlp_schema as otlp
from evalhouse.readers.spans.containers.dataframes import time_ns
from evalhouse.readers.spans.containers.envelope import mark_failure, plain_id
from evalhouse.readers.spans.conventions.interpret import interpret
from evalhouse.readers.tables.columns import folded

# In lower case and without separators, so `parent_span_id` is also `ParentSpanId`.
_SPELLINGS = {
    "trace_id": "traceid",
    "span_id": "spanid",
    "context": "context spancontext",
    "parent": "parentspanid parentid parentspancontext parent",
    "name": "name spanname",
    "start": "starttime starttimeunixnano starttimens timestamp",
    "end": "endtime endtimeunixnano endtimens",
    "attributes": "attributes spanattributes",
    "events": "events spanevents",
    "resource": "resource resourceattributes",
    "status": "status statuscode",
    "message": "statusmessage",
    "dropped": "droppedattributescount",
    "duration": "duration",
    "duration_ms": "durationms",
    "event_names": "eventsname",
    "event_attributes": "eventsattributes",
    "id": "id",
}
_FIELDS = {name: field for field, names in _SPELLINGS.items() for name in names.split()}
_BARE_KEYS = {*_SPELLINGS, "kind", "flags", "links", "traceState", "trace_state"}
_OBJECT = msgspec.json.Decoder(dict[str, Any])


@lru_cache(maxsize=1024)
def _field(key: str) -> str | None:
    return _FIELDS.get(folded(key))


def _fields(value: Any) -> Json:
    return {_field(key) or key: cell for key, cell in as_object(value).items() if cell is not None}


def _is_span(keys: Iterable[str]) -> bool:
    found = {_field(key) or key for key in keys}
    has_ids = found >= {"context", "start"} or (
        "trace_id" in found and not found.isdisjoint(("span_id", "id"))
    )
    # OTLP leaves empty attributes out. Beside unknown keys, they may lie under one of those.
    is_whole = "attributes" in found or {"start", "end"} <= found <= _BARE_KEYS
    return has_ids and is_whole and "name" in found and "run_id" not in found


def _recognises(keys: Mapping[str, Raw]) -> bool:
    return _is_span(keys) or ("spans" in keys and _is_span(first_object(keys["spans"]) or ()))


def _read(document: bytes) -> Iterable[Record]:
    content = _OBJECT.decode(document)
    if isinstance(content.get("spans"), list):
        return read_each("span", content["spans"], _span)
    return _span(content)


def _span(value: Any) -> tuple[Record, ...]:
    fields = _fields(value)
    ids, parent = _fields(fields.get("context")) or fields, fields.get("parent")
    span = Span(
        _id(ids.get("trace_id")),
        _id(first(ids, "span_id", "id")),
        _id(_fields(parent).get("span_id", parent)),
        name=as_text(fields.get("name")),
        started_ns=_time(fields.get("start")),
        ended_ns=_time(fields.get("end")),
    )
    if span.started_ns and not span.ended_ns and (duration := _duration_ns(fields)) is not None:
        span.ended_ns = span.started_ns + duration
    resource = as_object(parsed(fields.get("resource")))
    span.resource = flatten(_attributes(first(resource, "attributes", "_attributes") or resource))
    status = _fields(fields.get("status"))
    message = first(status, "message", "description") or fields.get("message")
    code = first(status, "code", "status") if status else fields.get("status")
    mark_failure(span, str(code).removeprefix("StatusCode."), as_text(message))
    attributes = _attributes(fields.get("attributes"))
    return interpret(span, attributes, _events(fields), as_count(fields.get("dropped")))


def _events(fields: Json) -> list[tuple[str, Attributes]]:
    match fields:
        case {"event_names": [*names], "event_attributes": [*values]}:  # ClickHouse's columns
            return list(zip(map(str, names), map(_attributes, values), strict=False))
        case {"events": [*events]}:
            return [
                (str(first(event, "name", "event_name")), _attributes(event.get("attributes")))
                for event in map(_fields, events)
            ]
    return []


def _id(value: Any) -> str:
    return plain_id(identifier(value) or "")


def _attributes(value: Any) -> Attributes:
    """Attributes from an object, its JSON text, or OTLP's list of keys and values."""
    value = parsed(value or None)
    if isinstance(value, list):
        return otlp.plain_attributes(msgspec.convert(value, list[otlp.Pair], strict=False))
    if not isinstance(value, dict | None):
        raise BadRecordError("Its attributes are not an object. Write them as JSON.")
    return flatten(value or {})


def _time(value: Any) -> int | None:
    """An ISO time, a count since 1970 in any unit, or JavaScript's seconds and nanoseconds."""
    match value:
        case [int(seconds), int(nanoseconds)]:
            value = seconds * 10**9 + nanoseconds
        case str() if value.isdecimal():
            value = int(value)
        case float() if 0 <= value < 1e14:
            value = round(value * 1e6 if value < 1e11 else value * 1e3)
        case float():
            value = int(value)
    if not isinstance(value, str | None) and not (type(value) is int and 0 <= value <= LAST_NS):
        raise BadRecordError("Its start or end is not a time between the years 1970 and 2262.")
    return time_ns(value)


def _duration_ns(fields: Json) -> int | None:
    """A duration is in the start's unit, and beside an ISO time in whole nanoseconds."""
    duration, start = fields.get("duration"), fields["start"]
    if (milliseconds := as_amount(fields.get("duration_ms"))) is not None:
        return round(milliseconds * 1e6)
    match duration:
        case [int(seconds), int(nanoseconds)]:
            return seconds * 10**9 + nanoseconds
        case None:
            return None
        case float() if isinstance(start, str) and not duration.is_integer():
            raise BadRecordError("Its duration has no unit. Give `end_time` or `duration_ms`.")
    unit = round((_time(start) or 0) / start) if type(start) in (int, float) else 1
    return round((as_amount(duration) or 0) * unit)


FLAT_SPANS = JsonFormat("otel-spans", _recognises, _read)
