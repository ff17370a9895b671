"""What the console exporters of OpenTelemetry's Python SDK print: spans, and log records."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw, Struct

from evalhouse.core.records import Attributes, Record, Span
from evalhouse.core.values import epoch_ns, flatten, parsed_object
from evalhouse.readers.format import JsonFormat
from evalhouse.readers.spans.containers.envelope import (
    SpanContext,
    SpanEvent,
    mark_failure,
    plain_id,
)
from evalhouse.readers.spans.conventions.genai_events import LogFragments
from evalhouse.readers.spans.conventions.interpret import interpret


class _Status(Struct, frozen=True):
    status_code: str | None = None
    description: str | None = None


class _Printed(SpanContext):
    """What the console exporter prints: a span, with a `context`, or a log record, without."""

    context: SpanContext | None = None
    name: str | None = None
    parent_id: str | None = None
    start_time: str | None = None
    end_time: str | None = None
    status: _Status = _Status()
    attributes: Attributes | None = None
    events: list[SpanEvent] | None = None
    resource: Raw = Raw(b"null")
    timestamp: str | None = None
    observed_timestamp: str | None = None
    event_name: str | None = None
    body: Any = None


_PRINTED = msgspec.json.Decoder(_Printed)


def _read(document: bytes) -> tuple[Record, ...]:
    printed = _PRINTED.decode(document)
    if printed.context is None:
        return _fragment(printed)
    span = Span(
        plain_id(printed.context.trace_id),
        plain_id(printed.context.span_id),
        plain_id(printed.parent_id or ""),
        name=printed.name,
        started_ns=epoch_ns(printed.start_time),
        ended_ns=epoch_ns(printed.end_time),
        resource=_resource(bytes(printed.resource)),
    )
    mark_failure(span, printed.status.status_code, printed.status.description)
    events = [(event.name, event.attributes or {}) for event in printed.events or ()]
    return interpret(span, printed.attributes or {}, events)


def _fragment(printed: _Printed) -> tuple[Record, ...]:
    return LogFragments().read(
        plain_id(printed.trace_id),
        plain_id(printed.span_id),
        epoch_ns(printed.timestamp or printed.observed_timestamp),
        printed.event_name,
        printed.body,
        printed.attributes or {},
    )


@lru_cache(maxsize=16)
def _resource(data: bytes) -> Attributes:
    """The resource's attributes, which stand bare in early versions."""
    resource = parsed_object(data.decode())
    return flatten(parsed_object(resource.get("attributes", resource)))


def _recognises(keys: Mapping[str, Raw]) -> bool:
    is_span = "context" in keys and bytes(keys.get("kind", b"")).startswith(b'"SpanKind.')
    return is_span or ("severity_number" in keys and "span_id" in keys)


CONSOLE = JsonFormat("otel-console", _recognises, _read)
