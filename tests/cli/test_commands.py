import csv
import io
import subprocess
import sys

import pytest
import typer

from evalhouse.cli.main import app
from tests.support.project import Project, evalhouse

WEEKLY_QUERY = """
SELECT agent_version, prompt_version, count(*) AS runs,
  avg(CASE WHEN human_labels->>'task_completion' = '1' THEN 1 ELSE 0 END) AS human_task_success,
  avg(CAST(llm_judge_scores->>'policy_compliance' AS FLOAT)) AS judge_policy_score,
  avg(CASE WHEN user_feedback_signals->>'negative' = 'true' THEN 1 ELSE 0 END) AS negative_rate,
  percentile_cont(0.95) WITHIN GROUP (ORDER BY latency_ms) AS p95_latency_ms
FROM eval_records WHERE started_at >= now() - INTERVAL '7 days' GROUP BY ALL
"""
AWKWARD = "select '=1+1' as \"a|b\", 'x' || chr(27) || '[2J <b>[red]' as c, -1.5 as d, null as e"


def test_the_weekly_query_finds_all_four_inputs_in_the_demo(demo):
    rows = demo.run("sql", WEEKLY_QUERY, "--format", "json").json
    for column in ("human_task_success", "judge_policy_score", "negative_rate", "p95_latency_ms"):
        assert any(row[column] for row in rows), column


def test_the_demo_has_a_better_version_and_one_that_hides_a_cohorts_regression(demo):
    def success(candidate):
        rows = demo.run(
            "compare", "v1", candidate, "--metric", "outcome.success", "-f", "json"
        ).json
        return {row["cohort_value"]: row for row in rows if row["origin"] == "suite"}

    assert success("v2")["all"]["ci_low"] > 0
    assert success("v3")["all"]["ci_low"] < 0 < success("v3")["all"]["ci_high"]
    assert success("v3")["billing"]["ci_high"] < 0


def test_a_pair_that_the_build_did_not_store_is_computed(demo):
    def deltas(*pair):
        rows = demo.run("compare", *pair, "--metric", "cost_usd", "-f", "json").json
        return [row["delta"] for row in rows]

    assert demo.rows("from paired_deltas where baseline = 'v2' and candidate = 'v1'") == []
    assert deltas("v2", "v1") == pytest.approx([-delta for delta in deltas("v1", "v2")])


def test_users_text_stays_text_in_every_format(demo):
    printed = {
        name: demo.run("sql", AWKWARD, "-f", name) for name in ("table", "csv", "markdown", "json")
    }

    assert all("\x1b" not in result.out for result in printed.values())
    assert printed["json"].json == [{"a|b": "=1+1", "c": "x\x1b[2J <b>[red]", "d": -1.5, "e": None}]
    assert list(csv.reader(io.StringIO(printed["csv"].out)))[1][::2] == ["'=1+1", "-1.5"]
    assert r"a\|b" in printed["markdown"].out
    assert r"\<b\>" in printed["markdown"].out
    assert "[red]" in printed["table"].out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["sql", "select nope from eval_records"], "nope"),
        (["sql", "delete from eval_records"], "read-only"),
        (["sql", "copy eval_records to 'stolen.csv'"], "disabled"),
        (["sql", " "], "no rows"),
        (["compare", "v1", "V2"], "Did you mean 'v2'?"),
        (["compare", "v1", "v1"], "two different"),
        (["compare", "v1", "v2", "--metric", "outcome.sucess"], "'outcome.success'"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(demo, arguments, words):
    result = demo.run(*arguments)
    assert (result.code, result.out) == (2, "")
    assert words in result.err


def test_commands_say_what_must_come_first(tmp_path):
    assert "evalhouse init" in evalhouse("build", "-w", tmp_path).err
    assert "evalhouse build" in Project(tmp_path).run("sql", "select 1").err


def test_the_workspace_option_may_come_before_the_command(demo):
    assert evalhouse("-w", demo.root, "sql", "select 1 as a", "-f", "json").json == [{"a": 1}]


def test_a_new_workspace_builds_and_init_overwrites_nothing(tmp_path):
    assert evalhouse("init", tmp_path).out.endswith(f"evalhouse build -w {tmp_path}\n")
    project = Project(tmp_path)
    assert "inbox/traces" in project.build().out
    assert "no runs yet: put trace files" in project.run("gate", "v1").err
    assert project.rows("from eval_records") == []

    project.configure(cohorts=["mine"])
    assert evalhouse("init", tmp_path).code == 0
    assert "mine" in (tmp_path / "evalhouse.yml").read_text()
    assert (tmp_path / ".gitignore").read_text().count(".evalhouse/") == 1


def test_the_demo_leaves_a_folder_in_use_alone(project):
    assert evalhouse("demo", project.root).code == 2
    assert [path.name for path in project.root.iterdir()] == ["evalhouse.yml"]


@pytest.mark.parametrize("name", typer.main.get_command(app).commands)
def test_every_command_shows_an_example(name):
    assert f"evalhouse {name}" in evalhouse(name, "--help").out.partition("Example")[2]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"duckdb", "pyarrow", "numpy"}),
        (["sql", "select 1"], {"dagster", "dbt"}),
        (["compare", "v2", "v1"], {"dagster", "dbt"}),
        (["compare", "v1", "v2"], {"pyarrow"}),
        (["build"], {"dagster", "dbt"}),
    ],
)
def test_quick_commands_skip_heavy_imports(demo, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "evalhouse", *arguments]
    log = subprocess.run(command, cwd=demo.root, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted
