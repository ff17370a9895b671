"""Nights on which the budget covers only some runs, the judge is down, or the build is killed."""

import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from tests.enrich.judges.server import JudgeServer, completion, failure, shown, verdict
from tests.support.project import Project
from tests.support.traces import run

TASKS = 200
FAILING = range(0, TASKS, 5)
CALL_COST = 1000 / 1e6
GATES = [{"margin": 0.2}, {"min": 0.5}, {"min": 0.72}, {"min": 0.99}]
SAMPLED = (
    "select task_id from run_metrics inner join agent_runs using (run_id) "
    "where metric = 'judge.task_completion' and agent_version = ? order by all"
)


def honest(request):
    return completion(verdict(int("bad" not in shown(request))), usage=(500, 250))


def runs(version):
    return [
        run(f"{version}-{n}", f"t{n}", version, output=f"{'bad' * (n in FAILING)} {n} {version}")
        for n in range(TASKS)
    ]


def settings(server, **more):
    judge = {"model": "m", "base_url": server.url, "criteria": ["task_completion"], "retries": 0}
    return {"judge": judge | more, "prices": {"m": {"input": 1, "output": 2}}}


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Only v1's failing runs are labelled, so counting them all would drag its rate down."""
    with JudgeServer(honest) as server:
        root = tmp_path_factory.mktemp("sampled") / "workspace"
        capped = settings(server, max_cost_usd=0.15, max_output_tokens=300)
        capped["judge"]["calibration"] = {"min_pairs": 40, "min_kappa": 0}
        gates = [{"metric": "judge.task_completion"} | each for each in GATES]
        project = Project(root, **capped, review={"budget": 0}, release={"gates": gates})
        project.write("inbox/traces/1.jsonl", runs("v1") + runs("v2"))
        label = {"criterion": "task_completion", "score": 0, "reviewer": "r"}
        project.write("inbox/labels/l.jsonl", [label | {"run_id": f"v1-{n}"} for n in FAILING])
        report = project.build()
        first, calls = project.copy(root.with_name("first")), len(server.requests)

        server.script = lambda _: failure(503)
        project.write("inbox/traces/2.jsonl", runs("v3"))
        kept = first.rows(SAMPLED, "v1")[0][0].replace("t", "v1-")
        project.write("inbox/traces/3.jsonl", [run(kept, kept.replace("v1-", "t"), output="new")])
        outage = project.build()
        failed_calls, down = len(server.requests) - calls, project.copy(root.with_name("down"))

        server.script = honest
        project.build()
        yield SimpleNamespace(**locals())


def test_the_cap_is_nearly_used_and_never_passed(nights):
    assert 0.14 < nights.calls * CALL_COST <= 0.15
    assert "as a random sample of whole tasks" in nights.report.out


def test_both_versions_of_a_sampled_task_are_judged_with_a_stored_probability(nights):
    tasks = nights.first.rows(SAMPLED, "v1")
    assert tasks == nights.first.rows(SAMPLED, "v2")
    probabilities = nights.first.rows("select distinct inclusion_probability from judge_samples")
    assert probabilities == [(len(tasks) / TASKS,)]


def test_labelled_runs_count_in_calibration_without_tilting_the_rate(nights):
    assert nights.first.value("select max(pairs) from judge_calibration") == len(FAILING)
    query = "select distinct mean from eval_aggregates where metric = 'judge.task_completion'"
    assert nights.first.value(query) == pytest.approx(0.8, abs=0.12)
    agreed = "select sum(value) from run_metrics where metric = 'agreement.task_completion'"
    assert nights.first.value(agreed) == len(FAILING)


def test_a_judge_that_is_down_is_given_up_and_its_runs_stay_visibly_unjudged(nights):
    assert nights.failed_calls < 16 + 8
    assert "Judging stopped early. The endpoint answered 503" in nights.outage.out
    statuses = "select distinct status from llm_judge_results where run_id like 'v3%' order by all"
    assert nights.down.rows(statuses) == [("error",), ("pending",)]
    gaps = "from run_metrics where metric = 'judge.task_completion' and run_id like 'v3%'"
    assert nights.down.rows(f"select count(*) > 50, count(value) {gaps}") == [(True, 0)]


def test_a_plain_build_tries_again_after_an_outage_and_then_rests(nights):
    assert nights.project.rows("select distinct status from llm_judge_results") == [("scored",)]
    assert nights.project.value("select valid_until from build_info") is None


def verdicts(project, candidate):
    rows = project.run("gate", "v1", candidate, "--no-build", "-f", "json").json
    return {
        (row["rule"], row["threshold"]): row["verdict"]
        for row in rows
        if row["metric"] == "judge.task_completion" and row["cohort"] == "all"
    }


def test_a_sample_decides_a_gate_where_its_interval_does(nights):
    assert verdicts(nights.first, "v2") == {
        ("margin", 0.2): "pass",
        ("min", 0.5): "pass",
        ("min", 0.72): "review",
        ("min", 0.99): "block",
    }


def test_sampled_runs_without_a_verdict_are_gaps(nights):
    assert set(verdicts(nights.down, "v3").values()) == {"review"}


def test_a_later_versions_sample_shares_its_tasks_with_the_earlier_ones(nights):
    assert set(nights.down.rows(SAMPLED, "v3")) >= set(nights.first.rows(SAMPLED, "v1"))


def test_a_run_that_changed_loses_its_old_verdict(nights):
    query = "select score from llm_judge_results where run_id = ?"
    assert nights.first.value(query, nights.kept) is not None
    assert nights.down.value(query, nights.kept) is None


@pytest.mark.system
def test_a_killed_judge_resumes_without_paying_twice(project):
    def dying(request):
        if len(server.requests) == 50:
            process.kill()
            return replace(honest(request), is_broken_off=True)
        return honest(request)

    with JudgeServer(dying) as server:
        project.configure(**settings(server, concurrency=1, max_defect_calls=0))
        project.write("inbox/traces/1.jsonl", runs("v1"))
        command = [sys.executable, "-m", "evalhouse", "judge", "-w", project.root]
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        assert process.wait() != 0
        [row] = project.run("judge", "--format", "json").json
    assert row["scored"] == TASKS
    assert len(server.requests) == TASKS + 1
