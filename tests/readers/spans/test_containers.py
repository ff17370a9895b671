import base64
import json
import re

import pytest
import zstandard
from google.protobuf import json_format
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Message, Rejection, Span
from evalhouse.readers.spans.containers import otlp_protobuf
from tests.readers.spans.building import (
    PARENT_ID,
    SPAN_ID,
    TRACE_ID,
    format_of,
    otlp,
    otlp_span,
    read_binary,
    read_document,
    span_of,
)
from tests.support.traces import any_value

VALUES = {"text": "", "zero": 0, "no": False, "half": 0.5, "list": [1, "a"], "user": {"id": 7}}
FAILED = otlp(
    otlp_span(
        VALUES,
        startTimeUnixNano="1798893901904196493",
        status={"code": 2, "message": "late"},
        droppedAttributesCount=3,
    )
)


def protobuf(document, message_type=TracesData):
    def as_base64(match):
        return f'{match[1]}{base64.b64encode(bytes.fromhex(match[2])).decode()}"'

    text = re.sub(r'(Id": ")(\w+)"', as_base64, json.dumps(document))
    return json_format.Parse(text, message_type())


def framed(*frames):
    return b"".join(len(frame).to_bytes(4) + frame for frame in frames)


def logs(*records):
    return {"resourceLogs": [{"scopeLogs": [{"logRecords": list(records)}]}]}


def log_record(name, body):
    ids = {"traceId": TRACE_ID, "spanId": SPAN_ID}
    return {**ids, "timeUnixNano": "5", "eventName": name, "body": any_value(body)}


def test_otlp_keeps_every_type_of_value_and_exact_nanoseconds():
    (span,) = read_document(FAILED)
    assert (span.started_ns, span.ended_ns) == (1798893901904196493, None)
    assert (span.status, span.error) == ("error", "late")
    assert span.attributes == {
        **{name: value for name, value in VALUES.items() if name != "user"},
        "user.id": 7,
        "otel.dropped_attributes_count": 3,
    }


@pytest.mark.parametrize("snake_case", [False, True])
def test_a_generic_protobuf_printer_gives_the_same_span(snake_case):
    printed = json_format.MessageToDict(protobuf(FAILED), preserving_proto_field_name=snake_case)
    assert read_document(printed) == read_document(FAILED)


@pytest.mark.parametrize(
    "wrapped",
    [{"batches": FAILED["resourceSpans"]}, {"trace": FAILED, "metrics": {}}, {"result": FAILED}],
)
def test_the_wrappers_of_tempo_and_jaeger_give_the_same_span(wrapped):
    assert read_document(wrapped) == read_document(FAILED)


def test_a_trace_that_tempo_cut_has_an_open_root():
    cut = {"trace": otlp(otlp_span(parentSpanId=""), otlp_span()), "status": "PARTIAL"}
    assert [span.status for span in read_document(cut)] == ["open", "ok"]


def test_a_parent_of_zeros_is_no_parent():
    assert span_of(parentSpanId="0" * 16).parent_span_id is None


@pytest.mark.parametrize(
    "fault", [{"spanId": ""}, {"startTimeUnixNano": "soon"}, {"endTimeUnixNano": str(2**63)}]
)
def test_a_bad_span_costs_only_itself(fault):
    before, bad, after = read_document(otlp(otlp_span(), otlp_span(**fault), otlp_span()))
    assert before == after == span_of()
    assert before.resource is after.resource
    assert bad.reason.startswith("span 2: ")


def test_metrics_and_ordinary_logs_give_nothing():
    assert read_document({"resourceMetrics": [{}]}) == []
    assert read_document(logs(log_record("", "started"), {"body": any_value("no ids")})) == []


def test_log_records_of_one_instant_keep_their_order():
    texts = ["z", "a", "z", "m"]
    document = logs(*(log_record("gen_ai.user.message", {"content": text}) for text in texts))
    fragments = sorted(read_document(document), key=lambda span: span.part)
    assert [span.input_messages[0].content for span in fragments] == texts
    assert len({span.part for span in fragments}) == 4
    assert list(read_binary(protobuf(document, LogsData).SerializeToString())) == fragments


def test_the_console_exporter_prints_log_records_too():
    (fragment,) = read_document(
        {
            "body": {"message": {"content": "Hello"}, "index": 0},
            "severity_number": 9,
            "attributes": {"event.name": "gen_ai.choice"},
            "timestamp": "2026-12-01T09:00:00Z",
            "trace_id": f"0x{TRACE_ID}",
            "span_id": f"0x{SPAN_ID}",
        }
    )
    assert (fragment.trace_id, fragment.span_id) == (TRACE_ID, SPAN_ID)
    assert fragment.output_messages == (Message("assistant", "Hello"),)


def test_frames_may_be_compressed_protobuf_or_json():
    request = protobuf(FAILED).SerializeToString()
    frames = zstandard.compress(request), zstandard.compress(json.dumps(FAILED).encode()), request
    assert list(read_binary(framed(*frames))) == read_document(FAILED) * 3


def test_a_damaged_frame_costs_only_itself_and_a_cut_one_ends_the_file():
    request = protobuf(FAILED).SerializeToString()
    records = read_binary(framed(request, b"\n\x03\xff\xff\xff", request, request)[:-9])
    assert [type(next(records)) for _ in range(3)] == [Span, Rejection, Span]
    with pytest.raises(BadRecordError, match="ends in the middle"):
        next(records)


def test_a_frame_that_expands_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(otlp_protobuf, "MAX_BATCH_BYTES", 1 << 20)
    (rejection,) = read_binary(framed(zstandard.compress(bytes(2 << 20))))
    assert "Export smaller batches" in rejection.reason


@pytest.mark.parametrize("error", [True, "true"])
def test_jaeger_pads_ids_and_takes_no_link_for_a_parent(error):
    span = {
        "traceID": TRACE_ID.lstrip("0"),
        "spanID": SPAN_ID.lstrip("0"),
        "references": [
            {"refType": "FOLLOWS_FROM", "spanID": "1"},
            {"refType": "CHILD_OF", "spanID": PARENT_ID},
        ],
        "startTime": 5,
        "duration": 2,
        "processID": "p1",
        "tags": [{"key": "error", "value": error}],
    }
    trace = {"spans": [span, {}], "processes": {"p1": {"serviceName": "support"}}}
    read, rejection = read_document(trace)
    assert read == Span(
        TRACE_ID,
        SPAN_ID,
        PARENT_ID,
        status="error",
        started_ns=5000,
        ended_ns=7000,
        resource={"service.name": "support"},
    )
    assert isinstance(rejection, Rejection)


ROW = {
    "context.trace_id": TRACE_ID,
    "context.span_id": SPAN_ID,
    "span_kind": "RETRIEVER",
    "start_time": 1_798_893_901_904,
    "attributes.task_id": 7.0,
    "attributes.retrieval.documents": [{"document.id": "d1"}, {"document": {"id": 2}}],
}


@pytest.mark.parametrize(
    "document",
    [ROW, {name: {"0": cell} for name, cell in ROW.items()}, {"data": [ROW], "next_cursor": None}],
    ids=["records", "columns", "page"],
)
def test_phoenix_is_read_in_each_layout(document):
    (span,) = read_document(document)
    assert (span.kind, span.doc_ids) == ("retrieval", ("d1", "2"))
    assert span.started_ns == 1_798_893_901_904_000_000
    assert json.dumps(span.attributes) == '{"task_id": 7}'


@pytest.mark.parametrize(
    "document",
    [
        {"run_id": "r1", "messages": [], "context": {}, "kind": "chat", "result": {"ok": True}},
        {"trace": {"id": "t"}, "observations": []},
        {"data": [{"traceId": "t", "type": "SPAN"}], "meta": {}},
        {"info": {}, "data": {"spans": []}},
    ],
)
def test_other_formats_are_left_to_their_readers(document):
    assert format_of(document) is None
