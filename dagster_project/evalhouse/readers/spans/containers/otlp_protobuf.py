"""OTLP in protobuf: one export request, or the length-prefixed frames of the Collector's files."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from io import BytesIO
from typing import TYPE_CHECKING, Any, BinaryIO

import zstandard

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Attributes, Record, Rejection, Span
from evalhouse.core.values import LAST_NS, flatten
from evalhouse.readers.format import FileFormat, Tally
from evalhouse.readers.limits import check_expansion
from evalhouse.readers.parts import UNREADABLE, read_each, reason_for
from evalhouse.readers.spans.containers.envelope import mark_failure
from evalhouse.readers.spans.containers.otlp_json import read_export
from evalhouse.readers.spans.conventions.genai_events import LogFragments
from evalhouse.readers.spans.conventions.interpret import interpret

if TYPE_CHECKING:
    from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
    from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
    from opentelemetry.proto.trace.v1.trace_pb2 import Span as ProtoSpan

MAX_BATCH_BYTES = 256 << 20

# A request repeats field 1 and its length, and each then starts with its resource or its scopes.
_BATCH_TAG = b"\n"
_REQUEST = re.compile(rb"\n[\x80-\xff]{0,4}[\x01-\x7f][\n\x12]")
_FRAME = re.compile(rb"[\x00-\x10].{3}(?:\n|\x28\xb5\x2f\xfd)", re.DOTALL)
_DAMAGED = "The protobuf holds no OTLP spans or logs here, or is damaged. Export it again."
_TOO_LARGE = f"A batch is over {MAX_BATCH_BYTES >> 20} MB, or damaged. Export smaller batches."


def _read(file: BinaryIO, tally: Tally) -> Iterator[Record]:
    is_request = _REQUEST.match(file.read(8))
    file.seek(0)
    if is_request:
        yield from _read_request(file, tally)
        return
    unpacked = 0
    while length := file.read(4):
        frame = _take(file, int.from_bytes(length.ljust(4, b"\x01")))
        if frame.startswith(zstandard.FRAME_HEADER):
            frame = _decompress(frame)
        unpacked += len(frame)
        check_expansion(unpacked, file.tell())
        yield from _confined(partial(_read_frame, tally), frame)


def _take(file: BinaryIO, size: int) -> bytes:
    if size > MAX_BATCH_BYTES:
        raise BadRecordError(_TOO_LARGE)
    data = file.read(size)
    if len(data) < size:
        raise BadRecordError(
            "The file ends in the middle of a batch. If it is still being written, the next "
            "build loads the rest."
        )
    return data


def _confined(read: Callable[[bytes], Iterator[Record]], data: bytes) -> Iterator[Record]:
    """Read one batch. If it is damaged it is rejected, and those that follow are still read."""
    try:
        yield from read(data)
    except UNREADABLE as error:
        yield Rejection(reason_for(error))


def _read_frame(tally: Tally, frame: bytes) -> Iterator[Record]:
    if len(frame) > MAX_BATCH_BYTES:
        raise BadRecordError(_TOO_LARGE)
    if not frame.startswith(b"{"):
        return _read_request(BytesIO(frame), tally)
    # The Collector also frames JSON when it compresses it.
    tally(len(frame))
    return read_export(frame)


def _decompress(frame: bytes) -> bytes:
    """Unpack a frame, to just past the limit. A damaged one stays as it is, and is rejected."""
    data = bytearray()
    try:
        for chunk in zstandard.ZstdDecompressor().read_to_iter(frame):
            data += chunk
            if len(data) > MAX_BATCH_BYTES:
                break
    except zstandard.ZstdError:
        return frame
    return bytes(data)


def _read_request(file: BinaryIO, tally: Tally) -> Iterator[Record]:
    """Read a request one batch at a time, since many written end to end read as one."""
    while tag := file.read(1):
        if tag != _BATCH_TAG:
            raise BadRecordError(_DAMAGED)
        batch = _take(file, _varint(file))
        tally(len(batch))
        yield from _confined(_read_batch, batch)


def _varint(file: BinaryIO) -> int:
    number = 0
    for shift in range(0, 35, 7):
        byte = _take(file, 1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise BadRecordError(_DAMAGED)


def _read_batch(data: bytes) -> Iterator[Record]:
    """Read a batch as spans or as logs, whichever makes sense. Nothing marks which it is."""
    from opentelemetry.proto.logs.v1.logs_pb2 import ResourceLogs
    from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans

    if traces := _parse(ResourceSpans, data):
        spans = [span for scope in traces.scope_spans for span in scope.spans]
        if not spans or any(len(span.trace_id) == 16 for span in spans):
            resource = flatten(_attributes(traces.resource.attributes))
            return read_each("span", spans, partial(_span, resource))
    if logs := _parse(ResourceLogs, data):
        records = [record for scope in logs.scope_logs for record in scope.log_records]
        if any(record.time_unix_nano or record.observed_time_unix_nano for record in records):
            return read_each("log record", records, partial(_fragment, LogFragments()))
    raise BadRecordError(_DAMAGED)


def _parse(message_type: Any, data: bytes) -> Any:
    from google.protobuf.message import DecodeError

    try:
        return message_type.FromString(data)
    except DecodeError:
        return None


def _span(resource: Attributes, source: "ProtoSpan") -> tuple[Record, ...]:
    started, ended = source.start_time_unix_nano, source.end_time_unix_nano
    if max(started, ended) > LAST_NS:
        raise BadRecordError("Its time is after 2262. Check the clock.")
    span = Span(
        source.trace_id.hex(),
        source.span_id.hex(),
        source.parent_span_id.hex(),
        name=source.name,
        started_ns=started or None,
        ended_ns=ended or None,
        resource=resource,
    )
    mark_failure(span, source.status.code, source.status.message)
    events = [(event.name, _attributes(event.attributes)) for event in source.events]
    return interpret(span, _attributes(source.attributes), events, source.dropped_attributes_count)


def _fragment(fragments: LogFragments, record: "LogRecord") -> tuple[Record, ...]:
    return fragments.read(
        record.trace_id.hex(),
        record.span_id.hex(),
        record.time_unix_nano or record.observed_time_unix_nano,
        record.event_name,
        _plain(record.body),
        _attributes(record.attributes),
    )


def _attributes(pairs: Iterable["KeyValue"]) -> Attributes:
    return {pair.key: (value := pair.value).string_value or _plain(value) for pair in pairs}


def _plain(value: "AnyValue") -> Any:
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [_plain(item) for item in value.array_value.values]
        case "kvlist_value":
            return _attributes(value.kvlist_value.values)
        case "bytes_value":
            return b64encode(value.bytes_value).decode()
        case scalar:
            return getattr(value, scalar)


PROTOBUF = FileFormat("otlp", lambda head: bool(_REQUEST.match(head) or _FRAME.match(head)), _read)
