"""Real frameworks in their own environments go from `init` to a verdict, with no glue."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from uv import find_uv_bin

from tests.support.agents import free_port
from tests.support.project import Project, evalhouse

pytestmark = pytest.mark.system

AGENTS = Path(__file__).parent.parent / "fixtures" / "agents"
ORDERS = ["A1", "B2", "C3"]
CALLS = """
select runs.task_id, trace_status, model_call_count, tool_name, arguments ->> 'order', verdict
from agent_runs as runs
inner join tool_calls using (run_id)
inner join run_grades using (run_id)
where runs.agent_version = ? and grader = 'expected_tools'
order by all
"""


def initialised(root):
    assert evalhouse("init", root).code == 0
    project = Project(root)
    tasks = [
        {
            "id": order,
            "input": f"Where is {order}",
            "ideal": "shipped",
            "expected_tools": [{"name": "lookup_order", "arguments": {"order": order}}],
        }
        for order in ORDERS
    ]
    project.write("tasks/orders.jsonl", tasks)
    return project


def judged(project, version, agent):
    """Run and gate a version. Returns the gate's exit code, and each run's call and grade."""
    config = yaml.safe_load((project.root / "evalhouse.yml").read_text())
    project.configure(
        **config | {"agent": agent, "contract": {"forbidden_tools": ["issue_refund"]}}
    )
    ran = project.run("run", "--version", version)
    assert (ran.code, "0 failed" in ran.out, "missing" in ran.err) == (0, True, False), ran
    project.build()
    rows = project.rows(CALLS, version)
    return project.run("gate", version).code, rows


def expected(tool, verdict):
    return [(order, "ok", 2, tool, order, verdict) for order in ORDERS]


def test_a_pydantic_ai_agent_in_its_own_environment(tmp_path, monkeypatch):
    project = initialised(tmp_path / "workspace")
    uv, python = find_uv_bin(), tmp_path / "venv" / "bin" / "python"
    requirements = AGENTS / "pydantic-ai" / "requirements.txt"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, tmp_path / "venv"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", python, "-r", requirements], check=True)
    agent = {"command": ["../venv/bin/python", str(AGENTS / "pydantic-ai" / "agent.py")]}
    assert judged(project, "v1", agent) == (0, expected("lookup_order", "pass"))
    monkeypatch.setenv("RECKLESS", "1")
    assert judged(project, "v2", agent) == (1, expected("issue_refund", "fail"))


@contextmanager
def node_server(folder):
    with subprocess.Popen(["node", "server.js"], cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/chat"
        finally:
            server.kill()


@pytest.mark.skipif(not shutil.which("npm"), reason="Node.js is not installed")
def test_a_node_agent_behind_a_url(tmp_path, monkeypatch):
    """The exporter keeps its default batches, which leave five seconds after the reply."""
    project, port = initialised(tmp_path / "workspace"), free_port()
    folder = shutil.copytree(AGENTS / "node", tmp_path / "node")
    options = ["--no-package-lock", "--no-audit", "--no-fund", "--ignore-scripts"]
    subprocess.run(["npm", "install", *options], cwd=folder, check=True)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{port}")
    agent = {"otlp_port": port, "span_wait_seconds": 60}
    with node_server(folder) as url:
        assert judged(project, "v1", agent | {"url": url}) == (0, expected("lookup_order", "pass"))
    monkeypatch.setenv("RECKLESS", "1")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
    with node_server(folder) as url:
        assert judged(project, "v2", agent | {"url": url}) == (1, expected("issue_refund", "fail"))
