import pytest

from evalhouse.core.records import Feedback, Judgment, Label, Outcome, Rejection, Span
from tests.readers.exports.reading import read

ROOT, CHILD = "a" * 36, "b" * 36
DOTTED = f"20261201T120000000000Z{ROOT}.20261201T120001000000Z{CHILD}"
ASKED = {"messages": [{"role": "user", "content": "Hi"}]}
REPLY = {"choices": [{"message": {"role": "assistant", "content": "Hello"}}]}


def run(**fields):
    base = {"id": CHILD, "dotted_order": DOTTED, "run_type": "llm"}
    return {**base, "start_time": "2026-12-01T12:00:00", "end_time": 1796126401000, **fields}


def test_a_patch_is_a_fragment_that_adds_the_reply_but_not_the_prompt_again():
    patch = run(run_type=None, inputs=ASKED, outputs=REPLY)
    posted, patched = read({"post": [run(end_time=None, inputs=ASKED)], "patch": [patch]})

    assert (posted.status, posted.part, len(posted.input_messages)) == ("open", "", 1)
    assert (patched.trace_id, patched.parent_span_id) == (ROOT, ROOT)
    assert patched.part
    assert (patched.input_messages, patched.output_messages[0].content) == ((), "Hello")
    assert patched.ended_ns - posted.started_ns == 10**9


def test_a_dump_gives_cost_and_tokens_and_its_zeros_are_missing():
    counted, uncounted = read(
        {
            "runs": [
                run(prompt_tokens=10, completion_tokens=2, total_cost="0.0015"),
                run(prompt_tokens=0, completion_tokens=0, total_cost="0"),
            ]
        }
    )

    assert (counted.input_tokens, counted.output_tokens, counted.cost_usd) == (10, 2, 0.0015)
    assert (uncounted.input_tokens, uncounted.cost_usd) == (None, None)


def test_anthropic_usage_gains_its_cache():
    usage = {"input_tokens": 100, "cache_read_input_tokens": 400, "output_tokens": 7}
    (span,) = read(run(outputs={"role": "assistant", "content": "Hello", "usage": usage}))

    assert (span.input_tokens, span.cache_read_tokens) == (500, 400)


def test_nested_children_are_read_and_a_bad_one_costs_only_itself():
    search = run(run_type="retriever", inputs={"query": "q"}, outputs={"documents": [{"id": "d"}]})
    root = run(
        id=ROOT,
        dotted_order=None,
        run_type="chain",
        reference_example_id="e1",
        extra={"metadata": {"thread_id": "c1"}},
        child_runs=[run(start_time="soon"), search],
    )
    records = read(root)

    assert [type(record) for record in records] == [Span, Rejection, Span]
    assert records[0].attributes == {"thread_id": "c1", "task_id": "e1", "conversation_id": "c1"}
    assert (records[2].input, records[2].doc_ids) == ("q", ("d",))


def test_a_tool_message_can_report_the_failure():
    result = {"type": "tool", "content": "No such order", "tool_call_id": "c1", "status": "error"}
    (span,) = read(run(run_type="tool", outputs={"output": result}))

    assert (span.status, span.error, span.call_id) == ("error", "No such order", "c1")


@pytest.mark.parametrize(
    ("key", "source", "expected"),
    [
        ("correct", "app", Label(ROOT, "correct", 0, "u1", span_id=CHILD, step_id=CHILD)),
        (
            "correct",
            "model",
            Judgment(ROOT, "correct", 0, "langsmith", span_id=CHILD, step_id=CHILD),
        ),
        ("correct", "api", Outcome(ROOT, "correct", 0, step_id=CHILD)),
        ("operating_margin", "api", Outcome(ROOT, "operating_margin", 0, step_id=CHILD)),
        ("thumbsUp", "api", Feedback(ROOT, "thumbsUp", 0, span_id=CHILD)),
        ("user_score", "api", Feedback(ROOT, "user_score", 0, span_id=CHILD)),
    ],
)
def test_feedback_becomes_the_record_of_its_source(key, source, expected):
    feedback = {"run_id": CHILD, "trace_id": ROOT, "key": key, "score": False}

    assert read({**feedback, "feedback_source": {"type": source, "user_id": "u1"}}) == [expected]
