"""Agents that are a command or a URL: what they get, what they reply, and how they fail."""

import json
import sys

import pytest

from evalhouse.agents.kinds.protocol import MAX_REPLY_BYTES, reply_of
from tests.support.agents import free_port, serving, written

COMMAND = """
import json, sys, time
request = json.load(sys.stdin)
match request["input"]:
    case "echo": print(json.dumps([request]))
    case "run": print(json.dumps({"output": "Hi", "tool_calls": ["wave"]}))
    case "fail": print("Hi"); sys.exit(3)
    case "hang": time.sleep(600)
    case "flood":
        while True: print("Hi" * 10**6)
"""


def run_tasks(project, names, *options, **agent):
    project.configure(agent=agent)
    project.write("tasks/tasks.jsonl", [{"id": name, "input": name} for name in names])
    return project.run("run", "--version", "v1", *options)


@pytest.mark.parametrize(
    ("content", "returned"),
    [
        (b"It has shipped.\r\n", "It has shipped."),
        (b'"Quoted"', "Quoted"),
        (b"42", "42"),
        (b"[1, 2]", "[1, 2]"),
        (b'{"city": "Paris"}', '{"city": "Paris"}'),
        (b'\xef\xbb\xbf{"output": "Hi"}', {"output": "Hi"}),
        (b'[{"role": "assistant", "content": "Hi"}]', [{"role": "assistant", "content": "Hi"}]),
    ],
)
def test_a_reply_is_a_run_or_else_the_answers_text(content, returned):
    assert json.loads(reply_of(content).returned) == returned


def test_a_command_gets_one_object_and_each_failure_is_a_failed_run(project):
    project.write("agent.py", COMMAND)
    names = ["echo", "run", "fail", "hang", "flood", "silent"]
    command = f"{sys.executable} -I 'agent.py'"
    result = run_tasks(project, names, command=command, timeout_seconds=5, concurrency=2)
    runs = {run["task_id"]: run for run in written(project)}
    [request] = json.loads(runs["echo"]["output"])
    assert request.pop("conversation_id")
    assert request == {
        "task_id": "echo",
        "trial": 0,
        "input": "echo",
        "messages": [{"role": "user", "content": "echo"}],
    }
    assert runs["run"]["tool_calls"] == ["wave"]
    assert {name: run["error"] for name, run in runs.items() if "error" in run} == {
        "fail": "The agent's process ended with code 3.",
        "hang": "Timeout: the agent timed out after 5 s.",
        "flood": f"The agent's reply is over {MAX_REPLY_BYTES >> 20} MB.",
        "silent": "The agent's reply is empty.",
    }
    assert "Steps are missing from 1 run" in result.err


def test_a_url_gets_the_headers_and_an_error_status_is_a_failed_run(project, monkeypatch):
    def answer(request, headers):
        return (500, "Broken") if request["input"] == "bad" else headers["x-team"]

    monkeypatch.setenv("TEAM", "billing")
    with serving(answer) as url:
        agent = {"url": url, "headers": {"X-Team": "of ${TEAM}"}, "span_wait_seconds": 0}
        result = run_tasks(project, ["good", "bad"], otlp_port=0, concurrency=1, **agent)
    said = [run.get("output") or run["error"] for run in written(project)]
    assert said == ["of billing", "The agent's server answered 500. Broken"]
    assert "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:" in result.err


def test_an_agent_that_is_not_reached_stops_the_command_without_a_run(project):
    with serving(lambda *_: (404, "No such page")) as url:
        taken = int(url.split(":")[2].removesuffix("/v1"))
        for agent, message in [
            ({"url": url, "otlp_port": 0}, "answered 404"),
            ({"url": url, "otlp_port": taken}, "set agent.otlp_port"),
            ({"url": url, "otlp_port": 0, "headers": {"a": "${UNSET_KEY}"}}, "UNSET_KEY"),
            ({"url": f"http://127.0.0.1:{free_port()}", "otlp_port": 0}, "cannot connect"),
            ({"command": ["./absent"]}, "cannot be started"),
            ({"command": "'unclosed"}, "quotation"),
            ({"command": ["a"], "url": url}, "exactly one"),
        ]:
            result = run_tasks(project, ["a"], **agent)
            assert (result.code, written(project)) == (2, [])
            assert message in result.err
    project.configure(cohorts=[])
    assert "No agent is named" in project.run("run", "--version", "v1").err
