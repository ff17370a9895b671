import pytest

from evalhouse.analyse.gates.wording import reason_text
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from tests.analyse.gates.building import judge, tasks


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({}, "needs a min, a max or a margin"),
        ({"margin": -0.1}, "a margin is"),
        ({"margin": "ten"}, "a margin is"),
        ({"min": float("nan")}, "finite"),
        ({"min": 0.9, "max": 0.1}, "min is above max"),
        ({"min": 1, "origin": "production", "each": "task"}, "no tasks"),
        ({"margn": 0.1}, "Did you mean 'margin'"),
    ],
)
def test_a_malformed_gate_is_a_config_error(project, gate, message):
    project.configure(release={"gates": [{"metric": "grade.task"} | gate]})
    with pytest.raises(EvalhouseError, match=message):
        _ = Workspace.open(project.root).config


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"metric": "outcome.sucess", "min": 1}, "Did you mean 'outcome.success'?"),
        ({"metric": "grade.tsk", "min": 1}, "Did you mean 'grade.task'?"),
        ({"margin": 5}, "write 0.05"),
        ({"metric": "latency_ms.p95", "max": 1, "each": "task"}, "task by task"),
    ],
)
def test_a_gate_that_cannot_be_applied_says_why(gate, message):
    [row] = judge(tasks((5, 1)), tasks((5, 1)), gate).rows
    assert row.verdict == "review"
    assert message in row.rule.mistake


def test_a_margin_on_an_unknown_outcome_needs_a_direction():
    [row] = judge(tasks((5, 1)), tasks((5, 1)), {"margin": 0.1}, metric="outcome.reopened").rows
    assert "`better: lower`" in row.rule.mistake


@pytest.mark.parametrize("metric", ["grade.task", "grade.ideal", "cost_usd", "judge.groundedness"])
def test_a_built_in_metric_without_data_is_for_review(metric):
    [row] = judge(None, tasks((5, 1)), {"metric": metric, "min": 0}).rows
    assert (row.verdict, row.rule.mistake) == ("review", None)
    assert reason_text(row).startswith("Nothing to measure.")
