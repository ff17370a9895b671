import os
import subprocess
import sys
import time

import pytest

from evalhouse.agents.code_state import CodeState, claim_name
from evalhouse.agents.surroundings import claim_surroundings, edits_after_the_server, fingerprint
from evalhouse.core.config.agent import Agent
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.workspace import Workspace
from tests.support.project import Project


def git(folder, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *settings, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture(params=["repository", "folder"])
def project(request, tmp_path):
    project = Project(tmp_path / "evals")
    project.write("tasks/all.jsonl", [{"id": "t"}])
    project.write("agent.py", "A = 1")
    if request.param == "repository":
        git(tmp_path, "init")
    return project


def name(project, function="agent:answer"):
    return CodeState(Workspace.open(project.root), Agent(python=function)).name()


def test_an_edit_gives_a_new_name_and_taking_it_back_the_old_one(project):
    names = [name(project), name(project, "agent:other")]
    for file in ("prompts/system.txt", ".env", "tasks/more.jsonl"):
        path = project.write(file, "new")
        names.append(name(project))
        path.unlink()
    assert name(project) == names[0]
    project.write("agent.py", "A = 2")
    assert len({*names, name(project)}) == 6


def test_what_is_no_code_leaves_the_name_as_it_is(project):
    before = name(project)
    for file in ("inbox/a.jsonl", "reports/a.html", "warehouse.duckdb", "a.log", "__pycache__/a"):
        project.write(file, "written")
    project.configure(release={"seed": 1})
    assert name(project) == before


def test_the_whole_repository_counts_whether_or_not_it_is_committed(tmp_path):
    project = Project(tmp_path / "evals")
    git(tmp_path, "init")
    project.write("../.gitignore", "built/\n")
    project.write("../src/prompt.txt", "Be brief.")
    before = name(project)
    git(tmp_path, "add", "--all")
    git(tmp_path, "commit", "-m", "First")
    project.write("../built/output", "ignored")
    assert name(project) == before
    project.write("../src/prompt.txt", "Be short.")
    assert name(project) != before


@pytest.mark.parametrize("agent", [Agent(python="agent:answer"), Agent(command="python agent.py")])
def test_a_chosen_name_is_refused_once_the_agent_has_been_edited(project, agent):
    workspace = Workspace.open(project.root)
    claim_name(workspace, agent, "v1", has_runs=False)
    project.write("other.py", "A = 1")
    claim_name(workspace, agent, "v1", has_runs=True)
    project.write("agent.py", "A = 2")
    with pytest.raises(EvalhouseError, match="other code"):
        claim_name(workspace, agent, "v1", has_runs=True)


def test_a_prompt_edited_during_the_rounds_is_told_from_a_file_that_the_agent_writes(project):
    files = [project.write(file, "old") for file in ("prompt.txt", "calls.json")]
    code = CodeState(Workspace.open(project.root), Agent(python="agent:answer"))
    for path, changed in zip(files, (100, 300), strict=True):
        os.utime(path, (changed, changed))
    project.write("made.txt", "new")
    assert code.edited_files(last_call=200) == files[:1]


def test_the_surroundings_change_with_a_variable_or_an_ignored_prompt(project, monkeypatch):
    project.write(".gitignore", "private/\n")
    agent = Agent(python="agent:answer")

    def now():
        return fingerprint(agent, CodeState(Workspace.open(project.root), agent))

    found = [now(), now()]
    project.write("private/prompt.md", "Be brief.")
    found.append(now())
    monkeypatch.setenv("SHOP_MODEL", "small")
    assert len({*found, now()}) == 3


def test_runs_from_two_surroundings_stay_mixed(project):
    workspace = Workspace.open(project.root)
    claims = [claim_surroundings(workspace, "v1", x, has_runs=n > 0) for n, x in enumerate("aaba")]
    assert claims == [True, True, False, False]


def test_a_server_that_started_before_an_edit_is_found(project):
    serve = "import socket; s = socket.create_server(('127.0.0.1', 0)); "
    serve += "print(s.getsockname()[1], flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", serve], cwd=project.root, **pipes) as server:
        url = f"http://127.0.0.1:{int(server.stdout.readline())}"

        def edits(**options):
            agent = Agent(url=url, **options)
            return edits_after_the_server(agent, CodeState(Workspace.open(project.root), agent))

        assert edits() == []
        files = [project.write(file, "new") for file in ("prompt.txt", "tasks/more.yaml")]
        for path in (*files, project.write("output.txt", "")):
            os.utime(path, (time.time() + 5,) * 2)
        assert (edits(), edits(reloads=True)) == (files[:1], [])
        server.communicate(b"\n")
