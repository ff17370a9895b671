import pytest

from evalhouse.readers.runs import read_run

REQUEST = {"type": "tool_requested", "call_id": "c", "name": "pay", "arguments": {"n": 1}}
COMPLETION = {"type": "effect_completed", "call_id": "c", "result": "paid"}
DENIAL = {"type": "approval", "call_id": "c", "decision": "denied"}


def spans_of(*events):
    return read_run({"events": list(events)}).spans


def test_an_effect_is_one_tool_span_and_a_span_for_each_stage():
    root, call, *stages, _ = spans_of(
        REQUEST | {"at": 1},
        {"type": "argument_validated"},
        {"type": "approval", "tool": "pay", "approved": True},
        {"type": "Effect.Claimed", "call_id": "c", "work_id": "w"},
        COMPLETION | {"at": 3, "receipt_id": "R1", "tenant": "acme"},
        {"type": "answer", "text": "Paid."},
    )
    assert (root.status, root.answer) == ("ok", "Paid.")
    assert (call.status, call.output, call.ended_ns - call.started_ns) == ("ok", "paid", 2 * 10**9)
    assert [s.kind for s in stages] == [
        "argument_validated",
        "approval",
        "effect_claimed",
        "effect_completed",
    ]
    assert {(s.name, s.call_id, s.status, s.defect) for s in stages} == {("pay", "c", "ok", None)}
    assert stages[-1].attributes == {"receipt_id": "R1", "tenant": "acme"}


@pytest.mark.parametrize(
    ("following", "status"),
    [
        ([], "open"),
        ([{"type": "effect_claimed"}], "open"),
        ([{"type": "guardrail", "name": "pii", "action": "flag"}], "open"),
        ([{"type": "guardrail", "name": "limit", "action": "block"}], "blocked"),
        ([{"type": "guardrail", "tool": "other", "action": "block"}], "open"),
        ([{"type": "argument_validated", "valid": False}], "blocked"),
        ([DENIAL], "blocked"),
        ([DENIAL, COMPLETION], "ok"),
        ([COMPLETION, {"type": "guardrail", "action": "block"}], "ok"),
        ([COMPLETION | {"status": "timeout"}], "error"),
    ],
)
def test_a_call_takes_its_status_from_what_follows_it(following, status):
    assert spans_of(REQUEST, *following)[1].status == status


@pytest.mark.parametrize(
    "fields",
    [
        {"approved": False},
        {"approved": "no"},
        {"granted": 0},
        {"action": "deny"},
        {"result": "rejected"},
        {"status": "denied"},
        {"result": False},
    ],
)
def test_a_denial_in_any_spelling_is_not_an_approval(fields):
    assert spans_of({"type": "approval", **fields})[1].status == "blocked"


def test_asking_for_an_approval_is_not_an_approval():
    assert spans_of({"type": "approval", "status": "pending"})[1].kind == "other"


def test_a_denial_before_its_request_blocks_it():
    assert spans_of(DENIAL, REQUEST)[2].status == "blocked"


def test_calls_that_share_an_id_are_completed_in_order():
    request = {"type": "tool_call", "id": "c", "name": "pay"}
    results = [{"type": "tool_result", "id": "c", "result": text} for text in "12"]
    spans = spans_of(request, results[0], request, results[1])
    assert [s.output for s in spans if s.kind == "tool"] == ["1", "2"]
    assert not any(s.defect for s in spans)


def test_other_events_fill_their_own_fields():
    _, retrieval, guardrail, handoff = spans_of(
        {"type": "retrieval", "query": "q", "documents": [{"id": 7, "text": "a"}]},
        {"type": "guardrail", "name": "pii", "action": "redact"},
        {"type": "handoff", "to": "billing"},
    )
    assert (retrieval.input, retrieval.doc_ids) == ("q", ("7",))
    assert (guardrail.name, guardrail.guardrail_action, handoff.name) == (
        "pii",
        "modify",
        "billing",
    )


@pytest.mark.parametrize(
    ("events", "defect"),
    [
        ([{"type": "tool_requsted"}], "Did you mean 'tool_requested'?"),
        ([{"name": "pay"}], "no 'type'"),
        ([{"type": "model_call", "parent_id": "gone"}], "no earlier event"),
        ([{"type": "model_call", "id": "a", "parent_id": "a"}], "no earlier event"),
        ([{"type": "model_call", "id": "a"}] * 2, "already taken"),
        ([COMPLETION, REQUEST], "before any tool_requested"),
        ([REQUEST | {"at": 2}, COMPLETION | {"at": 1}], "earlier time"),
        ([{"type": "approval", "decision": "perhaps"}], "not a known verdict"),
    ],
)
def test_a_wrong_shape_is_a_defect_on_one_span(events, defect):
    (found,) = [span.defect for span in spans_of(*events) if span.defect]
    assert defect in found
