import json
import signal
import subprocess
import sys
import time

import pytest

from tests.support.agents import written
from tests.support.project import Project
from tests.support.traces import agent_span, otlp, run

UNRULY = """
import os, sys, threading, time

def agent(text):
    print("chatter")
    match text:
        case "raise": raise ValueError("no account for ann@example.com")
        case "exit": sys.exit(0)
        case "die": os._exit(7)
        case "hang": time.sleep(600)
        case "none": return None
        case "object": return object()
        case "stranger": return {"reply": "Hi"}
        case "bad-field": return {"output": "Hi", "latency_ms": "soon"}
        case "messages": return [{"role": "assistant", "content": "Hi"}]
        case "thread": threading.Thread(target=time.sleep, args=[600]).start()
        case "dict": return {
            "run_id": "mine", "task_id": "mine", "agent_version": "mine", "trial": 9,
            "origin": "production", "output": "Hi", "outcomes": {"success": True},
            "tool_calls": [{"name": "mail", "arguments": {"name": "Ann", "to": "ann@example.com"}}],
        }
    return text.upper()
"""
FAILING = ["raise", "exit", "die", "hang", "none", "object", "stranger", "bad-field"]
WORKING = ["messages", "thread", "dict", "bob@example.com"]


def prepare(project, source="def agent(text): return text", tasks=("a", "b")):
    project.write("my_agent.py", source)
    rows = [{"id": task, "input": task} if isinstance(task, str) else task for task in tasks]
    project.write("tasks/tasks.jsonl", rows)


def run_agent(project, *arguments, version="v1", concurrency=2):
    named = ["--agent", "my_agent:agent", "--version", version, "--concurrency", concurrency]
    return project.run("run", *named, *arguments)


@pytest.fixture(scope="module")
def unruly(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("run"), privacy={"drop": ["name"]})
    prepare(project, UNRULY, [{"id": t, "input": t, "ideal": "Hi"} for t in FAILING + WORKING])
    result = run_agent(project, "--timeout", 2, version="../feature/x")
    assert "Wrote 12 of 12 runs" in result.out
    assert "8 failed" in result.out
    project.build_records()
    return project


def test_every_way_to_fail_is_a_failed_run(unruly):
    rows = unruly.rows(
        "select task_id, has_crashed, grades->>'task', production_outcomes->>'success' "
        "from eval_records where has_crashed"
    )
    assert sorted(rows) == [(task, True, "0", "0") for task in sorted(FAILING)]
    assert unruly.value("select count(*) from agent_runs") == 12
    assert "timed out after 2 s" in unruly.value(
        "select error from agent_runs where task_id = 'hang'"
    )


def test_the_commands_version_task_and_trial_override_the_agents(unruly):
    assert unruly.rows(
        "select run_id, agent_version, trial, origin from agent_runs where task_id = 'dict'"
    ) == [("..%2Ffeature%2Fx:dict:0", "../feature/x", "0", "suite")]


def test_each_run_records_the_version_of_its_task(unruly):
    query = "select runs.attributes ->> 'task_version' = task_version from agent_runs as runs"
    assert unruly.rows(f"{query} inner join tasks using (task_id)") == [(True,)] * 12


def test_a_transcript_without_the_question_gets_it(unruly):
    query = "select input, final_output from agent_runs where task_id = 'messages'"
    assert unruly.rows(query) == [("messages", "Hi")]


def test_the_inbox_is_redacted_but_for_ids(unruly):
    runs = {record.pop("task_id"): record for record in written(unruly)}
    assert runs["bob@example.com"].pop("run_id").endswith(":bob@example.com:0")
    assert "example.com" not in json.dumps(list(runs.values())).lower()
    [(tool, arguments)] = unruly.rows("select tool_name, arguments from tool_calls")
    assert (tool, list(json.loads(arguments))) == ("mail", ["to"])


def test_a_version_in_the_warehouse_is_refused_after_its_file_is_gone(unruly, tmp_path):
    project = unruly.copy(tmp_path / "copy")
    for file in project.root.glob("inbox/traces/*"):
        file.unlink()
    assert "already has runs (12)" in run_agent(project, version="../feature/x").err
    assert "Nothing to run" in run_agent(project, "--resume", version="../feature/x").out


def test_resuming_fills_the_gaps_and_adding_goes_on_from_there(project):
    prepare(project)
    run_agent(project, "--task", "a")
    assert run_agent(project).code == 2
    run_agent(project, "--resume", "--trials", 2)
    run_agent(project, "--add-trials", "--task", "b")
    ids = sorted(record["run_id"] for record in written(project))
    assert ids == ["v1:a:0", "v1:a:1", "v1:b:0", "v1:b:1", "v1:b:2"]


@pytest.mark.parametrize(
    "record", [run("r1", "a", "v1"), otlp(agent_span("t", task_id="a"), service__version="v1")]
)
def test_runs_that_another_tool_left_in_the_inbox_count(project, record):
    prepare(project)
    project.write("inbox/traces/old/export.jsonl", [record])
    assert "already has runs" in run_agent(project).err
    run_agent(project, "--resume")
    assert [each["task_id"] for each in written(project)] == ["b"]


def test_an_agent_gets_the_unredacted_input_and_only_what_it_declares(project):
    source = """
def agent(text, trial, *, task, **rest):
    return str([text == "ann@" + "example.com", trial, task["plan"], "ideal" in task, rest])
"""
    prepare(project, source, [{"id": "a", "input": "ann@example.com", "ideal": "x", "plan": "pro"}])
    run_agent(project)
    project.write("my_agent.py", "async def agent(text, ideal=None): return ideal")
    run_agent(project, version="v2")
    assert [each["output"] for each in written(project)] == ["[True, 0, 'pro', False, {}]", "x"]


def test_blocking_async_calls_run_at_once_and_can_time_out(project):
    source = """
import pathlib, time
async def agent(text):
    here = pathlib.Path(__file__).parent
    (here / text).touch()
    while not (here / {"a": "b", "b": "a", "stuck": "never"}[text]).exists():
        time.sleep(0.01)
    return "met"
"""
    prepare(project, source, ["a", "b", "stuck"])
    run_agent(project, "--timeout", 3)
    runs = {each["task_id"]: each for each in written(project)}
    assert [runs[task].get("output") for task in ("a", "b", "stuck")] == ["met", "met", None]
    assert "outcomes" not in runs["stuck"]


def test_tasks_that_need_editing_are_named_and_not_sent(project):
    tasks = [
        {"id": "masked", "input": "Mail [email:0123456789abcdef]", "sets": ["golden"]},
        {"id": "marked", "input": "Hi", "Needs editing": "yes", "sets": ["golden"]},
        {"id": "ready", "input": "Hi", "needs_editing": False, "sets": ["golden"]},
        {"id": "other", "input": "Hi"},
    ]
    prepare(project, tasks=tasks)
    result = run_agent(project, "--set", "golden")
    assert [each["task_id"] for each in written(project)] == ["ready"]
    assert "'masked' is not sent" in result.err
    assert "'marked' is not sent" in result.err


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({"tasks/more.jsonl": '{"id": "c"}\n{"input": "Hi"}\n'}, [], "tasks/more.jsonl, line 2"),
        ({"tasks/more.csv": "id,input\na,other\n"}, [], "define the task 'a' differently"),
        ({"my_agent.py": "import absent"}, [], "cannot be imported"),
        ({"my_agent.py": "raise SystemExit(3)"}, [], "ended with code 3"),
        ({"my_agent.py": "def agent(text, user): ..."}, [], "cannot be called"),
        ({}, ["--task", "c"], "no task 'c'"),
        ({}, ["--timeout", "0"], "above 0"),
    ],
)
def test_a_mistake_stops_the_command_before_any_run(project, files, arguments, message):
    prepare(project)
    for name, content in files.items():
        project.write(name, content)
    result = run_agent(project, *arguments)
    assert (result.code, written(project)) == (2, [])
    assert message in result.err


def test_ctrl_c_keeps_the_finished_runs_and_prints_stay_off_stdout(project):
    prepare(project, UNRULY, ["a", "hang"])
    command = [
        sys.executable,
        "-m",
        "evalhouse",
        "run",
        "--agent",
        "my_agent:agent",
        "--version",
        "1",
    ]
    with subprocess.Popen(
        command,
        cwd=project.root,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while process.poll() is None and not written(project):
            time.sleep(0.05)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Wrote 1 of 2 runs" in out
    assert "chatter" not in out
    assert "chatter" in err
    assert [each["output"] for each in written(project)] == ["A"]
