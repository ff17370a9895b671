"""The parts of OTLP/JSON that are read. Every field has a default, since writers omit them."""

from typing import Any, Generic, TypeVar

from msgspec import Raw, Struct

from evalhouse.core.records import Attributes
from evalhouse.core.values import Nanoseconds

T = TypeVar("T")


class _Message(Struct, rename="camel", gc=False):
    pass


class Value(_Message):
    string_value: str | None = None
    int_value: int | None = None
    double_value: float | None = None
    bool_value: bool | None = None
    bytes_value: str | None = None
    array_value: "Values | None" = None
    kvlist_value: "Pairs | None" = None

    def plain(self) -> Any:
        if self.int_value is not None:
            return self.int_value
        if self.string_value is not None:
            return self.string_value
        if self.bool_value is not None:
            return self.bool_value
        if self.double_value is not None:
            return self.double_value
        if self.array_value is not None:
            return [value.plain() for value in self.array_value.values or ()]
        if self.kvlist_value is not None:
            return plain_attributes(self.kvlist_value.values)
        return self.bytes_value


class Pair(_Message):
    key: str = ""
    value: Value | None = None


class Values(_Message):
    values: list[Value] | None = None


class Pairs(_Message):
    values: list[Pair] | None = None


def plain_attributes(pairs: list[Pair] | None) -> Attributes:
    attributes = {}
    for pair in pairs or ():
        if value := pair.value:
            attributes[pair.key] = value.string_value or value.plain()
    return attributes


class Status(_Message):
    code: int | str | None = None
    message: str | None = None


class Event(_Message):
    name: str = ""
    attributes: list[Pair] | None = None


class Span(_Message):
    trace_id: str = ""
    span_id: str = ""
    parent_span_id: str | None = None
    name: str | None = None
    start_time_unix_nano: Nanoseconds | None = None
    end_time_unix_nano: Nanoseconds | None = None
    attributes: list[Pair] | None = None
    dropped_attributes_count: int | None = None
    status: Status | None = None
    events: list[Event] | None = None


class LogRecord(_Message):
    trace_id: str | None = None
    span_id: str | None = None
    time_unix_nano: Nanoseconds | None = None
    observed_time_unix_nano: Nanoseconds | None = None
    event_name: str | None = None
    body: Value | None = None
    attributes: list[Pair] | None = None


class Resource(_Message):
    attributes: list[Pair] | None = None


class ScopeSpans(_Message, Generic[T]):
    spans: list[T] | None = None


class ResourceSpans(_Message, Generic[T]):
    resource: Resource | None = None
    scope_spans: list[ScopeSpans[T]] | None = None
    instrumentation_library_spans: list[ScopeSpans[T]] | None = None


class ScopeLogs(_Message):
    log_records: list[Raw] | None = None


class ResourceLogs(_Message):
    scope_logs: list[ScopeLogs] | None = None


class Export(_Message, Generic[T]):
    """An export request. Tempo says `batches` or wraps it in `trace`, and Jaeger in `result`."""

    resource_spans: list[ResourceSpans[T]] | None = None
    batches: list[ResourceSpans[T]] | None = None
    resource_logs: list[ResourceLogs] | None = None
    trace: "Export[T] | None" = None
    result: "Export[T] | None" = None
    status: int | str | None = None
