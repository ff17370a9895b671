"""`App.run` raises the error of any cell, and returns what the cells defined."""

import runpy
import sys
from types import SimpleNamespace

import pytest

from tests.conftest import ROOT
from tests.support.project import Project
from tests.support.traces import run as run_of

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.py"))


@pytest.fixture
def run(monkeypatch):
    def run_notebook(name, project, **pair):
        """`pair` is what a reader chooses in the two lists."""
        monkeypatch.setenv("EVALHOUSE_WORKSPACE", str(project.root))
        monkeypatch.setattr(sys, "argv", [name])
        chosen = {side: SimpleNamespace(value=version) for side, version in pair.items()}
        app = runpy.run_path(str(ROOT / "notebooks" / name))["app"]
        return app.run(defs=chosen | {"versions": []} if pair else None)[1]

    return run_notebook


def test_comparing_versions_plots_the_worse_cohort(run, demo):
    results = run("compare_versions.py", demo)
    assert results["cohorts"].sort("delta").select("runs", "change").row(0) == (
        "workflow=billing",
        "worse",
    )
    assert len(results["forest"].to_dict()["layer"]) == 3


def test_triage_leads_to_the_refund(run, demo):
    results = run("triage_regression.py", demo)
    assert "issue_refund" in results["cause"].value
    assert "forbidden_tools" in results["failures"]["grader"]


@pytest.fixture(scope="session")
def three_versions(built_once):
    """v2 fails `wrong` by the usual steps, and `astray` by a new one. One run has no version."""

    def make(root):
        project = Project(root, release={"baseline": "v1"})
        runs = [
            run_of(
                f"{version}-{task}-{trial}",
                task,
                version,
                tool_calls=["guess" if (version, task) == ("v2", "astray") else "look"],
                outcomes={"success": version != "v2" or task == "fine" or trial == 0},
            )
            for version in ("v1", "v2", "v3")
            for task in ("wrong", "astray", "fine")
            for trial in range(8)
        ]
        project.write("inbox/traces/runs.jsonl", [*runs, run_of("live", None, None)])
        project.build()

    return built_once("three-versions", make)


@pytest.mark.parametrize("name", ["compare_versions.py", "triage_regression.py"])
def test_it_opens_on_the_configured_baseline_and_bears_an_unknown_version(
    run, three_versions, name
):
    results = run(name, three_versions)
    assert results["versions"][-1] == "unknown"
    assert (results["baseline"].value, results["candidate"].value) == ("v1", "v3")
    assert not {"deltas", "causes"} & set(
        run(name, three_versions, baseline="v1", candidate="unknown")
    )


def test_triage_finds_all_the_worse_tasks_of_a_pair_that_is_not_stored(run, three_versions):
    assert three_versions.value("select count(*) from compared_tasks where baseline = 'v3'") == 0
    regressed = run("triage_regression.py", three_versions, baseline="v3", candidate="v2")[
        "regressed"
    ]
    astray, wrong = regressed.sort("task_id").to_dicts()
    assert ("guess" in astray["cause"], "No new step" in wrong["cause"]) == (True, True)
    assert (wrong["baseline_run_id"], wrong["candidate_run_id"]) == ("v3-wrong-0", "v2-wrong-1")


def test_calibration_lists_as_many_disagreements_as_it_measured(run, demo):
    results = run("calibrate_judge.py", demo)
    [overall] = results["judged"].filter(cohort="all", criterion="groundedness").to_dicts()
    assert results["disagreements"].height == overall["too_high_count"] + overall["too_low_count"]
    assert results["rates"].height == 5


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_takes_its_workspace_as_an_argument_and_bears_sparse_data(
    sparse, notebook, monkeypatch
):
    monkeypatch.delenv("EVALHOUSE_WORKSPACE", raising=False)
    monkeypatch.setattr(sys, "argv", [notebook.name, "--workspace", str(sparse.root)])
    runpy.run_path(str(notebook), run_name="__main__")
