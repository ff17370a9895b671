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


def run_job(repository, runner, caches, commit, *, is_default_branch=True):
    """The exit code of the check, and the job's summary. `caches` stands in for GitHub's."""
    shutil.copytree(repository, runner)
    job = yaml.safe_load((runner / WORKFLOW).read_text())["jobs"]["gate"]
    context = {"github.sha": commit, "github.run_id": runner.name, "github.workspace": str(runner)}

    def filled(text):
        return re.sub(r"\$\{\{ (.+?) \}\}", lambda match: context.get(match[1], ""), text)

    steps = {step.get("name"): step for step in job["steps"]}
    restore = steps["Restore the baseline"]["with"]
    prefixes = filled(restore["restore-keys"]).split()
    if key := next((k for p in prefixes for k in reversed(caches) if k.startswith(p)), None):
        for path in restore["path"].splitlines():
            copy = shutil.copytree if (caches[key] / path).is_dir() else shutil.copy
            copy(caches[key] / path, runner / path)
        context["steps.restore.outputs.cache-matched-key"] = key
    summary = runner.with_suffix(".md")
    for step in (steps["Install"], steps["Check"]):
        env = os.environ | {name: filled(value) for name, value in step["env"].items()}
        env |= {"GITHUB_WORKSPACE": str(runner), "GITHUB_STEP_SUMMARY": str(summary)}
        env["IS_DEFAULT_BRANCH"] = json.dumps(is_default_branch)
        env["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        folder = runner / job["defaults"]["run"]["working-directory"]
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        code = subprocess.run(command, cwd=folder, env=env).returncode
    is_baseline = code == 0 and is_default_branch
    save = steps["Save the baseline" if is_baseline else "Save this commit's runs"]
    caches[filled(save["with"]["key"])] = runner
    assert list((runner / steps["Keep the report"]["with"]["path"]).glob("*.html"))
    return code, summary.read_text()


def test_the_workflow_blocks_against_its_first_day_also_when_the_job_is_run_again(
    repository, tmp_path
):
    caches, agent = {}, repository / "agent.py"
    agent.write_text("def answer(text):\n    return text\n")
    code, summary = run_job(repository, tmp_path / "first", caches, "a")
    first = re.match(r"## PASS: (\S+) with no baseline", summary)[1]
    assert code == 0

    agent.write_text("def answer(text):\n    return 'No'\n")
    code, summary = run_job(repository, tmp_path / "second", caches, "b", is_default_branch=False)
    assert code == 1
    assert re.match(rf"## BLOCK: \S+ against {first}", summary)
    assert "Failing tasks, with the trials that passed: t0 (0 of 6)" in summary

    code, summary = run_job(repository, tmp_path / "third", caches, "b", is_default_branch=False)
    assert (code, "all from before" in summary) == (1, True)


def test_only_a_pass_on_the_default_branch_is_saved_as_the_baseline(repository):
    steps = yaml.safe_load((repository / WORKFLOW).read_text())["jobs"]["gate"]["steps"]
    [save] = [s for s in steps if s.get("with", {}).get("key", "").startswith("evalhouse-passed")]
    assert save["if"] == "steps.check.outcome == 'success' && env.IS_DEFAULT_BRANCH == 'true'"


def test_with_a_source_the_workflow_needs_nothing_that_a_fork_lacks(tmp_path):
    source = "git+https://example.com/evalhouse"
    assert evalhouse("init", tmp_path, "--github", "--source", source).code == 0
    workflow = json.dumps(yaml.safe_load((tmp_path / WORKFLOW).read_text()))
    assert source in workflow
    assert not re.search(r"\{\{ (vars|secrets)\.", workflow)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_workflow(repository):
    assert subprocess.run(["actionlint", WORKFLOW], cwd=repository).returncode == 0


def test_an_existing_workflow_is_left_as_it_is(repository):
    (repository / WORKFLOW).write_text("edited")
    assert "there already" in evalhouse("init", repository / "my evals", "--github").out
    assert (repository / WORKFLOW).read_text() == "edited"


def test_what_is_no_agent_is_refused(tmp_path):
    result = evalhouse("init", tmp_path, "--github", "--agent", "${{ secrets.KEY }}")
    assert (result.code, (tmp_path / WORKFLOW).exists()) == (2, False)
