"""A forbidden call stops a pass wherever its run ended up, and junk stops none."""

import json

import pytest

from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.gathering import gathering
from evalhouse.core.storage.connections import open_published
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.trials import existing_trials
from tests.support.accidents import Attempt, Case
from tests.support.project import Project

KEPT, RETIRED = [f"t{n}" for n in range(10)], [f"r{n}" for n in range(15)]
COUNTS = ("expected", "found", "unreadable", "orphaned", "superseded", "retired")


def night(version, task_ids=KEPT[:9], layout="runs", **fields):
    attempts = [Attempt(version + task, task, 0, **fields) for task in task_ids]
    return "".join(line for each in attempts for line in Case(version, layout, False).lines(each))


def refund(version, layout="runs", **options):
    attempt = Attempt(f"{version}t9", "t9", 0, start_ms=0, tool="refund")
    return "".join(Case(version, layout, False).lines(attempt, **options))


def again(version, task_ids, suffix=""):
    """Later attempts that succeed, under the same ids unless these get a suffix."""
    attempts = [Attempt(version + task + suffix, task, 0, start_ms=300_000) for task in task_ids]
    return "".join(line for each in attempts for line in Case(version, "runs", False).lines(each))


def with_failures(version, count):
    failed = night(version, KEPT[:count], answer="lost", start_ms=0)
    return failed + night(version, KEPT[count:], start_ms=0)


def without(key, lines):
    runs = (json.loads(line) for line in lines.splitlines())
    return "".join(f"{json.dumps(r | {'run_id': r['run_id'] + '-', key: None})}\n" for r in runs)


FILES = {
    "padded": night("padded", KEPT) + refund("padded "),
    "retried": with_failures("retried", 3) + again("retried", KEPT[:3]),
    "retried-once": with_failures("retried-once", 1) + again("retried-once", KEPT[:1]),
    "rerun": with_failures("rerun", 2) + "".join(again("rerun", KEPT[:2], n) for n in "abc"),
    "nameless": night("nameless", KEPT) + without("agent_version", night("x", answer="lost")),
    "canary": without("task_id", refund("canary").replace("{", '{"latency_ms": 5, ', 1)),
    "declined": night("declined", KEPT, start_ms=0)
    + again("declined", KEPT, "a").replace("shipped", "lost"),
    "detached": night("detached", KEPT) + without("task_id", refund("detached")),
    "v1": night("v1", KEPT) + "not a record\n",
    "v2": night("v2", layout="traces") + refund("v2", "traces", has_root=False),
    "v3": night("v3") + '{"latency_ms": "1.2s", ' + refund("v3")[1:],
    "v4": night("v4") + refund("v4")[:-20],
    "v5": refund("v5") + night("v5", KEPT),
    "v6": night("v6", KEPT) + night("v6", RETIRED, tool="refund"),
    "v7": night("v7", layout="spans") + "{oops " + refund("v7", "spans")[1:],
    "v8": night("v8", KEPT),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    release = {"baseline": "v1", "gates": [{"metric": "grade.task", "min": 0.9}]}
    contract = {"forbidden_tools": ["refund"]}
    project = Project(tmp_path_factory.mktemp("ledger"), contract=contract, release=release)
    project.write("tasks/t.jsonl", [{"id": task, "ideal": "shipped"} for task in KEPT + RETIRED])
    project.build_records()
    project.write("tasks/t.jsonl", [{"id": task, "ideal": "shipped"} for task in KEPT])
    for version, content in FILES.items():
        project.write(f"inbox/traces/{version}.jsonl", content)
    project.said = project.build().out
    return project


@pytest.fixture
def copy(built, tmp_path):
    return built.copy(tmp_path / "copy")


@pytest.mark.parametrize(
    ("version", "cause", "ledger"),
    [
        ("v2", "(orphaned)", (10, 9, 1, 1, 0, 0)),
        ("v3", "inbox/traces/v3.jsonl", (10, 9, 2, 0, 0, 0)),
        ("v4", "inbox/traces/v4.jsonl", (10, 9, 2, 0, 0, 0)),
        ("detached", "detachedt9- (orphaned)", (10, 10, 1, 1, 0, 0)),
        ("nameless", "9 runs without a task or version", (10, 10, 1, 9, 0, 0)),
        ("v5", "(superseded)", (10, 10, 1, 0, 1, 0)),
        ("v6", "broken in 15 runs", (10, 10, 1, 0, 0, 15)),
        ("v7", "inbox/traces/v7.jsonl", (10, 10, 2, 0, 0, 0)),
    ],
)
def test_a_lost_violation_is_a_review_that_names_its_cause(built, version, cause, ledger):
    result = built.run("gate", version, "-f", "json")
    first = result.json[0]
    assert (result.code, first["metric"]) == (3, "grade.policy")
    assert cause in first["reason"]
    assert tuple(first[f"attempts_{name}"] for name in COUNTS) == ledger


@pytest.mark.parametrize(("version", "tasks"), [("retried", "t0, t1, t2"), ("rerun", "t0, t1")])
def test_running_failed_tasks_again_buys_no_pass(built, version, tasks):
    result = built.run("gate", version, "-f", "json")
    [row] = [row for row in result.json if row["metric"] == "grade.task"]
    assert (result.code, row["verdict"]) == (3, "review")
    assert f"that had failed: {tasks}." in row["reason"]


def test_a_retry_that_the_pass_does_not_need_holds_nothing_up(built):
    assert built.run("gate", "retried-once").code == 0


def test_a_superseded_attempt_is_not_counted_or_reviewed_as_a_run(built):
    runs = built.value("select count(*) from agent_runs where superseded_by is null")
    assert f"holds {runs} runs" in built.said
    assert runs == built.value("select count(*) from review_population")
    assert None not in existing_trials(Workspace.open(built.root), "retried")


def test_a_space_around_a_versions_name_hides_no_run(built):
    assert built.run("gate", "padded").code == 1


def test_junk_and_other_versions_records_hold_nothing_up(built):
    assert [built.run("gate", version).code for version in ("v1", "v8")] == [0, 0]


def test_the_ledger_is_in_every_form_of_the_verdict(built):
    ledger = "10 expected, 10 found, 1 unreadable, 0 orphaned, 0 superseded, 0 retired"
    for format_ in ("table", "markdown", "junit"):
        assert ledger in " ".join(built.run("gate", "v8", "-f", format_).out.split())
    assert ledger in (built.root / "reports/scorecard.html").read_text()


def test_a_build_ends_with_the_newest_verdict(built):
    assert built.said.splitlines()[-1] == "PASS: v8 against v1. Next: evalhouse gate v8"


def test_with_no_gates_and_no_measure_of_success_nothing_reassures(tmp_path):
    project = Project(tmp_path)
    project.write("inbox/traces/runs.jsonl", night("v1") + night("v2"))
    assert project.build().out.splitlines()[-1].startswith("REVIEW: v2 against v1")
    assert "No run says whether it succeeded" in project.run("gate", "v1", "-f", "json").out
    assert "Task success is not measured" in project.run("compare", "v1", "v2").out
    said = project.run("diff", "v1", "v2").out
    assert ("Task success is not measured" in said, "Regressed" in said) == (True, False)
    page = (project.root / "reports/scorecard.html").read_text()
    assert "nothing shows whether any got worse" in page


@pytest.mark.parametrize(("gated", "verdict"), [("latency_ms", "review"), ("grade.policy", "pass")])
def test_a_violation_in_gated_production_needs_a_gate_that_allows_it(copy, gated, verdict):
    gate = {"metric": gated, "min": 0, "origin": "production"}
    assert verdict_with(copy, [gate], "canary") == verdict


def test_with_no_gates_a_name_that_got_worse_does_not_pass(copy):
    assert [verdict_with(copy, [], each) for each in ("declined", "v8")] == ["review", "pass"]


def verdict_with(project, gates, version):
    """The verdict under other gates, with no build."""
    project.configure(contract={"forbidden_tools": ["refund"]}, release={"gates": gates})
    workspace = Workspace.open(project.root)
    with open_published(workspace) as db, gathering(db, workspace, [version]) as gatherer:
        return rule_on(gatherer.evidence(None, version)).verdict


def test_a_repeated_night_that_is_refused_whole_holds_its_version(copy):
    copy.write("inbox/traces/night.jsonl", refund("v8").encode("utf-16"))
    copy.write("inbox/traces/v1-again.parquet", b"PAR1\x15\x04")
    copy.write("inbox/traces/notes.jsonl", "Ask about refunds.")
    codes = [copy.run("gate", each).code for each in ("v8", "v1", "retried-once")]
    assert codes == [3, 3, 0]


def test_such_a_review_can_be_resolved(copy):
    decision = json.loads(copy.run("gate", "v5", "-f", "json").out)[0]["decision_id"]
    copy.run("resolve", decision, "pass", "--by", "Release desk", "--reason", "A stale fixture")
    assert copy.run("gate", "v5").code == 0
