"""A grader's score as a metric, and graders on production."""

import pytest

from tests.support.project import Project
from tests.support.traces import run

MODULE = """
def stars(run, task):
    return None if run.final_output == "?" else len(run.final_output)

def is_short(run, task):
    return len(run.final_output) < 9
"""
CONFIG = {
    "graders": {
        "stars": {"python": "scores_under_test:stars", "pass_at": 3, "production": True},
        "short": {"python": "scores_under_test:is_short"},
    },
    "release": {"gates": [{"metric": "grade.stars.score", "min": 4}]},
}
ANSWERS = {"v1": ["*****"] * 3, "v2": ["***"] * 3, "v3": ["*****", "****", "?"]}


@pytest.fixture(scope="module")
def scored(built_once):
    def make(root):
        project = Project(root, **CONFIG)
        project.write("scores_under_test.py", MODULE)
        runs = [
            run(f"{version}-{n}", f"t{n}", version, output=answer)
            for version, answers in ANSWERS.items()
            for n, answer in enumerate(answers)
        ]
        project.write("inbox/traces/runs.jsonl", [*runs, run("live", None, output="**")])
        project.build()

    return built_once("scored-graders", make)


def test_a_score_is_a_metric_beside_the_pass_rate(scored):
    values = dict(scored.rows("select metric, value from run_metrics where run_id = 'v1-0'"))
    assert (values["grade.stars"], values["grade.stars.score"]) == (1, 5)


@pytest.mark.parametrize(("versions", "code"), [("v2 v1", 0), ("v1 v2", 1), ("v1 v3", 3)])
def test_a_gate_judges_the_score_and_owes_one_where_the_grader_abstained(scored, versions, code):
    assert scored.run("gate", *versions.split()).code == code


def test_a_score_that_only_repeats_the_verdict_is_not_analysed(scored):
    metrics = {name for (name,) in scored.rows("select metric from eval_aggregates")}
    assert {"grade.short", "grade.stars.score"} <= metrics
    assert "grade.short.score" not in metrics


def test_only_a_task_grader_that_is_set_to_runs_on_production(scored):
    verdicts = dict(scored.rows("select grader, verdict from run_grades where run_id = 'live'"))
    assert verdicts["stars"] == "fail"
    assert "short" not in verdicts
