import pytest

from evalhouse.core.records import Message, ToolRequest
from evalhouse.readers.runs.envelope import conclude
from evalhouse.readers.transcript import transcript_spans


def asks(*calls):
    return Message("assistant", "Checking.", tuple(ToolRequest(i, name, "{}") for i, name in calls))


def result(call_id, content):
    return Message("tool", content, tool_call_id=call_id)


def calls_in(*messages):
    return [(s.name, s.status, s.output) for s in transcript_spans(messages) if s.kind == "tool"]


def test_a_reused_call_id_gives_two_calls_each_with_the_result_that_follows_it():
    assert calls_in(asks(("c", "a")), result("c", "1"), asks(("c", "b")), result("c", "2")) == [
        ("a", "ok", "1"),
        ("b", "ok", "2"),
    ]


def test_an_abandoned_call_does_not_take_the_result_of_a_later_one():
    assert calls_in(asks(("c", "a")), asks(("c", "b")), result("c", "2")) == [
        ("a", "open", None),
        ("b", "ok", "2"),
    ]


@pytest.mark.parametrize(
    ("call_ids", "results"),
    [
        (("x", "y"), [("y", "2"), ("x", "1")]),
        (("x", "x"), [("x", "1"), ("x", "2")]),
        (("x", "y"), [(None, "1"), (None, "2")]),
        ((None, None), [("x", "1"), ("y", "2")]),
    ],
)
def test_parallel_calls_pair_by_id_and_then_by_order(call_ids, results):
    paired = calls_in(asks(*zip(call_ids, "ab", strict=True)), *(result(*r) for r in results))
    assert paired == [("a", "ok", "1"), ("b", "ok", "2")]


def test_a_result_without_a_call_is_a_defect():
    spans = transcript_spans([Message("user", "Hi"), result("c", "1")])
    assert spans[-1].defect.startswith("message 2 is a tool result")


@pytest.mark.parametrize(
    ("last", "options", "status", "answer"),
    [
        (Message("assistant", "Done."), {}, "ok", "Done."),
        (asks(("c", "a")), {}, "open", None),
        (asks(("c", "a")), {"has_ended": True}, "ok", None),
        (asks(("c", "a")), {"error": "crash"}, "error", None),
    ],
)
def test_a_run_is_open_until_it_answers_fails_or_ends(last, options, status, answer):
    root = transcript_spans([Message("user", "Hi"), last])[0]
    root.error = options.get("error")
    conclude(root, {}, has_ended=options.get("has_ended", False))
    assert (root.input, root.status, root.answer) == ("Hi", status, answer)
