"""Names that could go astray: redacted task ids, misspelt paths and keys, and erased run ids."""

from types import SimpleNamespace

import pytest

from tests.support.project import Project
from tests.support.traces import agent_span, otlp, run, trace_id

ANN, BOB = "ann@example.com", "bob@example.com"
PAST, AHEAD = "2020-01-01T00:00:00Z", "2200-01-01T00:00:00Z"
LABELS = "run_id,criterion,score,reviewer\n"
AGENT = "import os\ndef answer(text):\n    return os.environ['ANSWER']\n"


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    fields = {"task_id": "case", "outcomes": {"success": "eval.pased"}}
    project = Project(
        tmp_path_factory.mktemp("names"),
        sources=[
            {"path": "inbox/traces/cases.jsonl", "fields": fields},
            {"path": "more.jsonl", "kind": "tasks", "fields": {"input": "q", "ideal": "answr"}},
        ],
    )
    refuses = {"forbidden_tools": ["issue_refund"]}
    project.write("tasks/t.jsonl", [{"id": ANN, "contract": refuses, "idael": "x", "topic": "y"}])
    project.write("more.jsonl", [{"id": "t1", "q": "Hi", "answer": "Hello"}])
    project.write(
        "inbox/traces/cases.jsonl",
        [
            run("ann", None, case=ANN, tool_calls=["issue_refund"], eval={"passed": True}),
            run("bob", None, case=BOB),
        ],
    )
    project.write(
        "inbox/traces/other.jsonl",
        [
            otlp(agent_span("resource", agentVersion="v1", outputs="x"), task_id=ANN),
            run("slips", toolCalls=["a"], outcome={"success": True}, tool_call_count=1, note="x"),
        ],
    )
    project.build_records()
    tasks = "select run_id, task_id from agent_runs"
    before = dict(project.rows(tasks))
    project.append("tasks/t.jsonl", [{"id": BOB}])
    out = project.build().out
    return SimpleNamespace(project=project, out=out, before=before, after=dict(project.rows(tasks)))


def test_a_task_id_that_looks_like_an_email_finds_its_task(named):
    assert named.before["ann"] == named.before[trace_id("resource")] == ANN
    assert named.project.value("select grade_policy from eval_records where run_id = 'ann'") == 0


def test_it_is_a_pseudonym_until_its_task_arrives(named):
    assert BOB not in named.before["bob"]
    assert named.after["bob"] == BOB


def test_the_build_names_each_path_that_matches_nothing(named):
    found = named.project.rows("select message from notices where kind = 'fields_are_found'")
    assert [message.split("'")[3] for (message,) in found] == ["eval.pased", "answr"]
    assert "eval.pased" in named.out


def test_the_build_names_each_key_that_looks_like_a_known_one(named):
    examples = named.project.value("select examples from notices where kind = 'keys_are_known'")
    assert {tuple(example.split("'")[1::2]) for example in examples} == {
        ("toolCalls", "tool_calls"),
        ("outcome", "outcomes"),
        ("agentVersion", "agent_version"),
        ("idael", "ideal"),
    }
    assert "toolCalls" in named.out


def test_a_run_made_after_an_erasure_loads_and_the_erased_stay_gone(project, monkeypatch):
    project.write("agent.py", AGENT)
    project.write("tasks/t.jsonl", [{"id": "t0", "input": "Hi"}])
    others = [run("ahead", started_at=AHEAD), run("untimed"), run("next", started_at=PAST)]
    project.write("inbox/traces/others.jsonl", others)
    project.write("inbox/labels/old.csv", f"{LABELS}v2:t0:0,tone,0,ann\n")
    monkeypatch.setenv("ANSWER", "first")
    project.run("run", "--agent", "agent:answer", "--version", "v2")
    assert project.run("erase", "v2:t0:0", "ahead", "untimed", "--yes").code == 0

    [first] = project.root.glob("inbox/traces/run-*")
    erased = first.read_bytes()
    first.unlink()
    monkeypatch.setenv("ANSWER", "second")
    project.run("run", "--agent", "agent:answer", "--version", "v2")
    project.write("inbox/traces/restored.jsonl", erased)
    project.write("inbox/traces/again.jsonl", [each | {"note": "edited"} for each in others[:2]])
    project.write("inbox/labels/new.csv", f"{LABELS}v2:t0:0,tone,0,ann\nv2:t0:0,tone,1,bea\n")
    out = project.run("erase", "next", "--yes").out

    assert project.rows("select run_id, final_output from agent_runs") == [("v2:t0:0", "second")], (
        out
    )
    assert project.rows("select reviewer from human_labels") == [("bea",)]
    assert "Left out 4 records of erased runs." in project.value(
        "select message from notices where kind = 'records_are_loaded'"
    )
