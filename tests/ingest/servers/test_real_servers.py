"""Two nights of fetching from real servers, beside the export that docs/exports.md describes."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from evalhouse.core.workspace import Workspace
from evalhouse.ingest.servers import mlflow, phoenix
from evalhouse.pipeline.load import load_inputs
from evalhouse.pipeline.state import server_with_news
from tests.support import real_servers

pytestmark = pytest.mark.system

EXPORTS = Path(__file__).parents[3] / "docs" / "exports.md"
# It dies with the cursor and the records written, and not yet committed.
KILLED_LOAD = """
import os, pathlib, signal, sys
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline import load

store = load.store
load.store = lambda *arguments: (store(*arguments), os.kill(os.getpid(), signal.SIGKILL))
load.load_inputs(Workspace.open(pathlib.Path(sys.argv[1])))
"""


@pytest.fixture
def server(request, tmp_path, monkeypatch):
    if not real_servers.is_installed(request.param):
        pytest.skip(f"{request.param} is not installed; `make test-all` installs it")
    monkeypatch.setattr(phoenix, "_PAGE_SIZE", 7)
    monkeypatch.setattr(mlflow, "_TRACES_PER_PAGE", 2)
    with real_servers.running(request.param, tmp_path) as running:
        yield running


def check_two_nights(project, server, second_night, *, runs):
    project.configure(sources=[server.source])
    workspace = Workspace.open(project.root)
    _ = workspace.key  # so that both workspaces have the same pseudonyms
    export = project.copy(project.root.with_name("export"))
    project.build_records()
    assert 0 < project.value("select count(*) from agent_runs") < runs
    assert server_with_news(workspace) is None

    second_night()
    killed = subprocess.run([sys.executable, "-c", KILLED_LOAD, project.root], check=False)
    assert killed.returncode == -signal.SIGKILL
    project.build_records()
    assert server_with_news(workspace) is None

    export.configure()
    (export.root / "inbox" / "traces").mkdir(parents=True)
    recipe = re.search(rf"(?is)\n## {server.name}\n.*?```python\n(.*?)```", EXPORTS.read_text())
    assert server.python("-c", recipe[1], cwd=export.root).wait() == 0
    export.build_records()
    assert project.rows("from rejected_records") == []
    assert project.value("select count(*) from agent_runs where trace_status = 'ok'") == runs
    assert project.rows("select criterion, score from human_labels") == [("correct", 0)]
    assert project.snapshot() == export.snapshot()


@pytest.mark.parametrize("server", ["mlflow"], indirect=True)
def test_mlflow(project, server, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with server.python(real_servers.HERE / "mlflow_agent.py", cwd=tmp_path, **pipes) as agent:

        def tell(statement):
            print(statement, file=agent.stdin, flush=True)
            assert "done\n" in agent.stdout

        tell("play('a', 'b', 'c')")
        check_two_nights(project, server, lambda: tell("play('d', 'e'); review('a')"), runs=5)


@pytest.mark.parametrize("server", ["phoenix"], indirect=True)
def test_phoenix(project, server, sdk_exports):
    """The agent's spans are those that the OpenAI Agents SDK sent. A run spans both nights."""
    batches = (sdk_exports / "openinference-openai-agents" / "traces.jsonl").read_text()
    batches = batches.splitlines()
    first_span = server.take_in(batches[:5])[0]

    def second_night():
        server.take_in(batches[:4:-1])
        review = {"name": "correct", "annotator_kind": "HUMAN", "result": {"score": 0}}
        annotate(server, "span", review | {"span_id": first_span.span_id.hex()})

    check_two_nights(project, server, second_night, runs=6)

    verdict = {"name": "polite", "annotator_kind": "LLM", "result": {"score": 1}}
    annotate(server, "trace", verdict | {"trace_id": first_span.trace_id.hex()})
    new_records = load_inputs(Workspace.open(project.root)).new_records
    assert (new_records["judgments"], sum(new_records.values())) == (1, 1)


def annotate(server, subject, annotation):
    reply = server.http.post(f"/v1/{subject}_annotations?sync=true", json={"data": [annotation]})
    reply.raise_for_status()
