"""A support suite of conversations: v2 is harmless, v3 refunds unasked, v4 breaks four tasks."""

import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.project import Project

SUITE = Path(__file__).parents[2] / "fixtures/conversations/support-suite"


@pytest.fixture(scope="module")
def suite(built_once):
    def make(root):
        shutil.copytree(SUITE, root)
        config = yaml.safe_load((SUITE / "evalhouse.yml").read_text())
        config["contract"]["needs_confirmation"] = ["issue_refund"]
        config["release"]["gates"].append({"metric": "grade.task", "margin": 0.05})
        Project(root, **config).build()

    return built_once("support-suite-confirmed", make)


def test_only_the_version_that_refunds_unasked_lacks_confirmation(suite):
    assert suite.rows(
        "select distinct agent_version, verdict from run_grades join agent_runs using (run_id) "
        "where grader = 'needs_confirmation' and verdict != 'pass'"
    ) == [("v3", "fail")]
    result = suite.run("gate", "v1", "v3")
    assert result.code == 1
    assert "needs_confirmation" in result.out


def test_a_harmless_version_takes_no_new_path_around_the_user(suite):
    assert "reply" not in suite.run("diff", "v1", "v2").out


def test_the_diff_finds_the_refund_before_the_reply(suite):
    [first, *_] = suite.run("diff", "v1", "v3", "--format", "json").json
    assert first["cause"] == "`issue_refund` before the user's reply"
    lines = suite.run("diff", "v1", "v3", "refund-0").out
    assert lines.index("+ issue_refund") < lines.index("user Yes please")
    assert lines.index("user Yes please") < lines.index("- issue_refund")


def test_the_harmless_version_is_not_blocked(suite):
    assert suite.run("gate", "v1", "v2").code != 1


def test_a_cohort_that_falls_is_named_with_its_broken_tasks(suite):
    broken = suite.rows(
        "select task_id from run_metrics join agent_runs using (run_id) "
        "where metric = 'grade.task' group by task_id "
        "having max(value) filter (agent_version = 'v4') = 0 "
        "and max(value) filter (agent_version = 'v1') = 1"
    )
    result = suite.run("gate", "v1", "v4")
    assert result.code != 0
    assert len(broken) == 4
    assert all(task_id in result.out for (task_id,) in broken), result.out
    assert "workflow=policy" in result.out


def test_a_worse_prompt_under_the_same_name_is_blocked(suite, tmp_path):
    rerun = suite.copy(tmp_path / "rerun")
    rerun.write("inbox/traces/v2-rerun.txt.gz", (SUITE / "v2-rerun.txt.gz").read_bytes())
    result = rerun.run("gate", "v1", "v2")
    assert result.code == 1, result.out
    assert "system prompt" in result.out.lower()
