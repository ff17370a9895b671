"""Variants of the formats that `tests/pipeline/test_formats.py` builds, and their bad input."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.records import Rejection
from evalhouse.readers.tables import read_table
from evalhouse.readers.traces import can_be_cut
from tests.pipeline.format_cases import ATIF, FILES, summarised
from tests.readers.exports.reading import documents, read_bytes
from tests.readers.exports.test_mutations import ODD_VALUES, check, places
from tests.support.traces import pairs, run

SAMPLES = Path(__file__).parent.parent / "fixtures" / "formats"
START = 1_796_115_600
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "refund"}
TRACE, SPAN, PARENT = "a" * 32, "b" * 16, "c" * 16
FLAT_SPANS = {
    "by hand": {
        "trace_id": f"0x{TRACE}",
        "span_id": SPAN,
        "parent_span_id": PARENT,
        "name": "x",
        "start_time": START + 0.0,
        "end_time": START + 2.0,
        "attributes": TOOL,
        "status": {"code": "ERROR", "description": "No"},
        "resource": {"service.version": "2"},
    },
    "OTLP without its envelope": {
        "traceId": TRACE,
        "spanId": SPAN,
        "parentSpanId": PARENT,
        "name": "x",
        "startTimeUnixNano": f"{START}000000000",
        "endTimeUnixNano": f"{START + 2}000000000",
        "attributes": pairs(TOOL),
        "status": {"code": 2, "message": "No"},
        "resource": {"attributes": pairs({"service.version": "2"})},
    },
    "JavaScript's console": {
        "traceId": TRACE,
        "id": SPAN,
        "parentSpanContext": {"spanId": PARENT},
        "name": "x",
        "timestamp": START * 10**6,
        "duration": 2e6,
        "attributes": TOOL,
        "status": {"code": 2, "message": "No"},
        "resource": {"attributes": {"service.version": "2"}},
    },
    "JavaScript's span": {
        "_spanContext": {"traceId": TRACE, "spanId": SPAN},
        "parentSpanId": PARENT,
        "name": "x",
        "startTime": [START, 0],
        "duration": [2, 0],
        "attributes": TOOL,
        "status": {"code": 2, "message": "No"},
        "resource": {"_attributes": {"service.version": "2"}},
    },
    "ClickHouse": {
        "TraceId": TRACE,
        "SpanId": SPAN,
        "ParentSpanId": PARENT,
        "SpanName": "x",
        "Timestamp": "2026-12-01 09:00:00.000000000",
        "Duration": "2000000000",
        "SpanAttributes": TOOL,
        "StatusCode": "Error",
        "StatusMessage": "No",
        "ResourceAttributes": {"service.version": "2"},
    },
}


def lines(values):
    return "".join(f"{json.dumps(value)}\n" for value in values).encode()


def promptfoo_rows():
    return documents(SAMPLES / "promptfoo/results.jsonl")


@pytest.mark.parametrize("wrap", [lambda span: [span], lambda span: {"spans": [span]}])
@pytest.mark.parametrize("name", FLAT_SPANS)
def test_a_flat_span_in_any_spelling(name, wrap):
    [span] = read_bytes(json.dumps(wrap(FLAT_SPANS[name])).encode())

    assert (span.trace_id, span.span_id, span.parent_span_id) == (TRACE, SPAN, PARENT)
    assert (span.kind, span.name, span.status, span.error) == ("tool", "refund", "error", "No")
    assert (span.started_ns, span.ended_ns) == (START * 10**9, (START + 2) * 10**9)
    assert span.resource == {"service.version": "2"}


def test_a_flat_span_needs_no_attributes_unless_it_has_unknown_keys():
    bare = {k: v for k, v in FLAT_SPANS["by hand"].items() if k != "attributes"}
    span, refused = read_bytes(lines([bare, bare | {"meta": TOOL}]))
    assert span.span_id == SPAN
    assert isinstance(refused, Rejection)


def test_a_flat_spans_duration_needs_a_unit():
    row = {k: v for k, v in FLAT_SPANS["ClickHouse"].items() if k != "Duration"}
    span, refused = read_bytes(lines([row | {"duration_ms": 1.5}, row | {"duration": 1.5}]))
    assert span.ended_ns - span.started_ns == 1_500_000
    assert "no unit" in refused.reason


def test_clickhouses_columns_of_events_are_read():
    events = {"Events.Name": ["gen_ai.user.message"], "Events.Attributes": [{"content": "Hi"}]}
    row = FLAT_SPANS["ClickHouse"] | {"SpanAttributes": {"gen_ai.operation.name": "chat"}}
    [span] = read_bytes(lines([row | events]))
    assert [each.content for each in span.input_messages] == ["Hi"]


def test_a_langchain_reply_with_a_hosted_call_and_the_older_usage():
    search = {"type": "web_search_call", "id": "w", "status": "failed", "action": {"query": "q"}}
    noted = {"token_usage": {"prompt_tokens": 7, "completion_tokens": 2}, "model_name": "m"}
    reply = {"content": [search, {"type": "text", "text": "No."}], "response_metadata": noted}
    messages = [{"type": "human", "data": {"content": "Q"}}, {"type": "ai", "data": reply}]
    [read] = read_bytes(lines([{"messages": messages}]))
    root, model, call = read.spans
    assert (root.answer, model.model, model.input_tokens) == ("No.", "m", 7)
    assert (call.name, call.status) == ("web_search", "error")


def test_pydantic_ais_structured_answer_is_not_taken_for_an_unread_call():
    part = {"part_kind": "tool-call", "tool_name": "final_result", "args": {"a": 1}}
    [read] = read_bytes(
        lines([{"task_id": "t", "messages": [{"kind": "response", "parts": [part]}]}])
    )
    assert (read.spans[0].answer, read.spans[0].attributes) == ('{"a":1}', {"task_id": "t"})


def test_a_log_is_never_cut_and_a_file_of_runs_is():
    assert not can_be_cut(lines(FILES["cc/cc.jsonl"]))
    assert not can_be_cut(lines(promptfoo_rows()))
    assert can_be_cut(lines(map(run, "abcd")))


def test_another_log_with_types_and_sessions_is_not_dropped_in_silence():
    [refused] = read_bytes(lines([{"type": "click", "sessionId": "s"}] * 2))
    assert "hold no session" in refused.reason


def test_a_damaged_line_of_a_session_costs_only_itself():
    records = read_bytes(lines(FILES["cc/inline.jsonl"]) + b'{"type": "user", "sessionId": "cc-')
    assert [each.line for each in records if isinstance(each, Rejection)] == [7]
    assert sum(getattr(each, "kind", None) == "model" for each in records) == 3


def test_a_later_version_of_atif_is_refused():
    [refused] = read_bytes(lines([ATIF[0] | {"schema_version": "ATIF-v2.0"}]))
    assert "version 1" in refused.reason


def test_promptfoo_prompts_are_versions_and_a_shared_description_names_no_task():
    row = promptfoo_rows()[0]
    rows = [
        row
        | {"prompt": {"raw": "Hi", "label": label}, "testCase": {"description": "d", "vars": given}}
        for label in ("terse", "kind")
        for given in ({"order": 1}, {"order": 2})
    ]
    roots = [each.spans[0] for each in read_bytes(lines(rows))]

    assert [root.resource["service.version"][3:] for root in roots] == ["terse"] * 2 + ["kind"] * 2
    tasks = [root.attributes["task_id"] for root in roots]
    assert tasks[:2] == tasks[2:]
    assert tasks[0] != tasks[1]


def test_a_cached_promptfoo_result_has_no_latency_or_cost():
    row = promptfoo_rows()[0]
    [read] = read_bytes(lines([row | {"response": row["response"] | {"cached": True}}]))
    assert (read.spans[0].latency_ms, read.spans[0].cost_usd) == (None, None)


def promptfoo_run(response, **fields):
    [read] = read_bytes(lines([promptfoo_rows()[0] | {"response": response} | fields]))
    return read.spans


def test_a_promptfoo_provider_that_is_listed_twice_is_two_versions():
    rows = [promptfoo_rows()[0] | {"promptIdx": place} for place in (1, 0, 1)]
    versions = [each.spans[0].resource["service.version"] for each in read_bytes(lines(rows))]
    assert versions == ["v2#2", "v2", "v2#2"]


@pytest.mark.parametrize(
    "output",
    [
        "Thinking: Hm.\n\nSo.\nSignature: x\n\nOn it.\n\n"
        '{"type":"tool_use","name":"pay","input":{"n":1}}',
        'On it.\n{"id":"fc","type":"function_call","arguments":"{\\"n\\":1}","name":"pay"}',
    ],
)
def test_a_call_that_promptfoo_printed_is_a_call(output):
    _, reply, call = promptfoo_run({"output": output})
    assert (call.name, call.input) == ("pay", '{"n":1}')
    assert reply.output_messages[0].content == "On it."


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        ({"prompt": 9, "completion": 5, "total": 17, "cached": 4}, (9, 8, 4)),
        ({"prompt": 0, "completion": 0, "total": 0}, (None, None, None)),
    ],
)
def test_promptfoo_tokens_include_thinking_and_zeros_are_no_count(usage, tokens):
    root = promptfoo_run({"output": "Hi", "tokenUsage": usage})[0]
    assert (root.input_tokens, root.output_tokens, root.cache_read_tokens) == tokens


def test_a_failed_promptfoo_assertion_is_no_crash_when_its_grading_was_stripped():
    spans = promptfoo_run({"output": "Hi"}, gradingResult=None, failureReason=1, error="Wrong")
    assert spans[0].status == "ok"


def test_adk_eval_sets_in_camel_case_and_in_the_first_layout():
    def tasks(content):
        found = read_table("tasks", content)
        return [(each.task_id, each.input, each.ideal, each.expected_tools) for each in found]

    expected = tasks((SAMPLES / "adk/orders.evalset.json").read_bytes())
    turn = {
        "query": "Where is order A17?",
        "expected_tool_use": [{"tool_name": "lookup_order", "tool_input": {"order": "A17"}}],
        "reference": "It has shipped.",
    }
    assert tasks((SAMPLES / "adk/camel-case.json").read_bytes()) == expected
    assert tasks(json.dumps([{"name": "adk-where", "data": [turn]}]).encode()) == expected[:1]


@pytest.fixture(scope="module")
def samples():
    return {
        "atif": [*ATIF[:2], *summarised("s")],
        "claude-code": FILES["cc/cc.jsonl"],
        "tau2": FILES["tau2/one.json"],
        "promptfoo": promptfoo_rows()[::4],
        "spans": list(FLAT_SPANS.values()),
        "pydantic-ai": [documents(SAMPLES / "message-lists/pydantic-ai.json")],
    }


@pytest.mark.parametrize(
    "name", ["atif", "claude-code", "tau2", "promptfoo", "spans", "pydantic-ai"]
)
@given(random=st.randoms(use_true_random=True))
def test_values_of_the_wrong_kind(samples, name, random):
    values = json.loads(json.dumps(samples[name]))
    spots = list(places(values))
    for holder, key in random.sample(spots, 1 + len(spots) // 100):
        holder[key] = random.choice(ODD_VALUES)

    check(lambda: read_bytes(b'{"run_id": "first", "output": ""}\n' + lines(values)))
