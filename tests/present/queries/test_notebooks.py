"""`App.run` raises the error of any cell, and returns what the cells defined."""

import runpy
import sys

import pytest

from tests.conftest import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.py"))


@pytest.fixture
def run(monkeypatch):
    def run_notebook(name, project):
        monkeypatch.setenv("EVALHOUSE_WORKSPACE", str(project.root))
        monkeypatch.setattr(sys, "argv", [name])
        return runpy.run_path(str(ROOT / "notebooks" / name))["app"].run()[1]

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
