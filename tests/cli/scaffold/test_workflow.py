"""The workflow's shell steps, run as a fresh runner would run them."""

import json
import os
import re
import shutil
import subprocess
import sysconfig

import pytest
import yaml

from tests.support.project import evalhouse

WORKFLOW = ".github/workflows/evalhouse.yml"


@pytest.fixture
def repository(tmp_path):
    root = tmp_path / "repository"
    (root / ".git").mkdir(parents=True)
    assert evalhouse("init", root / "my evals", "--github", "--agent", "agent:answer").code == 0
    tasks = [{"id": f"t{n}", "input": f"Say {n}", "ideal": str(n)} for n in range(8)]
    (root / "my evals/tasks/tasks.json").write_text(json.dumps(tasks))
    shutil.rmtree(root / "my evals/inbox")  # ignored, so no checkout has it
    return root


def run_job(repository, runner, cache, number):
    """The exit code of each shell step, and the job's summary. `cache` stands in for GitHub's."""
    shutil.copytree(repository, runner)
    job = yaml.safe_load((runner / WORKFLOW).read_text())["jobs"]["gate"]
    context = {
        "github.sha": "0123abc",
        "github.run_number": str(number),
        "github.run_attempt": "1",
        "github.workspace": str(runner),
        "vars.EVALHOUSE_SOURCE": "",
    }
    summary, codes = runner / "summary.md", {}
    for step in job["steps"]:
        if step.get("uses", "").startswith("actions/cache/restore") and cache.exists():
            shutil.copytree(cache, runner / step["with"]["path"])
        elif step.get("uses", "").startswith("actions/cache/save"):
            shutil.copytree(runner / step["with"]["path"], cache, dirs_exist_ok=True)
        elif "run" in step:
            env = {"GITHUB_WORKSPACE": str(runner), "GITHUB_STEP_SUMMARY": str(summary)}
            for name, value in (job["env"] | step.get("env", {})).items():
                env[name] = re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context[match[1]], value)
            paths = (env.get("PYTHONPATH"), os.environ.get("PYTHONPATH"))
            env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
            env["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
            codes[step["name"]] = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", step["run"]],
                cwd=runner / job["defaults"]["run"]["working-directory"],
                env=os.environ | env,
            ).returncode
    return codes, summary.read_text()


def test_the_workflow_passes_on_its_first_day_and_later_blocks_against_that_day(
    repository, tmp_path
):
    cache, agent = tmp_path / "cache", repository / "agent.py"
    agent.write_text("def answer(text):\n    return text\n")
    codes, summary = run_job(repository, tmp_path / "first", cache, 1)
    assert codes == {"Install": 0, "Run the agent": 0, "Build": 0, "Gate": 0}
    assert summary.startswith("## PASS: 0123abc-1.1 with no baseline")

    agent.write_text("def answer(text):\n    return 'No'\n")
    with (repository / "my evals/evalhouse.yml").open("a") as config:
        config.write("    - {metric: grade.task, margin: 0.1}\n")
    codes, summary = run_job(repository, tmp_path / "second", cache, 2)
    assert codes == {"Install": 0, "Run the agent": 0, "Build": 0, "Gate": 1}
    assert summary.startswith("## BLOCK: 0123abc-2.1 against 0123abc-1.1")
    assert "100% → 0% on 8 tasks" in summary
    assert (cache / "baseline").read_text() == "0123abc-1.1\n"


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_workflow(repository):
    assert subprocess.run(["actionlint", WORKFLOW], cwd=repository).returncode == 0


def test_an_existing_workflow_is_left_as_it_is(repository):
    (repository / WORKFLOW).write_text("edited")
    assert "there already" in evalhouse("init", repository / "my evals", "--github").out
    assert (repository / WORKFLOW).read_text() == "edited"


def test_an_agent_that_is_no_function_is_refused(tmp_path):
    result = evalhouse("init", tmp_path, "--agent", "${{ secrets.KEY }}")
    assert (result.code, (tmp_path / WORKFLOW).exists()) == (2, False)
