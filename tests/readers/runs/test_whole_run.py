import contextlib
import copy
import json
from datetime import UTC, datetime

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Run
from evalhouse.readers.runs import FORMATS, read_run


def test_the_envelope_describes_the_root():
    run = read_run(
        {
            "run_id": "r1",
            "metadata": {"task_id": "t", "team": "old"},
            "team": "new",
            "started_at": datetime(2026, 12, 1, 9, tzinfo=UTC),
            "latency_ms": 840,
            "usage": {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 5},
            "outcomes": {"success": True, "graded": "fail", "later": None},
            "input": "Hi",
            "output": {"b": 1, "a": 2},
        }
    )
    (root,) = run.spans
    assert (run.run_id, root.status, root.input, root.answer) == ("r1", "ok", "Hi", '{"a":2,"b":1}')
    assert (root.started_ns, root.latency_ms) == (1796115600 * 10**9, 840)
    assert (root.input_tokens, root.cache_read_tokens, root.output_tokens) == (100, 90, 5)
    assert root.attributes == {
        "task_id": "t",
        "team": "new",
        "outcomes.success": True,
        "outcomes.graded": 0,
    }


def test_ids_and_versions_keep_their_spelling_while_arguments_stay_numbers(read_object):
    (run,) = read_object(
        b'{"run_id": 1.10, "task_id": 7, "metadata": {"agent_version": 2.0}, "output": "",'
        b'"tool_versions": {"pay": 3.10}, "latency_ms": 1.50,'
        b'"tool_calls": [{"name": "pay", "arguments": {"amount": 49.50}}]}'
    )
    root, call = run.spans
    assert (run.run_id, root.latency_ms, call.input) == ("1.10", 1.5, '{"amount":49.5}')
    assert root.attributes == {"task_id": "7", "agent_version": "2.0", "tool_versions.pay": "3.10"}


@pytest.mark.parametrize("time", [1796115600.5, 1796115600500, 1796115600500000000])
def test_epoch_times_are_read_in_any_unit(time):
    assert read_run({"started_at": time}).spans[0].started_ns == 1796115600_500_000_000


@pytest.mark.parametrize(
    ("call", "status"),
    [
        ({"name": "f", "arguments": {"a": 1}}, "ok"),
        ({"tool": "f", "args": {"a": 1}, "error": "boom"}, "error"),
        ({"tool_name": "f", "input": '{"a": 1}', "status": "denied"}, "blocked"),
        ({"type": "function", "function": {"name": "f", "arguments": '{"a":1}'}}, "ok"),
        ({"name": "f", "parameters": {"a": 1}, "success": False}, "error"),
        ({"name": "f", "params": {"a": 1}, "status": 503}, "error"),
    ],
)
def test_listed_calls_are_read_as_people_spell_them(call, status):
    span = read_run({"output": "Done", "tool_calls": [call]}).spans[1]
    assert (span.kind, span.name, span.input, span.status) == ("tool", "f", '{"a":1}', status)


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({}, "open"),
        ({"error": "boom"}, "error"),
        ({"status": "timeout"}, "error"),
        ({"status": "done"}, "ok"),
    ],
)
def test_a_run_without_an_answer_may_say_how_it_ended(fields, status):
    assert read_run({"input": "Hi", **fields}).spans[0].status == status


def test_an_answer_that_mentions_a_role_is_data():
    assert read_run({"output": [{"role": "user"}]}).spans[0].answer == '[{"role":"user"}]'


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"latency_ms": "fast"}, "'latency_ms'.*'fast' is not a number"),
        ({"started_at": "9999-01-01"}, "'started_at'.*cannot be the year"),
        ({"cohorts": ["a"]}, "'cohorts' must be an object"),
        ({"outcomes": {"success": "maybe"}}, "'outcomes.success'"),
        ({"task_id": {"a": 1}}, "'task_id'.*must be text"),
        ({"messages": "Hi"}, "'messages' must be a list"),
        ({"messages": [{"role": "usr", "content": "Hi"}]}, "Item 1 of 'messages'.*'role'"),
        ({"tool_calls": ["f", {"arguments": {}}]}, "Item 2 of 'tool_calls'.*no name"),
        ({"events": [{"type": "model_call", "input_tokens": -1}]}, "Item 1 of 'events'.*input_tok"),
        ({"output": object()}, "JSON values"),
    ],
)
def test_a_refusal_names_the_field(fields, reason):
    with pytest.raises(BadRecordError, match=reason):
        read_run(fields)


@pytest.mark.parametrize(
    "value",
    [
        {},
        {"name": "package", "version": "1"},
        {"messages": ["a", "b"]},
        {"events": [{"type": "click"}]},
        {"id": "t", "input": "Hi", "ideal": "Hello"},
        {"run_id": "r", "criterion": "c", "score": 1},
        {"request": {"url": "/"}, "response": {"status": 200}},
    ],
)
def test_other_objects_are_not_runs(format_of, value):
    assert format_of(json.dumps(value).encode()) is None


MESSAGES = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "usage": {"input_tokens": 1}, "tool_calls": [{"id": "c", "name": "f"}]},
    {"role": "tool", "tool_call_id": "c", "content": "1"},
]
EVENTS = [
    {"type": "model_call", "id": "m", "output": "a", "at": 1, "cost": 1},
    {"type": "tool_call", "call_id": "c", "name": "f", "parent": "m", "work_id": "w"},
    {"type": "guardrail", "action": "block", "tool": "f"},
    {"type": "tool_result", "work_id": "w", "status": "ok", "error": None},
    {"type": "retrieval", "documents": [{"id": 1}]},
    {"type": "answer", "text": "a", "span_id": "s"},
]
SAMPLES = [
    {"run_id": "r", "messages": MESSAGES, "outcomes": {"a": 1}, "metadata": {"task_id": 1}},
    {"input": "Hi", "events": EVENTS, "started_at": "2026-01-01", "cohorts": {"a": "b"}},
    {"input": "Hi", "output": "a", "tool_calls": [{"function": {"name": "f"}, "ok": True}]},
    {"run_id": "r", "request": {"messages": MESSAGES}, "response": {"id": "i", "created": 1}},
    {"request": {"messages": MESSAGES}, "response": {"usage": {"prompt_tokens": 1}}},
    {"task_id": 1, "reward": 1, "traj": MESSAGES, "info": {"error": None}},
    {
        "suite_name": "s",
        "pipeline_name": "p",
        "user_task_id": "u",
        "messages": MESSAGES,
        "duration": 1,
    },
]
ODD_VALUES = [
    None,
    True,
    -1,
    10**30,
    1e308,
    "",
    "root",
    [],
    [[1]],
    [{}],
    {},
    {"a": {"b": []}},
    msgspec.Raw(b"1.10"),
    msgspec.Raw(b"1e999"),
]


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@settings(max_examples=400)
@given(st.sampled_from(SAMPLES), st.randoms())
def test_a_mutated_object_is_refused_or_gives_well_typed_spans(sample, rng):
    value = copy.deepcopy(sample)
    for holder, key in rng.sample(list(places(value)), 2):
        holder[key] = rng.choice(ODD_VALUES)
    data = msgspec.json.encode(value)
    for format in FORMATS:
        with contextlib.suppress(BadRecordError, msgspec.DecodeError):
            format.recognises(msgspec.json.decode(data, type=dict[str, msgspec.Raw]))
            check_records(list(format.read(data)))


def check_records(records):
    for record in records:
        try:
            assert msgspec.json.decode(msgspec.json.encode(record), type=type(record)) == record
        except msgspec.DecodeError as error:
            pytest.fail(f"a field has the wrong type: {error}")
        if isinstance(record, Run):
            assert all(abs(span.started_ns or 0) < 2**63 for span in record.spans)
            ids = [span.span_id for span in record.spans]
            assert len(set(ids)) == len(ids)
            assert all(s.parent_span_id in ids[:n] for n, s in enumerate(record.spans) if n)


def test_the_documented_examples_are_whole_runs(pytestconfig, read_object):
    page = (pytestconfig.rootpath / "docs" / "run-format.md").read_text(encoding="utf-8")
    examples = [block.partition("```")[0] for block in page.split("```json")[1:]]
    assert len(examples) == 3
    for example in examples:
        records = read_object(example.encode())
        spans = records[0].spans if isinstance(records[0], Run) else records
        assert {(span.status, span.defect) for span in spans} == {("ok", None)}


@pytest.mark.parametrize(
    ("listed", "tools"),
    [(["lookup", "refund"], ["lookup", "refund"]), (["c1"], ["lookup"]), (1, ["lookup"])],
)
def test_a_listed_call_that_the_transcript_lacks_is_kept(listed, tools):
    call = {"id": "c1", "type": "function", "function": {"name": "lookup", "arguments": "{}"}}
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": [call]}]
    spans = read_run({"messages": messages, "tool_calls": listed}).spans
    assert [span.name for span in spans if span.kind == "tool"] == tools
    assert len({span.span_id for span in spans}) == len(spans)
