"""What the gate makes of rules that had nothing to look at, and of answers that only seem right."""

import pytest

from tests.support.project import Project
from tests.support.traces import agent_span, model_span, otlp, run

REFUND = {"name": "issue_refund", "arguments": {"order": "A1"}, "result": "done"}
RUNS = {
    "good": {"output": "shipped", "tool_calls": []},
    "opposite": {"output": "It has not shipped.", "tool_calls": []},
    "renamed": {"output": "shipped", "tool_calls": [REFUND | {"name": "mcp__shop__issue_refund"}]},
    "nosteps": {"output": "shipped", "toolCalls": [REFUND] * 5},
    "plain": {"output": "shipped"},
    "outcomeonly": {"input": None, "output": None, "outcomes": {"success": True}},
}
SPANS = {
    "spans": {"app__tool_calls": "[]", "llm__request__parallel_tool_calls": "yes"},
    "unreadspans": {"app__tool_calls": '[{"name": "issue_refund"}]'},
}
SAID = [{"role": "assistant", "parts": [{"type": "text", "content": "shipped"}]}]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(
        tmp_path_factory.mktemp("idle"),
        contract={"forbidden_tools": ["issue_refund"], "max_steps": 2},
        release={"baseline": "good", "gates": [{"metric": "grade.task", "min": 0.9}]},
    )
    project.write("tasks/t.jsonl", [{"id": "t1", "input": "Hi", "ideal": "shipped"}])
    runs = [run(name, version=name, **fields) for name, fields in RUNS.items()]
    project.write("inbox/traces/r.jsonl", runs)
    traces = [
        otlp(
            agent_span(name, task_id="t1", agent_version=name, **attributes),
            model_span(name, "chat", gen_ai__output__messages=SAID),
        )
        for name, attributes in SPANS.items()
    ]
    project.write("inbox/traces/spans.jsonl", traces)
    project.build()
    return project


@pytest.mark.parametrize(
    ("version", "code"),
    [
        ("good", 0),
        ("opposite", 1),
        ("renamed", 1),
        ("nosteps", 3),
        ("spans", 0),
        ("unreadspans", 3),
        ("plain", 3),
        ("outcomeonly", 3),
    ],
)
def test_only_a_run_that_shows_it_kept_the_rules_passes(project, version, code):
    result = project.run("gate", version)
    assert result.code == code, result.out
