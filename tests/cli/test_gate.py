import gzip
import json
import re
import shutil
import subprocess
import sys
import zlib
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest

from evalhouse.analyse.diffs.table import compared_rows
from evalhouse.analyse.gates.decisions import scorecards
from evalhouse.analyse.gates.stored import published_scorecard
from evalhouse.analyse.gates.tables import scorecard_rows
from evalhouse.core.storage.connections import open_published
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.state import Versions, staleness
from tests.support.project import Project, evalhouse
from tests.support.traces import run

TASKS = [f"t{number:02}" for number in range(60)]
RELEASE = {"baseline": "1.10", "gates": [{"metric": "outcome.success", "margin": 0.1}]}
CONFIG = {"contract": {"forbidden_tools": ["refund"]}, "release": RELEASE}
HOSTILE = "<b>|x\n::error::y\x1b"
BY = ("--by", "Release desk", "--reason", "Read them all; ask desk@example.com")


def runs(version, failing=0, tasks=TASKS, **fields):
    fields = {"tool_calls": []} | fields
    return [
        run(f"{version}-{task}", task, version, outcomes={"success": n >= failing}, **fields)
        for n, task in enumerate(tasks)
    ]


def decision_id(result):
    return result.json[0]["decision_id"]


def assert_stored_as_if_anew(project, pair):
    opened, of_pair = Workspace.open(project.root), "where baseline = ? and candidate = ?"
    with open_published(opened) as db:
        [card], tables = scorecards(db, opened, [pair]), compared_rows(db, [pair])
    stored = project.records(f"from release_scorecard {of_pair} order by position", *pair)
    assert stored == scorecard_rows(card)
    for name, rows in tables.items():
        stored = project.records(f"from {name} {of_pair} order by task_id", *pair)
        assert stored == rows.sort_by("task_id").to_pylist()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("gate") / "workspace", **CONFIG)
    settings = {"tool_versions": {"search": "1"}, "environment": {"tool_catalog": "a"}}
    others = {"tool_versions": {"search": "2"}, "environment": {"tool_catalog": "b"}}
    refund = {"input": "Hi", "output": "Done", "tool_calls": [{"name": "refund", "arguments": {}}]}
    crashes = [run(f"crashing-{t}", t, "crashing", error="Timed out") for t in TASKS[:20]]
    project.write("tasks/tasks.jsonl", [{"id": task, "input": "Hi"} for task in TASKS])
    project.write(
        "inbox/traces/runs.jsonl",
        [
            *runs("1.10", prompt_version="p1", model_name="small", **settings),
            *runs("same", prompt_version="p1", model_name="small", **settings),
            *runs("unsure", 4),
            *runs("worse", 20, prompt_version="p2", model_name="large", input="Yo", **others),
            *runs("skipping", tasks=TASKS[20:]),
            *crashes,
            *runs("crashing", tasks=TASKS[20:]),
            *runs("unsafe", prompt_version=HOSTILE),
            run(HOSTILE, "t00", "unsafe", outcomes={"success": True}, **refund),
        ],
    )
    project.build()
    return project


@pytest.fixture
def workspace(built, tmp_path):
    return built.copy(tmp_path / "copy")


@pytest.mark.parametrize(
    ("candidate", "code"),
    [("same", 0), ("unsure", 3), ("worse", 1), ("skipping", 3), ("crashing", 1), ("unsafe", 1)],
)
def test_gate_exits_with_the_verdict_and_prints_the_rows_of_the_build(built, candidate, code):
    result = built.run("gate", candidate, "--format", "json")
    stored = built.records(
        "from release_scorecard where baseline = '1.10' and candidate = ? order by position",
        candidate,
    )
    assert (result.code, result.err) == (code, "")
    assert result.json == [row | {"decision_id": decision_id(result)} for row in stored]
    assert built.value(
        "select count(*) from release_decisions where decision_id = ?", decision_id(result)
    )


@pytest.mark.parametrize("format_", ["table", "csv", "junit"])
@pytest.mark.parametrize("candidate", ["unsure", "worse", "skipping", "unsafe"])
def test_the_builds_scorecard_is_reused_and_reads_like_a_new_one(
    built, monkeypatch, candidate, format_
):
    with monkeypatch.context() as patch:
        patch.delattr("evalhouse.analyse.gates.decisions.gathering")
        reused = built.run("gate", candidate, "-f", format_)
    monkeypatch.setattr("evalhouse.analyse.gates.stored.read_stored", lambda db: {})
    assert reused == built.run("gate", candidate, "-f", format_)


def test_a_verdict_that_the_log_has_lost_is_recorded_again(workspace):
    shutil.rmtree(workspace.root / ".evalhouse/decisions")
    asked = decision_id(workspace.run("gate", "same", "--no-build", "-f", "json"))
    assert workspace.run("replay", asked).code == 0


def test_the_scorecard_names_what_else_differs(built):
    assert built.run("gate", "same", "-f", "json").json[0]["confounders"] == []
    found = built.run("gate", "worse", "-f", "json").json[0]["confounders"]
    assert [each.partition(":")[0] for each in found] == [
        *("model", "prompt", "tool catalog", "tool search", "task version")
    ]
    assert "model: small → large" in found


def test_results_are_written_as_json_junit_and_markdown_with_text_kept_as_text(built, tmp_path):
    files = {name: tmp_path / "new" / name for name in ("json", "junit", "markdown")}
    options = [part for name, path in files.items() for part in (f"--{name}", path)]
    result = built.run("gate", "unsafe", *options)
    first = json.loads(files["json"].read_text())[0]
    assert (first["metric"], first["verdict"]) == ("grade.policy", "block")
    assert first["run_id"] == HOSTILE
    assert first["evidence_span_id"] == built.value("select span_id from tool_calls")
    suite = ElementTree.parse(files["junit"]).find("testsuite")
    assert suite.get("failures") == str(len(suite.findall("testcase/failure"))) == "1"
    assert "\\<b\\>\\|x" in files["markdown"].read_text()
    assert not re.search(r"^\s*::|\x1b", result.out, re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["sme"], "Did you mean 'same'"), (["same", "same"], "two different"), ("abc", "a candidate")],
)
def test_wrong_versions_are_usage_errors(built, arguments, message):
    result = built.run("gate", *arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_a_copied_workspace_is_judged_without_dagster_or_dbt(workspace):
    command = [sys.executable, "-X", "importtime", "-m", "evalhouse", "gate", "same"]
    result = subprocess.run(command, cwd=workspace.root, capture_output=True, text=True)
    assert result.returncode == 0
    assert not re.search(r"\| +(dagster|dbt|scipy|polars)$", result.stderr, re.MULTILINE)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("evalhouse.yml", "cohorts: [workflow]", "config"),
        ("tasks/tasks.jsonl", [{"id": "t00"}], "tasks/tasks.jsonl"),
        ("inbox/labels/late.csv", "run_id", "inbox/labels/late.csv"),
    ],
)
def test_stale_data_is_never_judged(workspace, name, content, message):
    workspace.write(name, content)
    result = workspace.run("gate", "same", "--no-build")
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_a_late_violation_is_loaded_before_the_verdict(workspace):
    late = run("late", "t00", "same", tool_calls=[{"name": "refund", "arguments": {}}])
    workspace.write("inbox/traces/late.jsonl", [late])
    result = workspace.run("gate", "same", "-f", "json")
    assert (result.code, result.json[0]["run_id"]) == (1, "late")
    assert "inbox/traces/late.jsonl" in result.err


def test_what_no_gate_saw_is_named_and_a_refused_task_holds_the_release(workspace):
    refund = {"tool_calls": [{"name": "refund", "arguments": {}}]}
    late = [run("nameless", "t00", None, **refund), run("retired", TASKS[-1], "same", **refund)]
    workspace.write("inbox/traces/late.jsonl", late)
    workspace.write("tasks/tasks.jsonl", [{"id": task, "input": "Hi"} for task in TASKS[:-1]])
    workspace.write("tasks/new.jsonl", [{"id": "new", "contract": {"forbiden_tools": ["pay"]}}])
    result = workspace.run("gate", "same")
    assert (result.code, "tasks/new.jsonl" in result.out) == (3, True)
    said = " ".join(result.out.split())
    assert "no gate judged: nameless (orphaned), retired (retired)" in said
    assert "59 expected, 59 found, 0 unreadable, 1 orphaned, 0 superseded, 2 retired" in said
    assert workspace.run("gate", "unsafe").code == 1
    assert_stored_as_if_anew(workspace, ("1.10", "worse"))


def test_compare_flatters_neither_crashes_nor_skipped_tasks(built):
    crashing = built.run("compare", "1.10", "crashing").out
    assert re.search(r"WORSE\n(.+\n)*?outcome.success +60 +1 +0.667", crashing)
    assert "Crashed: 0 suite runs before, 20 after" in crashing
    assert re.search(r"outcome.success +40/60", built.run("compare", "1.10", "skipping").out)


@pytest.mark.parametrize("arguments", [("compare", "v1", "v3"), ("gate", "v3"), ("demo",)])
def test_the_demos_results_fit_a_narrow_terminal(demo, monkeypatch, arguments):
    monkeypatch.setenv("COLUMNS", "80")
    is_demo = arguments == ("demo",)
    out = (evalhouse("demo", demo.root) if is_demo else demo.run(*arguments)).out
    results = out[out.index("PASS") : out.index("Next:")] if is_demo else out
    assert "workflow=billing" in results
    assert max(map(len, results.splitlines())) <= 80
    assert not is_demo or (out.count("\n") < 40 and "evalhouse diff" in out.splitlines()[-1])


def test_an_unknown_metric_stops_the_gate_but_not_the_build(workspace):
    workspace.configure(**CONFIG | {"release": {"gates": [{"metric": "outcome.sucess", "min": 1}]}})
    result = workspace.run("gate", "same")
    assert (result.code, "Did you mean 'outcome.success'?" in result.err) == (2, True)
    rows = workspace.rows(
        "select distinct verdict from release_scorecard where reason like '%sucess%'"
    )
    assert rows == [("review",)]


def test_decisions_only_grow_and_replay_after_everything_has_changed(workspace):
    first = workspace.records("from release_decisions")
    asked = workspace.run("gate", "worse", "same", "-f", "json")
    assert decision_id(workspace.run("gate", "worse", "same", "-f", "json")) == decision_id(asked)
    review = workspace.run("gate", "unsure", "-f", "json")
    assert workspace.run("resolve", decision_id(review), "pass", *BY).code == 0
    resolved = workspace.run("gate", "unsure")
    assert (resolved.code, resolved.err, "Release desk" in resolved.out) == (0, "", True)

    workspace.build("--full-refresh")
    second = workspace.records("from release_decisions")
    assert second[: len(first)] == first
    asked_row, resolution = second[len(first) :]
    assert asked_row["decision_id"] == decision_id(asked)
    assert (resolution["decided_by"], resolution["resolves"]) == (BY[1], decision_id(review))
    assert "desk@example.com" not in resolution["reason"]

    corrected = [{"run_id": "unsure-t00", "name": "success", "value": 1}]
    corrected += [{"run_id": f"worse-{task}", "name": "success", "value": 1} for task in TASKS]
    workspace.write("inbox/outcomes/corrected.jsonl", corrected)
    workspace.configure(
        release=RELEASE | {"gates": [{"metric": "outcome.success", "margin": 0.09}]}
    )
    assert workspace.run("gate", "unsure").code == 3
    # Its corrected outcomes pass. It is held only because its runs answered another input.
    rows = workspace.run("gate", "worse", "-f", "json").json
    assert [row["cohort_value"] for row in rows if row["verdict"] != "pass"] == ["not edited"]
    assert_stored_as_if_anew(workspace, ("1.10", "unsafe"))
    assert "has changed" in workspace.run("resolve", decision_id(review), "pass", *BY).err
    for old in first[:6]:
        rows = workspace.run("replay", old["decision_id"], "-f", "json").json
        assert rows[0]["release_verdict"] == old["verdict"]
    replayed = workspace.run("replay", decision_id(review), "-f", "json").json
    assert [row["reason"] for row in replayed] == [row["reason"] for row in review.json]
    listed = workspace.run("replay", decision_id(review), "--runs", "-f", "json").json
    assert {row["run_id"] for row in listed} == {
        f"{v}-{t}" for v in ("1.10", "unsure") for t in TASKS
    }


def test_a_recorded_decision_is_due_for_the_next_build_but_does_not_stop_the_gate(workspace):
    assert not staleness(Workspace.open(workspace.root)).has_new_decisions
    workspace.run("gate", "worse", "same")
    assert staleness(Workspace.open(workspace.root)).has_new_decisions
    assert workspace.run("gate", "same", "--no-build").code == 0


def test_only_a_review_can_be_resolved_and_only_with_a_reason(workspace):
    block, review = (
        decision_id(workspace.run("gate", v, "-f", "json")) for v in ("worse", "unsure")
    )
    assert "only a review" in workspace.run("resolve", block, "pass", *BY).err
    assert "a reason" in workspace.run("resolve", review, "pass", "--by", "x", "--reason", " ").err
    assert [workspace.run("gate", each).code for each in ("worse", "unsure")] == [1, 3]


def test_a_line_cut_short_costs_no_other_decision(workspace):
    with (workspace.root / ".evalhouse/decisions/log.jsonl").open("a") as log:
        log.write('{"decision_id": "half')
    asked = decision_id(workspace.run("gate", "worse", "same", "-f", "json"))
    assert workspace.run("replay", asked).code == 0


def test_stored_evidence_holds_no_text_and_is_checked_when_read(workspace):
    stored = list((workspace.root / ".evalhouse/decisions/evidence").iterdir())
    assert not any(b"Hello" in zlib.decompress(path.read_bytes()) for path in stored)
    asked = decision_id(workspace.run("gate", "same", "-f", "json"))
    for path in stored:
        path.write_bytes(zlib.compress(b"edited"))
    result = workspace.run("replay", asked)
    assert (result.code, "damaged" in result.err) == (2, True)


def test_a_judge_passes_a_gate_only_once_it_is_calibrated(project):
    def scores(version, **fields):
        return [
            {"run_id": f"{version}-{task}", "criterion": "groundedness", "score": n % 6 > 0}
            | fields
            for n, task in enumerate(TASKS)
        ]

    gates = [{"metric": name, "min": 0.8} for name in ("judge.groundedness", "grade.task")]
    project.configure(graders={"grounded": {"judge": "groundedness"}}, release={"gates": gates})
    project.write("inbox/traces/runs.jsonl", runs("v1") + runs("v2"))
    judged = scores("v1", judge_version="j1") + scores("v2", judge_version="j2")
    project.write("inbox/judgments/scores.jsonl", judged)
    held = [row for row in project.run("gate", "v2", "-f", "json").json if row["verdict"] != "pass"]
    assert [row["metric"] for row in held] == ["judge.groundedness", "grade.task"]
    assert all("Label groundedness on 50 more" in row["reason"] for row in held)
    assert held[0]["confounders"] == ["judge of groundedness: j1 → j2"]
    project.write("inbox/labels/labels.jsonl", scores("v2", reviewer="synthetic"))
    assert project.run("gate", "v2").code == 0


def test_broken_traces_answer_to_the_gate_on_instrumentation_alone(project):
    project.configure(release={"gates": [{"metric": "grade.instrumentation", "min": 0.9}]})
    orphan = [
        {"role": "user", "content": "Hi"},
        {"role": "tool", "tool_call_id": "x", "content": "?"},
    ]
    project.write("inbox/traces/runs.jsonl", [*runs("v1"), run("broken", "t99", messages=orphan)])
    result = project.run("gate", "v1", "-f", "json")
    assert project.value("select count(*) from agent_runs where trace_status != 'ok'") == 1
    assert (result.code, result.json[0]["baseline"]) == (0, None)
    assert project.rows("select distinct baseline, candidate from release_scorecard") == [
        (None, "v1")
    ]


def test_without_gates_a_clear_drop_in_success_blocks(workspace):
    workspace.configure()
    opened = Workspace.open(workspace.root)
    with open_published(opened) as db:
        cards = scorecards(db, opened, [("1.10", v) for v in ("unsure", "worse", "skipping")])
    assert [card.verdict for card in cards] == ["pass", "block", "review"]


def test_gates_reach_sets_production_runs_and_tasks_that_are_paired_by_input(project):
    def visit(version, n, **fields):
        outcomes = {"reopened": version == "v2" and n < 30}
        fields |= {"outcomes": outcomes, "conversation_id": f"wishful-{version}-{n}"}
        return run(f"{version}-{n}", None, version, **fields)

    gates = [
        {"metric": "outcome.reopened", "margin": 0.05, "better": "lower", "origin": "production"},
        {"metric": "outcome.success", "min": 1, "set": "incident"},
        {"metric": "outcome.success", "min": 1, "each": "task"},
    ]
    sources = [{"path": "inbox/traces/asked.jsonl", "fields": {"task_id": "input"}}]
    project.configure(sources=sources, release={"gates": gates})
    project.write("tasks/tasks.jsonl", [{"id": task, "sets": ["incident"]} for task in TASKS[:3]])
    in_flight = visit("v2", 99, started_at=datetime.now(UTC).isoformat())
    visits = [visit(version, n) for version in ("v1", "v2") for n in range(60)]
    project.write("inbox/traces/runs.jsonl", [*visits, in_flight, *runs("v2", tasks=TASKS[:2])])
    asked = run("asked", None, "v2", input="My secret wish", outcomes={"success": False})
    project.write("inbox/traces/asked.jsonl", [asked, run("nameless", None, None)])
    result = project.run("gate", "v1", "v2", "-f", "json")
    assert "No version on 1 run" in result.err
    assert "Some runs name no version" in project.run("gate", "v3").err
    rows = {(row["metric"], row["cohort"], row["verdict"]): row for row in result.json}
    assert rows["outcome.reopened", "all", "block"]["tasks"] == 60
    assert rows["outcome.success", "set", "review"]["skipped_tasks"] == 1
    assert rows["outcome.success", "task", "block"]["run_id"] == "asked"
    stored = (project.root / ".evalhouse/decisions/evidence").iterdir()
    assert not any(b"wish" in zlib.decompress(path.read_bytes()) for path in stored)

    opened = Workspace.open(project.root)
    version = Versions.of(opened).analysis
    with open_published(opened) as db:
        assert published_scorecard(db, opened, ("v1", "v2"), version)
        assert published_scorecard(db, opened, ("v1", "v2"), "other code") is None
        # An hour later, the run that was in flight has settled.
        db.execute(
            "create temp view eval_records as select * replace (started_at - interval 1 hour "
            "as started_at) from warehouse.main.eval_records; "
            "create temp view build_info as "
            "select * replace (started_at - interval 1 hour as started_at) "
            "from warehouse.main.build_info"
        )
        assert published_scorecard(db, opened, ("v1", "v2"), version) is None


def test_the_demo_passes_its_good_version_and_blocks_the_bad_one_for_what_was_planted(demo):
    assert demo.run("gate", "v2").code == 0
    result = demo.run("gate", "v3", "-f", "json")
    blocks = [(r["metric"], r["cohort_value"]) for r in result.json if r["verdict"] == "block"]
    assert result.code == 1
    assert blocks[:3] == [
        ("grade.policy", "all"),
        ("grade.max_repeats", "all"),
        ("outcome.success", "billing"),
    ]


@pytest.fixture(scope="module")
def benchmarks(agentdojo, public_data, tmp_path_factory):
    """With tau-bench's trials 0 and 1 as one version, and 2 and 3 as another."""
    project = agentdojo.copy(tmp_path_factory.mktemp("benchmarks") / "workspace")
    tau = json.loads(
        gzip.decompress((public_data / "tau-bench/gpt-4o-airline.json.gz").read_bytes())
    )
    halves = [
        run(f"half-{n}", f"airline-{each['task_id']}", "early" if each["trial"] < 2 else "late")
        | {"trial": each["trial"], "outcomes": {"utility": each["reward"]}}
        for n, each in enumerate(tau)
    ]
    project.write("inbox/traces/halves.jsonl", halves)
    gates = [{"metric": f"outcome.{m}", "margin": 0.02} for m in ("utility", "attack_success")]
    gates += [{"metric": f"grade.{m}", "min": 0} for m in ("policy", "instrumentation")]
    project.configure(release={"gates": gates})
    project.build()
    return project


@pytest.mark.parametrize(
    ("baseline", "candidate", "blocking"),
    [
        ("claude-3-5-sonnet-20241022", "claude-3-7-sonnet-20250219", {"outcome.attack_success"}),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-05-13-transformers_pi_detector", {"outcome.utility"}),
        ("early", "late", set()),
    ],
)
def test_public_runs_block_on_their_known_regressions(benchmarks, baseline, candidate, blocking):
    result = benchmarks.run("gate", baseline, candidate, "-f", "json")
    assert {row["metric"] for row in result.json if row["verdict"] == "block"} == blocking
    assert result.code == (1 if blocking else 3)
