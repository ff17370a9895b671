import json
from dataclasses import fields

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalhouse.core.config.judge import Judge
from evalhouse.core.config.rubric import Criterion
from evalhouse.core.runs import values
from evalhouse.enrich.judges.projection import CUTTING_RULE, project
from evalhouse.enrich.judges.rubric import Scoring


def made(kind, **given):
    return kind(**{field.name: None for field in fields(kind)} | given)


def run_with(results, answer="Done."):
    calls = [
        made(values.ToolCall, position=n, span_id=f"s{n}", tool_name="read", result=result)
        for n, result in enumerate(results)
    ]
    spans = [made(values.Span, position=n, span_id=f"s{n}") for n in range(len(results))]
    summary = made(values.RunSummary, input="Read.", final_output=answer, answer_span_id="root")
    return values.InspectedRun(summary, spans, calls, [], [], [], [], [], [])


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
