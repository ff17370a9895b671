import io
import json
import zipfile

import pytest

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Rejection, Run
from evalhouse.readers.exports import inspect_events, inspect_log
from tests.readers.exports.reading import of_kind, read, read_bytes

HEADER = {"eval": {"task": "support", "task_id": "T"}, "plan": {}}
USAGE = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}


def model_event(**fields):
    return {"event": "model", "model": "m", "output": {"usage": USAGE}, **fields}


def run_of(**sample):
    (run,) = read({**HEADER, "samples": [{"id": 1, "epoch": 2, **sample}]})
    return run


def archive(*members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("_journal/start.json", json.dumps(HEADER))
        for name, value in members:
            file.writestr(f"samples/{name}", json.dumps(value))
    return content.getvalue()


@pytest.mark.parametrize(
    "scoring",
    [
        [
            {"event": "span_begin", "id": "a", "type": "scorers"},
            {"event": "span_begin", "id": "b", "parent_id": "a"},
            model_event(span_id="b"),
        ],
        [{"event": "step", "type": "scorer", "action": "begin"}, model_event()],
    ],
)
def test_a_grading_model_is_no_part_of_the_run(scoring):
    run = run_of(events=[model_event(), *scoring], model_usage={"m": USAGE, "grader": USAGE})

    assert [span.input_tokens for span in run.spans] == [None, 10]


def test_a_sample_without_events_is_read_from_its_messages():
    call = {"id": "c1", "function": "search", "arguments": {"q": "x"}}
    messages = [
        {"role": "user", "content": "Find x"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "", "error": {"message": "down"}},
    ]
    run = run_of(messages=messages, model_usage={"m": USAGE})
    (tool,) = of_kind(run.spans, "tool")

    assert (run.run_id, run.spans[0].input_tokens) == ("T-1-2", 10)
    assert (tool.name, tool.status, tool.error) == ("search", "error", "down")


def test_a_call_that_an_approver_rejects_is_blocked_and_not_approved():
    call = {"id": "c1", "function": "refund", "arguments": {}}
    events = [
        model_event(),
        {"event": "approval", "call": call, "decision": "reject"},
        {"event": "tool", **call, "error": {"type": "approval", "message": "No."}},
        {"event": "approval", "call": call, "decision": "approve"},
        {"event": "tool", "function": "transfer_to_billing", "events": [model_event()]},
    ]

    assert [(span.kind, span.name, span.status) for span in run_of(events=events).spans[2:]] == [
        ("guardrail", "refund", "ok"),
        ("tool", "refund", "blocked"),
        ("approval", "refund", "ok"),
        ("tool", "transfer_to_billing", "ok"),
        ("handoff", "billing", "ok"),
        ("model", "m", "ok"),
    ]


def test_scores_are_outcomes_and_an_unscored_one_is_missing():
    values = {"a": "P", "b": {"x": "C", "y": 0.25}, "c": float("nan"), "d": "unclear"}
    sample = {"id": 1, "scores": {name: {"value": value} for name, value in values.items()}}
    (run,) = read_bytes(archive(("1_epoch_1.json", sample)))
    outcomes = {k: v for k, v in run.spans[0].attributes.items() if k.startswith("outcomes.")}

    assert outcomes == {"outcomes.a": 0.5, "outcomes.b.x": 1, "outcomes.b.y": 0.25}


def test_a_sample_that_was_run_again_counts_once():
    attempts = [("a/b_epoch_1.json", {"id": "a/b", "uuid": uuid}) for uuid in ("first", "second")]
    with pytest.warns(UserWarning, match="Duplicate name"):
        content = archive(*attempts)

    assert [run.run_id for run in read_bytes(content)] == ["second"]


def test_an_oversized_sample_costs_only_itself(monkeypatch):
    monkeypatch.setattr(inspect_log, "MAX_MEMBER_BYTES", 1000)
    content = archive(("1.json", {"id": 1, "input": "x" * 1000}), ("2.json", {"id": 2}))

    assert [type(record) for record in read_bytes(content)] == [Rejection, Run]


def test_an_archive_that_expands_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(inspect_log, "MAX_MEMBER_BYTES", 1000)
    monkeypatch.setattr(inspect_log, "MAX_EXPANSION", 10)

    with pytest.raises(BadRecordError, match="times the size"):
        read_bytes(archive(("1.json", {"id": 1, "input": "x" * 100_000})))


def test_references_cannot_multiply_the_messages_without_limit(monkeypatch):
    monkeypatch.setattr(inspect_events, "MAX_SENT_MESSAGES", 10)
    pool = [{"role": "user", "content": "Hi"}] * 4
    rejection = run_of(message_pool=pool, events=[model_event(input_refs=[[0, 4]] * 3)])

    assert "over 10 messages" in rejection.reason
