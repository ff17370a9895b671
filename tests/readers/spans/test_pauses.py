import json

import pytest

from evalhouse.core.records import Span
from evalhouse.readers.spans.conventions.interpret import interpret

FIRST, SECOND = "a" * 32, "b" * 32


def steps_of(given, last_message=None):
    state = {"messages": [{"type": "ai", "data": {"content": "", **(last_message or {})}}]}
    attributes = {
        "input.value": given if isinstance(given, str) else json.dumps(given),
        "output.value": json.dumps(state),
        "metadata": json.dumps({"thread_id": "t"}),
    }
    _, *steps = interpret(Span("t", "graph"), attributes)
    return [(step.kind, step.status) for step in steps]


@pytest.mark.parametrize(
    ("status", "values"),
    {
        "ok": [True, "yes", "Approved", [{"type": "accept"}], {"approved": True}, {FIRST: True}],
        "blocked": [False, "no", {"action": "reject"}, {"decisions": [{"type": "respond"}]}],
        "unclear": ["A17", 3, {}, {"note": "yes"}, {FIRST: True, SECOND: False}],
    }.items(),
)
def test_a_resume_value_is_a_decision(status, values):
    for value in values:
        command = {"graph": None, "update": None, "resume": value, "goto": []}
        assert steps_of(command) == [("approval", status)], value


def test_a_printed_command_is_read_too():
    assert steps_of("Command(resume={'approved': False})") == [("approval", "blocked")]


def test_a_breakpoint_waits_and_going_on_from_it_is_no_clear_approval():
    assert steps_of("Hi", {"tool_calls": []}) == []
    assert steps_of("Hi", {"tool_calls": [{"name": "refund"}]}) == [("other", "waiting")]
    assert steps_of("null") == [("approval", "unclear")]
