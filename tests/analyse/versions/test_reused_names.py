"""Reused names, default baselines and edited tasks, through the commands."""

from types import SimpleNamespace

import pytest

from evalhouse.analyse.gates.baseline import recorded_baseline
from evalhouse.core.workspace import Workspace
from tests.support.project import Project

TASKS = 100
FIRST = "You are the support agent. Look orders up. Ask before refunding."


def runs(version, *, failing=(), day=None, sitting="", answer="shipped", prompt=FIRST, **fields):
    return [
        {
            "run_id": f"{version}{sitting}-{task}",
            "task_id": f"t{task}",
            "agent_version": version,
            "messages": [
                {"role": "system", "content": f"{prompt} Today is 2026-03-{day or 1:02}."},
                {"role": "user", "content": f"q{task}"},
                {"role": "assistant", "content": "lost" if task in failing else answer},
            ],
            **({"started_at": f"2026-03-{day:02}T02:00:00Z"} if day else {}),
            **fields,
        }
        for task in range(TASKS)
    ]


def tasks(edited=0):
    return [
        {"id": f"t{n}", "input": f"q{n}", "ideal": "sent" if n < edited else "shipped"}
        for n in range(TASKS)
    ]


def gate(project, *versions):
    result = project.run("gate", *versions)
    return result.code, " ".join(result.out.split())


def new_project(folder):
    project = Project(folder, release={"gates": [{"metric": "grade.task", "margin": 0.05}]})
    project.write("tasks/t.jsonl", tasks())
    return project


@pytest.fixture(scope="module")
def reused(tmp_path_factory):
    """Ten versions, of which most get one more sitting after the first build."""
    project, half = new_project(tmp_path_factory.mktemp("reused")), range(50)
    nights = [run for day in range(2, 21) for run in runs("main", day=day, sitting=day)]
    first = [
        *runs("v1", day=1),
        *nights,
        *runs("nightly", day=3),
        *runs("mended", day=4, failing=half),
        *runs("prompted", day=5),
        *runs("lucky", day=6, failing=half),
        *runs("swapped", day=7, failing=half, model_name="small"),
        *runs("bad", day=8, failing=half),
        *runs("doubtful", day=9, failing=range(3)),
        *runs("as-bad", day=10, failing=half),
    ]
    project.write("inbox/traces/first.jsonl", first)
    project.build()
    again = {"day": 25, "sitting": "b"}
    second = [
        *runs("main", failing=half, **again),
        *runs("nightly", **again),
        *runs("mended", prompt=f"{FIRST} Check twice.", **again),
        *runs("prompted", prompt=f"{FIRST} Guess.", failing=range(12), **again),
        *runs("lucky", **again),
        *runs("swapped", model_name="large", **again),
    ]
    project.write("inbox/traces/second.jsonl", second)
    judged = {"criterion": "done", "judge_version": "j1"}
    scores = [
        judged | {"run_id": "mended-0", "score": 0},
        judged | {"run_id": "mendedb-0", "score": 1},
    ]
    project.write("inbox/judgments/scores.jsonl", scores)
    project.write("inbox/judgments/pairs.jsonl", [s | {"other_run_id": "v1-0"} for s in scores])
    project.built = project.build().out
    return project


def test_one_bad_night_is_not_lost_among_good_ones(reused):
    code, text = gate(reused, "v1", "main")
    assert code == 1
    assert "Only the newest runs of main count: grade.task went from 100% to 50%" in text


def test_new_code_is_judged_alone_and_what_changed_is_named(reused):
    for version, verdict, change in (
        ("prompted", 1, "the system prompt changed"),
        ("mended", 0, "the system prompt changed"),
        ("swapped", 0, "the model changed from small to large"),
    ):
        code, text = gate(reused, "v1", version)
        assert (code, change in text) == (verdict, True), text


def test_the_same_code_pools_even_when_a_rerun_is_lucky(reused):
    assert (gate(reused, "v1", "lucky")[0], gate(reused, "v1", "nightly")[0]) == (1, 0)
    versions = reused.rows("select distinct agent_version from replaced_runs order by all")
    assert versions == [("main",), ("mended",), ("prompted",), ("swapped",)]


def test_compare_and_diff_take_the_same_runs_as_the_gate(reused):
    arguments = ("v1", "main", "--metric", "grade.task")
    [row] = reused.run("compare", *arguments, "--format", "json").json[:1]
    assert (row["candidate_runs"], row["delta"]) == (TASKS, -0.5)
    assert "Only the newest runs of main" in reused.run("compare", *arguments).err
    assert "Only the newest runs of mended" in reused.run("diff", "v1", "mended").err
    assert not reused.rows("from trace_diffs where baseline = 'nightly' and candidate = 'mended'")


def test_aggregates_leave_replaced_runs_out_except_by_day(reused):
    rows = reused.rows(
        "select cohort, sum(runs), min(mean) from eval_aggregates "
        "where agent_version = 'mended' and metric = 'grade.task' group by all order by all"
    )
    assert rows == [("all", TASKS, 1), ("day", 2 * TASKS, 0.5)]


def test_a_judges_rates_leave_replaced_runs_out(reused):
    assert reused.rows("select runs, judge_rate from corrected_rates") == [(TASKS, 1)]
    assert reused.rows("select candidate, losses from pairwise_results") == [("mended", 0)]


def test_a_step_before_the_gates_takes_the_baseline_from_the_decisions(reused):
    with reused.connect() as db:
        assert recorded_baseline(db, Workspace.open(reused.root), "as-bad") == "swapped"


def test_a_baseline_that_has_declined_is_no_bar_to_pass(reused):
    code, text = gate(reused, "main", "bad")
    assert code == 3
    assert "The baseline's later runs are clearly worse" in text


def test_the_baseline_is_the_newest_version_that_passed(reused):
    code, text = gate(reused, "as-bad")
    assert code == 1
    assert "The baseline is swapped, the newest earlier version that passed" in text
    assert "Did not pass: doubtful, bad." in text
    assert "The baseline is v1, the first version" in gate(reused, "nightly")[1]


def test_the_build_stores_and_reports_that_pair(reused):
    for table in ("release_scorecard", "paired_deltas", "compared_tasks"):
        assert reused.rows(f"from {table} where baseline = 'swapped' and candidate = 'as-bad'")
    assert "swapped" in reused.built.splitlines()[-1]
    assert "The baseline is swapped" in (reused.root / "reports/scorecard.html").read_text()


def test_a_resolved_review_becomes_the_baseline_without_a_build(reused, tmp_path):
    project = reused.copy(tmp_path / "resolved")
    decision = project.run("gate", "doubtful", "--format", "json").json[0]["decision_id"]
    project.run("resolve", decision, "pass", "--by", "Release desk", "--reason", "Known")
    assert "The baseline is doubtful" in gate(project, "as-bad")[1]


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """Untimed runs. Between two loads, 20 tasks get another ideal."""
    project = new_project(tmp_path_factory.mktemp("edited"))
    project.write("inbox/traces/monday.jsonl", runs("9f3c2ab") + runs("rerun"))
    project.build()
    project.write("tasks/t.jsonl", tasks(edited=20))

    def updated(version, **options):
        return runs(version, answer="sent", **options)[:20] + runs(version, **options)[20:]

    later = updated("1be77d0", failing=range(20, 35)) + updated("0a0a0a0")
    project.write("inbox/traces/a-tuesday.jsonl", later + updated("rerun", sitting="b"))
    project.build()
    return SimpleNamespace(gate=lambda *versions: gate(project, *versions), project=project)


def test_versions_without_times_follow_each_other_as_they_were_loaded(edited):
    assert "The baseline is rerun" in edited.gate("1be77d0")[1]
    assert "no earlier version" in edited.gate("9f3c2ab")[1]


def test_a_gain_on_edited_tasks_cannot_hide_a_loss_on_the_others(edited):
    code, text = edited.gate("9f3c2ab", "1be77d0")
    assert code == 1
    assert "20 tasks had been edited" in text
    assert "t0, t1, t2" in text
    assert edited.gate("9f3c2ab", "0a0a0a0")[0] == 0


def test_running_the_baseline_again_settles_an_edit(edited):
    code, text = edited.gate("rerun", "0a0a0a0")
    assert (code, "had been edited" in text) == (0, False)
    assert edited.project.rows("select kind, count(*) from replaced_runs group by all") == [
        ("task", 20)
    ]
