import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.config.judge import Judge
from evalhouse.core.config.rubric import Criterion
from evalhouse.enrich.judges.projection import CUTTING_RULE, project
from evalhouse.enrich.judges.rubric import Scoring
from evalhouse.enrich.judges.saved import SavedGrader
from evalhouse.grading import Task
from tests.support.inspected import call, inspected, message, span


def run_with(results, answer="Done."):
    calls = [call(n, f"s{n}", "read", result=result) for n, result in enumerate(results)]
    spans = [span(n, f"s{n}", "tool") for n in range(len(results))]
    return inspected(input="Read.", final_output=answer, spans=spans, tool_calls=calls)


def test_what_a_judge_is_sent_does_not_change_by_a_byte():
    """Stored replies are keyed on this text, so a change makes users pay for them again."""
    run = inspected(
        input="Refund it",
        final_output="No.",
        answer_span_id="m2",
        spans=[
            span(1, "root", "agent"),
            span(2, "m1", "model"),
            span(3, "a", "approval", name="refund", status="blocked"),
            span(4, "g", "guardrail", name="pii", guardrail_action="allow", input="hidden"),
            span(5, "r", "retrieval", input="q", output="text", retrieved_doc_ids=["d1", "d2"]),
            span(6, "m", "model", status="error", error="429"),
            span(7, "m2", "model"),
        ],
        tool_calls=[call(1, "m1", "refund", arguments='{"b": 1.0, "a": 2}', result="denied")],
        messages=[
            message(1, "m1", "user", "Refund it"),
            message(2, "m1", "assistant", "<think>x</think>No.", ["refund"]),
            message(3, "m2", "tool", "denied"),
            message(4, "m2", "assistant", "No."),
        ],
    )
    projection = project(run, None, "No", 2000)
    assert projection.text == (
        '{"task":"Refund it","reference_answer":"No","steps":['
        '{"step":1,"type":"user_message","text":"Refund it"},'
        '{"step":2,"type":"assistant_message","text":"No."},'
        '{"step":3,"type":"tool_call","tool":"refund",'
        r'"arguments":"{\"b\": 1.0, \"a\": 2}","status":"ok","result":"denied"},'
        '{"step":4,"type":"approval","name":"refund","status":"denied"},'
        '{"step":5,"type":"guardrail","name":"pii","action":"allow"},'
        '{"step":6,"type":"retrieval","query":"q","document_ids":"d1, d2","documents":"text",'
        '"status":"ok"},'
        '{"step":7,"type":"failed_model_call","error":"429"},'
        '{"step":8,"type":"final_answer","text":"No."}]}'
    )
    assert projection.span_ids == ["m1", "m1", "m1", "a", "g", "r", "m", "m2"]

    template = {"type": "score_model", "input": [{"content": "{{sample.output_tools[0]}}"}]}
    grader = SavedGrader(Judge(model="m", base_url="http://localhost/v1"), "saved", template)
    assert grader.prompt([(run, Task())]).messages[1]["content"] == (
        r'{"function":{"arguments":"{\"b\": 1.0, \"a\": 2}","name":"refund"},'
        '"id":"call_1","type":"function"}'
    )


@given(st.lists(st.tuples(st.text(max_size=3), st.integers(0, 2000)), max_size=30), st.text())
def test_any_run_becomes_json_within_the_limit_that_ends_with_its_answer(results, answer):
    answer = f"A: {answer[:50]}"
    projection = project(run_with([text * n for text, n in results], answer), None, None, 2000)
    steps = json.loads(projection.text)["steps"]
    assert len(projection.text) <= 2000
    assert steps[-1] == {"step": len(results) + 1, "type": "final_answer", "text": answer}
    assert sum(step.get("steps_left_out", 1) for step in steps) == len(projection.span_ids)


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        ("<think>plan</think> Done.", "Done."),
        ("Let me see. <thinking>plan</thinking>Done.<think>more</think>", "Let me see. Done."),
        ("plan</think>\nDone.", "Done."),
        ("<think>a plan that was cut o", ""),
        ("Open it with <think> first.", "Open it with <think> first."),
    ],
)
def test_reasoning_is_left_out_wherever_it_is_tagged(answer, shown):
    projection = project(run_with([], answer), None, None, 2000)
    assert json.loads(projection.text)["steps"][-1]["text"] == shown


def test_the_longest_text_is_cut_first_and_keeps_both_ends():
    run = run_with(["s" * 500, f"start{'x' * 50_000}end"])
    short, long, _ = json.loads(project(run, None, None, 3000).text)["steps"]
    assert short["result"] == "s" * 500
    assert long["result"].startswith("start")
    assert long["result"].endswith("end")
    assert "characters cut]" in long["result"]


def test_reasoning_at_the_start_of_an_answer_is_left_out():
    assert "secret" not in project(run_with([], "<think>secret</think>Hi"), None, None, 2000).text


def test_the_version_follows_what_shapes_a_verdict_and_nothing_else():
    judge = Judge(model="m", base_url="http://localhost/v1")

    def version(question="Done?", scale=(0, 1), policy=None, **changes):
        rubric = {"done": Criterion(question=question, scale=scale)}
        return Scoring(msgspec.structs.replace(judge, **changes), rubric, policy).version

    others = [
        version(model="n"),
        version(question="Really done?"),
        version(scale=(1, 5)),
        version(policy="No refunds."),
        version(max_trace_chars=5000),
        version(temperature=1),
    ]
    assert len({version(), *others}) == 7
    assert version(concurrency=2, max_calls=1, base_url="http://localhost:9/v1") == version()
    assert CUTTING_RULE in Scoring(judge, {}, None).wording[0]
