import subprocess

import pytest

from evalhouse.agents.code_state import CodeState, claim_name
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
