"""Jaeger's JSON, as its UI downloads it and its query service returns it."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import Raw, Struct, field

from evalhouse.core.records import Attributes, Record, Span
from evalhouse.core.values import LAST_NS, as_count, flatten, identifier
from evalhouse.readers.format import JsonFormat
from evalhouse.readers.parts import read_each
from evalhouse.readers.spans.containers.envelope import mark_failure, plain_id
from evalhouse.readers.spans.conventions.convention import Event
from evalhouse.readers.spans.conventions.interpret import interpret

# Half the range each, so that a start and a duration add up within it.
_Microseconds = Annotated[int, msgspec.Meta(ge=0, le=LAST_NS // 2000)]


class _Tag(Struct, gc=False):
    key: str
    value: Any = None


class _Log(Struct):
    fields: list[_Tag] | None = None


class _Reference(Struct):
    kind: str = field(name="refType", default="CHILD_OF")
    trace_id: str | None = field(name="traceID", default=None)
    span_id: str = field(name="spanID", default="")


class _Process(Struct, rename="camel"):
    service_name: str | None = None
    tags: list[_Tag] | None = None


class _Span(Struct, rename="camel"):
    trace_id: str = field(name="traceID")
    span_id: str = field(name="spanID")
    parent_span_id: str = field(name="parentSpanID", default="")
    process_id: str = field(name="processID", default="")
    operation_name: str | None = None
    references: list[_Reference] | None = None
    start_time: _Microseconds = 0
    duration: _Microseconds = 0
    tags: list[_Tag] | None = None
    logs: list[_Log] | None = None


class _Trace(Struct):
    spans: list[Raw] | None = None
    processes: dict[str, _Process] | None = None
    data: "list[_Trace] | None" = None


_TRACE = msgspec.json.Decoder(_Trace)
_SPAN = msgspec.json.Decoder(_Span)
_TRACE_LIST = re.compile(rb'\[\s*\{\s*"(?:traceID|processes)"')


def _read(document: bytes) -> Iterator[Record]:
    download = _TRACE.decode(document)
    for trace in download.data or [download]:
        resources = {name: _resource(each) for name, each in (trace.processes or {}).items()}
        yield from read_each("span", trace.spans or (), partial(_span, resources))


def _resource(process: _Process) -> Attributes:
    return flatten({"service.name": process.service_name, **_tags(process.tags)})


def _tags(tags: list[_Tag] | None) -> Attributes:
    return {tag.key: tag.value for tag in tags or ()}


def _span(resources: dict[str, Attributes], data: Raw) -> tuple[Record, ...]:
    source = _SPAN.decode(data)
    span = Span(
        _padded_id(source.trace_id, 32),
        _padded_id(source.span_id, 16),
        _padded_id(_parent(source), 16),
        name=source.operation_name,
        resource=resources.get(source.process_id),
    )
    if source.start_time:
        span.started_ns = source.start_time * 1000
        span.ended_ns = span.started_ns + source.duration * 1000
    tags = _tags(source.tags)
    code = tags.pop("otel.status_code", None)
    if tags.pop("error", None) in (True, "true", "True"):
        code = "ERROR"
    mark_failure(span, code, identifier(tags.pop("otel.status_description", None)))
    dropped = as_count(tags.pop("otel.dropped_attributes_count", 0))
    return interpret(span, tags, [_event(log) for log in source.logs or ()], dropped)


def _padded_id(text: str, digits: int) -> str:
    """The id with the leading zeros that Jaeger leaves out and other sources keep."""
    return text and plain_id(text).rjust(digits, "0")


def _parent(source: _Span) -> str:
    """The id of the span's parent. A `FOLLOWS_FROM` reference is a link, and no parent."""
    for reference in source.references or ():
        if reference.kind == "CHILD_OF" and reference.trace_id in (None, source.trace_id):
            return reference.span_id
    return source.parent_span_id


def _event(log: _Log) -> Event:
    fields = _tags(log.fields)
    return identifier(fields.pop("event", None)) or "", fields


def _recognises(keys: Mapping[str, Raw]) -> bool:
    if "spans" in keys and "processes" in keys:
        return True
    return "data" in keys and _TRACE_LIST.match(keys["data"]) is not None


JAEGER = JsonFormat("jaeger", _recognises, _read)
