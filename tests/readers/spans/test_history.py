"""What a run's earlier calls held never changes how a later one is read."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from evalhouse.readers.spans.conventions import genai_history
from evalhouse.readers.spans.conventions.genai_history import History
from tests.readers.spans.test_conventions import CHAT_TURNS, TURNS, text, turn

ANY_TURN = st.sampled_from(
    [*TURNS, *CHAT_TURNS, turn("user"), turn("assistant", text('a,"finish_reason":"stop"}]')), 7]
)
CALL = st.tuples(
    st.lists(ANY_TURN, max_size=2),
    st.lists(ANY_TURN.filter(lambda each: each != 7), max_size=2),
    st.sampled_from([{}, {"finish_reason": "stop"}, {"finish_reason": None}]),
    st.sampled_from(["echoed", "echoed", "not echoed", "trimmed"]),
    st.sampled_from(["]", "]", "]", "]\n", ",]", "", "]]"]),
)


@settings(max_examples=300)
@given(st.lists(CALL, max_size=5), st.sampled_from([(",", ":"), (", ", ": ")]))
def test_a_call_is_read_as_if_it_were_the_first(calls, separators):
    history, turns = History(), []
    for added, reply, finish, fate, ending in calls:
        turns = turns[fate == "trimmed" :] + added
        sent = json.dumps(turns, separators=separators)[:-1] + ending
        received = json.dumps([each | finish for each in reply], separators=separators)

        assert history.read_sent(sent) == History().read_sent(sent)
        assert history.read_received(received) == History().read_sent(received)
        turns += reply if fate == "echoed" else []


def test_only_the_turns_that_a_call_adds_are_decoded(monkeypatch):
    question, request, result = TURNS
    history, decoded = History(), []
    history.read_sent(json.dumps([question]))
    history.read_received(json.dumps([request | {"finish_reason": "tool_call"}]))
    read = genai_history.read_new_turns
    monkeypatch.setattr(genai_history, "read_new_turns", lambda t: decoded.append(t) or read(t))

    assert len(history.read_sent(json.dumps(TURNS))) == 3
    assert list(map(json.loads, decoded)) == [[result]]
