"""Erasing runs, and applying new rules to stored text, through the real commands."""

import hashlib
import json
import re
import shutil
from types import SimpleNamespace

import pytest

from evalhouse.pipeline.removal import purge
from tests.pipeline.removal.test_retention import ago, chat, remarks, words
from tests.support.project import Project
from tests.support.search import leaks
from tests.support.traces import agent_span, otlp, run, tool_span, trace_id

ANN = "ann@example.com"
ANNS = [
    *words("run-of-ann"),
    "run-of-ann",
    "zq-span",
    "zq-unloaded",
    "awaited-run",
    trace_id("spans"),
    *("zq-tenant", "zqcustomer", "zq-talk", "zq-host", "zq-stays", "zq-score"),
    hashlib.md5(b"conversation zq-talk").hexdigest(),
]
GATE_FILES = ("json", "junit", "markdown")
DECISIONS = "select * exclude (reason, confounders) from release_decisions"
GATES = [
    {"metric": "outcome.success", "min": 0.9, "origin": "production", "each": "customer"},
    {"metric": "outcome.success", "margin": 0.1},
]


def call(name, **attributes):
    return tool_span("spans", name, "lookup", {"text": f"zq-span-{name}"}, **attributes)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("erase"), release={"gates": GATES})
    ann = {
        "user": {"id": ANN},
        "tenant": "zq-tenant",
        "conversation_id": "zq-talk",
        "cohorts": {"customer": "zqcustomer", "plan": "gold"},
        "environment": {"host": "zq-host"},
        "outcomes": {"success": False},
    }
    bob = {"cohorts": {"customer": "bob-inc", "plan": "gold"}, "outcomes": {"success": False}}
    talk = {"task_id": None, "conversation_id": "talk"}
    opening = [{"role": "user", "content": "zq-opening"}, {"role": "assistant", "content": "Yes?"}]
    runs = [
        chat("run-of-ann", 2, task_id=None, version="b", **ann),
        run("bob-before", None, "b", started_at=ago(2), **bob),
        chat("bob", 1, task_id=None, user={"id": "bob@example.com"}),
        run("opening", messages=opening, started_at="2026-01-01T00:00:00Z", **talk),
        chat("next", 1, history=opening, **talk),
        *(
            run(f"{v}-{t}", f"t{t}", v, outcomes={"success": True}, started_at=ago(days))
            for v, days in (("a", 3), ("b", 2))
            for t in range(3)
        ),
        run(
            "named", tool_calls=[{"name": "greet", "arguments": {"name": "zq-Ann", "id": "E-1234"}}]
        ),
    ]
    project.write("inbox/traces/a.jsonl", runs)
    project.write("inbox/traces/spans.jsonl", [otlp(agent_span("spans"), call("a", user__id=ANN))])
    project.write("inbox/traces/other.jsonl", [run("other", output="Badge E-1234.")])
    project.write("inbox/traces/refused.jsonl", [run("refused", started_at="zq-refused")])
    project.write("inbox/traces/stays.jsonl", [run("stays", started_at="zq-stays")])
    task = {
        "id": "t1",
        "expected_tools": [{"name": "greet", "arguments": {"name": "zq-Ann", "id": "E-1234"}}],
    }
    promoted = {"id": "p", "input": "zq-run-of-ann-question", "promoted_from": "run-of-ann"}
    project.write("tasks/a.jsonl", [task])
    project.write("tasks/promoted.jsonl", [promoted])
    remarks(project, "run-of-ann", "bob", "awaited-run")
    project.write("inbox/labels/bad.csv", "run_id,criterion,score,reviewer\nx,c,zq-score,a\n")
    project.build(dagster=True)
    files = [f"--{kind}={project.root}/reports/gate.{kind}" for kind in GATE_FILES]
    assert "zqcustomer" in project.run("gate", "a", "b", *files).out
    return project


@pytest.fixture(scope="module")
def erased(stored, tmp_path_factory):
    project = stored.copy(tmp_path_factory.mktemp("erased") / "copy")
    project.write(
        "inbox/traces/new.jsonl", [run("n", None, output="zq-unloaded", user={"id": ANN})]
    )
    (project.root / "inbox/traces/refused.jsonl").unlink()
    project.write("reports/notes.md", "Mine.")
    decisions = project.rows(DECISIONS)
    replays = [project.run("replay", each[0], "--format", "json").out for each in decisions]
    result = project.run(
        "erase",
        "opening",
        "a-0",
        "awaited-run",
        "--where",
        "user.id=Ann@example.com",
        "--yes",
        dagster=True,
    )
    assert result.code == 0, result.err
    return SimpleNamespace(project=project, out=result.out, decisions=decisions, replays=replays)


def test_without_a_terminal_it_shows_what_would_go_and_refuses(stored):
    result = stored.run("erase", "--where", "conversation_id=talk")
    assert (result.code, "--yes" in result.err) == (2, True)
    assert "2 traces" in result.out
    assert "next, opening" in result.out
    assert "Nothing new" in stored.build().out


@pytest.mark.parametrize("arguments", [[], ["bob", "nobody"], ["--where", "user.id"]])
def test_a_mistake_erases_nothing(stored, arguments):
    assert stored.run("erase", *arguments, "--yes").code == 2
    assert "Nothing new" in stored.build().out


def test_a_users_runs_leave_every_file_and_the_others_stay(erased):
    assert set(leaks(erased.project, *words("bob"), "Be kind")) == {*words("bob"), "Be kind"}
    found = leaks(erased.project, *ANNS)
    assert not found


def test_it_names_the_files_and_the_runs_that_still_hold_the_words(erased):
    for name in ("traces/a.jsonl", "spans.jsonl", "new.jsonl", "labels/", "tasks/promoted.jsonl"):
        assert name in erased.out
    assert "other.jsonl" not in erased.out
    assert "keep them: next." in erased.out


def test_a_users_own_report_is_kept_and_named(erased):
    assert (erased.project.root / "reports/notes.md").read_text() == "Mine."
    assert "may quote it: reports/notes.md\n" in erased.out


def test_the_names_were_in_decisions_pages_and_reports_before(stored):
    found = leaks(stored, *ANNS)
    for place in ("decisions/evidence", "log.jsonl", "dagster", *(f"gate.{k}" for k in GATE_FILES)):
        assert any(place in name for name in found["zqcustomer"]), place
    assert {"zq-host", "zq-stays", "zq-score", ANNS[-1]} <= found.keys()


def test_a_rejection_keeps_its_place_and_field_and_loses_its_excerpt(erased):
    assert not leaks(erased.project, "zq-refused")
    reasons = dict(erased.project.rows("select file, reason from rejected_records where line > 0"))
    assert reasons["inbox/labels/bad.csv"].startswith("score: The reason was removed")
    assert "started_at" in reasons["inbox/traces/stays.jsonl"]


def figures(replay):
    """Tied rows are ordered by name, and only a gate's first row names the period in its reason."""
    return sorted(repr(row | {"reason": None}) for row in json.loads(replay))


def test_earlier_decisions_replay_alike_and_keep_the_names_of_others(erased):
    assert any("bob-inc" in each for each in erased.replays)
    for decision, before in zip(erased.decisions, erased.replays, strict=True):
        assert decision in erased.project.rows(DECISIONS)
        after = erased.project.run("replay", decision[0], "--format", "json")
        assert after.code == 0
        rows = re.sub(r"\[removed:\w+\]", "zqcustomer", after.out)
        assert figures(rows) == figures(before)


def test_it_stays_gone_whatever_is_read_again(erased, tmp_path):
    project = erased.project.copy(tmp_path / "copy")
    shutil.copy(project.root / "inbox/traces/a.jsonl", project.root / "inbox/traces/copy.jsonl")
    (project.root / "inbox/traces/stays.jsonl").touch()
    project.write("inbox/traces/late.jsonl", [otlp(call("late"))])
    project.write("inbox/outcomes/a.csv", "run_id,name,value\nrun-of-ann,reopened,1\n")
    project.build()
    assert not leaks(project, *ANNS)
    assert project.snapshot() == erased.project.snapshot()
    assert project.run("erase", "run-of-ann").code == 0


def test_only_the_erased_are_derived_again_and_a_full_build_agrees(stored, tmp_path):
    project = stored.copy(tmp_path / "copy")
    shutil.rmtree(project.root / ".evalhouse/dagster")
    project.write("inbox/traces/p.jsonl", [run("on-p", "p", "a"), run("alone", "t1", "gone")])
    pair = {"run_id": "b-1", "other_run_id": "a-0", "criterion": "c", "judge_version": "j"}
    project.write("inbox/judgments/pair.jsonl", [pair | {"score": 1}])
    project.build()
    named = ("opening", "a-0", "alone", "awaited-run")
    assert project.run("erase", *named, "--where", f"user.id={ANN}", "--yes").code == 0
    assert project.last_derived() == "new input"
    assert not leaks(project, *ANNS)
    tables = project.snapshot()
    project.build("--full-refresh")
    assert tables == project.snapshot()


def test_the_next_build_finishes_an_erasure_that_failed(stored, tmp_path, monkeypatch):
    def fail(_):
        raise OSError("cannot write zq-bob-answer")

    project = stored.copy(tmp_path / "copy")
    with monkeypatch.context() as patched:
        patched.setattr(purge, "rewrite_storage", fail)
        assert "cannot write" in project.run("erase", "bob", "--yes").err
    assert "warehouse.duckdb" in leaks(project, "zq-bob")["zq-bob"]
    project.build()
    assert not leaks(project, "zq-bob")


def test_new_rules_apply_to_stored_text_and_change_no_grade(stored, tmp_path):
    grades = "select run_id, grader, verdict from run_grades order by all"
    project = stored.copy(tmp_path / "copy")
    (project.root / "inbox/traces/other.jsonl").unlink()
    patterns = {"badge": r"E-\d{4}", "word": "zq-bob-[a-z]+"}
    project.configure(privacy={"patterns": patterns, "drop": ["name"]})
    assert "New: nothing" in project.build().out
    assert not leaks(project, "E-1234", "zq-Ann", "zq-bob")
    assert project.rows(grades) == stored.rows(grades)
    assert ("named", "expected_tools", "pass") in project.rows(grades)
    names = "select tool_name from tool_calls order by all"
    assert project.rows(names) == stored.rows(names)
