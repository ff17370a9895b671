from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.runs.steps import recorded_steps, story
from evalhouse.core.runs.tree import run_tree
from tests.support.inspected import call, inspected, message, span


def told(steps):
    return [(step.kind, step.text or step.name) for step in steps if not step.is_wrapper]


def test_calls_that_run_at_once_keep_the_order_of_their_requests():
    run = inspected(
        spans=[span(1, "m", "model"), span(2, "b", "tool"), span(3, "a", "tool")],
        tool_calls=[call(1, "a", "first"), call(2, "b", "second")],
        messages=[message(1, "m", "assistant", None, ["first", "second"])],
    )
    assert told(recorded_steps(run)) == [("tool", "first"), ("tool", "second")]


def test_a_tools_message_is_no_call_and_stands_only_if_it_says_something_new():
    said = [message(n, "m", "tool", text) for n, text in enumerate(["found", "from before"])]
    run = inspected(tool_calls=[call(1, "m", "look", result="found")], messages=said)
    assert told(recorded_steps(run)) == [("tool_message", "from before"), ("tool", "look")]


def test_a_story_runs_from_the_question_to_the_answer_and_says_each_once():
    run = inspected(
        input="Hi",
        final_output="Done",
        spans=[span(1, "m", "model"), span(2, "g", "guardrail", name="tone")],
        messages=[message(1, "m", "assistant", "Done")],
    )
    assert told(story(run)) == [("user", "Hi"), ("guardrail", "tone"), ("answer", "Done")]


@given(st.data())
def test_the_order_and_the_tree_hold_the_same_spans_and_calls(data):
    kinds = data.draw(st.lists(st.sampled_from(["model", "tool", "approval"]), max_size=8))
    parents, names = st.integers(0, 8).map(str), st.sampled_from("ab")
    spans = [span(n, str(n), k, parent_span_id=data.draw(parents)) for n, k in enumerate(kinds)]
    callers = [each for each in spans if each.kind != "approval"]
    run = inspected(
        spans=spans,
        tool_calls=[call(each.position, each.span_id, data.draw(names)) for each in callers],
        messages=[
            message(each.position, each.span_id, "assistant", None, data.draw(st.lists(names)))
            for each in callers
        ],
    )
    steps = recorded_steps(run)
    assert Counter(steps) == Counter(node.step for node in run_tree(run).nodes)
    assert len(steps) == len(spans) + kinds.count("model")
