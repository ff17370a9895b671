"""OTLP/JSON traces and logs, as the Collector's file exporter and Grafana Tempo write them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from msgspec import Raw

from evalhouse.core.records import Attributes, Record, Span
from evalhouse.core.values import flatten
from evalhouse.readers.format import JsonFormat
from evalhouse.readers.parts import UNREADABLE, read_each
from evalhouse.readers.spans.containers import otlp_schema as otlp
from evalhouse.readers.spans.containers.envelope import mark_failure, plain_id
from evalhouse.readers.spans.conventions.genai_events import LogFragments
from evalhouse.readers.spans.conventions.interpret import interpret

_LARGEST_WHOLE = 32 << 20
_PARTIAL = (1, "PARTIAL")
# A Collector writes its metrics to the same file. They say nothing of a run, but are no fault.
_SIGNALS = frozenset(
    {"resourceSpans", "resourceLogs", "resourceMetrics"}
    | {"resource_spans", "resource_logs", "resource_metrics"}
)

# Not strict, because OTLP writes 64-bit integers as strings.
_WHOLE = msgspec.json.Decoder(otlp.Export[otlp.Span], strict=False)
_OUTLINE = msgspec.json.Decoder(otlp.Export[Raw], strict=False)
_SPAN = msgspec.json.Decoder(otlp.Span, strict=False)
_LOG_RECORD = msgspec.json.Decoder(otlp.LogRecord, strict=False)

# An attribute's name is a value in OTLP, so every key of an object is the protocol's own.
_SNAKE_KEY = re.compile(rb'("[a-z]+(?:_[a-z]+)+")(?=\s*:)')
_SNAKE_START = re.compile(rb'"resource_(?:spans|logs)"\s*:')
_WRAPPED = re.compile(rb'\{\s*"(?:resourceSpans|resource_spans|batches)"')


def _camel_case(document: bytes) -> bytes:
    """The document with OTLP's keys, where a protobuf printer kept the schema's snake_case."""
    if not _SNAKE_START.search(document, 0, 200):
        return document
    pieces = _SNAKE_KEY.split(document)
    keys = pieces[1::2]
    camel = {key: re.sub(rb"_(.)", lambda letter: letter[1].upper(), key) for key in set(keys)}
    pieces[1::2] = map(camel.__getitem__, keys)
    return b"".join(pieces)


def read_export(document: bytes) -> Iterator[Record]:
    """The spans of one export request, and the messages among its log records."""
    return _records(_export(_camel_case(document)))


def read_line(line: bytes) -> Iterator[Record] | None:
    """The records in a line of a Collector's file. None for any other line, or a damaged one."""
    try:
        return _records(_export(line)) if line.startswith(b'{"resourceSpans"') else None
    except UNREADABLE:
        return None


def _export(document: bytes) -> otlp.Export[Any]:
    """Decode the export whole, or if large or damaged as an outline, read one span at a time."""
    if len(document) <= _LARGEST_WHOLE:
        with suppress(*UNREADABLE):
            return _WHOLE.decode(document)
    return _OUTLINE.decode(document)


def _records(export: otlp.Export[Any]) -> Iterator[Record]:
    is_cut = export.status in _PARTIAL
    export = export.trace or export.result or export
    for batch in export.resource_spans or export.batches or ():
        resource = otlp.plain_attributes(batch.resource.attributes if batch.resource else None)
        read = partial(_span, flatten(resource), is_cut)
        for scope in batch.scope_spans or batch.instrumentation_library_spans or ():
            yield from read_each("span", scope.spans or (), read)
    for logs in export.resource_logs or ():
        read_log = partial(_fragment, LogFragments())
        for log_scope in logs.scope_logs or ():
            yield from read_each("log record", log_scope.log_records or (), read_log)


def _span(resource: Attributes, is_cut: bool, source: otlp.Span | Raw) -> tuple[Record, ...]:
    if isinstance(source, Raw):
        source = _SPAN.decode(source)
    parent = source.parent_span_id
    span = Span(
        plain_id(source.trace_id),
        plain_id(source.span_id),
        plain_id(parent) if parent else None,
        name=source.name,
        started_ns=source.start_time_unix_nano or None,
        ended_ns=source.end_time_unix_nano or None,
        resource=resource,
    )
    if (status := source.status) and status.code:
        mark_failure(span, status.code, status.message)
    if is_cut and not parent:
        span.status = "open"
    events = (
        [(event.name, otlp.plain_attributes(event.attributes)) for event in source.events]
        if source.events
        else ()
    )
    attributes = otlp.plain_attributes(source.attributes)
    return interpret(span, attributes, events, source.dropped_attributes_count)


def _fragment(fragments: LogFragments, data: Raw) -> tuple[Record, ...]:
    record = _LOG_RECORD.decode(data)
    return fragments.read(
        plain_id(record.trace_id or ""),
        plain_id(record.span_id or ""),
        record.time_unix_nano or record.observed_time_unix_nano,
        record.event_name,
        record.body.plain() if record.body else None,
        otlp.plain_attributes(record.attributes),
    )


def _wraps_export(keys: Mapping[str, Raw], wrapper: str) -> bool:
    return wrapper in keys and _WRAPPED.match(keys[wrapper]) is not None


def _is_otlp(keys: Mapping[str, Raw]) -> bool:
    return not _SIGNALS.isdisjoint(keys) or _wraps_export(keys, "result")


def _is_tempo(keys: Mapping[str, Raw]) -> bool:
    return "batches" in keys or _wraps_export(keys, "trace")


OTLP = JsonFormat("otlp", _is_otlp, read_export)
TEMPO = JsonFormat("tempo", _is_tempo, read_export)
