"""Builds whose graders, readers and extractors exit, hang, print or change."""

import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.state import reason_to_build
from tests.pipeline.test_load import load, raw
from tests.support.project import Project
from tests.support.traces import run

OWN = """
import os, rules

def polite(run, task):
    return not any(word in run.final_output for word in rules.BANNED)

def exits(run, task):
    return run.agent_version == "v1" or os._exit(0)

def find(turns):
    if turns[-1].text == "exit":
        os._exit(0)
    yield {"turn": len(turns) - 1, "signal": "legal", "evidence": repr(rules.BANNED)}
"""
READER = """
import os, rules

def read(content):
    yield {"run_id": content.decode(), "output": rules.OUTPUT}
    yield {"output": object()}
    if content == b"exit":
        os._exit(0)
    if content == b"raise":
        raise ValueError("torn")
    while content == b"endless":
        yield {"output": "x" * 1_000_000}
"""
SLOW = """
import os, pathlib, time

def slow(run, task):
    pathlib.Path("pid").write_text(str(os.getpid()))
    time.sleep(600)
"""
TASKS = [{"id": f"t{n}", "input": "Where?", "ideal": "shipped"} for n in range(2)]
RUNS = [
    run(f"{version}-{task['id']}", task["id"], version, output="shipped")
    for version in ("v1", "v2")
    for task in TASKS
]


def chat(reply):
    said = zip(("user", "assistant") * 2, ("Hi", "Hello", reply, "Bye"), strict=True)
    return run(reply, None, "v0", messages=[{"role": r, "content": text} for r, text in said])


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    project = Project(
        tmp_path_factory.mktemp("own") / "workspace",
        graders={
            "polite": {"python": "own:polite", "dimension": "policy"},
            "exits": {"python": "own:exits"},
        },
        feedback={"extractor": {"function": "own:find", "signals": ["legal"]}},
        release={"gates": [{"metric": "grade.task", "min": 0.9}]},
    )
    project.write("own.py", OWN)
    project.write("rules.py", "BANNED = []")
    project.write("tasks/t.jsonl", TASKS)
    project.write("inbox/traces/r.jsonl", [*RUNS, chat("exit"), chat("lawyer")])
    exited = project.run("gate", "v2")
    first = project.copy(project.root.with_name("first"))
    project.write("agent.py", "X = 1")
    unrelated = reason_to_build(Workspace.open(project.root))
    project.write("rules.py", "BANNED = ['shipped']")
    edited = project.run("gate", "v1")
    return SimpleNamespace(**locals())


def verdicts(project, grader, version):
    query = "select verdict from run_grades where grader = ? and starts_with(run_id, ?)"
    return [verdict for (verdict,) in project.rows(query, grader, version)]


def test_a_grader_that_ends_its_process_gives_errors_and_no_pass(story):
    assert story.exited.code in (1, 3)
    assert verdicts(story.first, "exits", "v1") == verdicts(story.first, "polite", "v2")
    assert verdicts(story.first, "exits", "v2") == ["error"] * 2


def test_an_edit_of_an_imported_module_regrades(story):
    assert story.unrelated is None
    assert verdicts(story.first, "polite", "v1") == ["pass"] * 2
    assert (story.edited.code, verdicts(story.project, "polite", "v1")) == (1, ["fail"] * 2)


def test_an_extractor_loses_only_its_conversation_and_follows_its_imports(story):
    query = "select run_id, evidence from user_feedback_signals where signal = 'legal'"
    assert story.first.rows(query) == [("lawyer", "[]")]
    assert story.project.rows(query) == [("lawyer", "['shipped']")]


def test_a_reader_loses_only_its_file_and_follows_its_imports(project):
    project.configure(sources=[{"path": "logs", "format": "own:read"}])
    project.write("own.py", READER)
    project.write("rules.py", "OUTPUT = 'old'")
    for name in ("endless", "exit", "fine", "raise"):
        project.write(f"logs/{name}.txt", name)
    load(project)
    assert raw(project, "select trace_id from spans order by all") == [("fine",), ("raise",)]
    reasons = str(raw(project, "select reason from rejections"))
    for words in ("may never stop", "ended its process", "torn", "dict of JSON values"):
        assert words in reasons

    (project.root / "logs/endless.txt").unlink()
    project.write("rules.py", "OUTPUT = 'new'")
    load(project)
    assert len(raw(project, "from spans where trace_id = 'fine'")) == 2


@pytest.mark.system
def test_sigterm_stops_a_build_and_its_grader_and_publishes_nothing(project):
    project.configure(graders={"slow": {"python": "own:slow"}})
    project.write("own.py", SLOW)
    pid = project.write("pid", "")
    project.write("inbox/traces/r.jsonl", RUNS)
    with subprocess.Popen(
        [sys.executable, "-m", "evalhouse", "build"],
        cwd=project.root,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),  # as in the background
    ) as build:
        while not pid.read_text():
            assert build.poll() is None, build.stderr.read()
            time.sleep(0.05)
        build.terminate()
        _, err = build.communicate()
    assert build.returncode == 143
    assert err.endswith("Stopped by SIGTERM. Nothing was published.\n")
    assert not psutil.pid_exists(int(pid.read_text()))
    assert not (project.root / "warehouse.duckdb").exists()
