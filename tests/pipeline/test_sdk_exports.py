"""The same six runs, as each SDK exports them, must give the same records."""

import json
import shutil

import pytest

from tests.conftest import ROOT
from tests.support.project import Project

EXPORTS = ROOT / "tests" / "fixtures" / "sdk-exports"


def _datasets():
    """(folder, files) for each way to load a folder's six runs."""
    for path in sorted(EXPORTS.glob("*/expected.json")):
        expected = json.loads(path.read_text())
        files = expected["files"]
        groups = [[file] for file in files] if expected["read"] == "each" else [files]
        yield from ((path.parent.name, index, group) for index, group in enumerate(groups))


DATASETS = list(_datasets())


def _workspace_number(folder, index):
    """Some exports share trace ids, and those must not meet in one workspace."""
    return index + {"otel-console": 3, "phoenix": 1}.get(folder, 0)


@pytest.fixture(scope="module")
def workspaces(tmp_path_factory):
    projects = {}
    for folder, index, files in DATASETS:
        number = _workspace_number(folder, index)
        if number not in projects:
            projects[number] = Project(tmp_path_factory.mktemp("exports"))
        target = projects[number].root / "inbox" / "traces" / folder
        target.mkdir(parents=True)
        for file in files:
            shutil.copy(EXPORTS / folder / file, target)
    for project in projects.values():
        project.build_records()
    return projects


@pytest.mark.parametrize(
    ("folder", "index"),
    [pytest.param(folder, i, id=f"{folder}/{files[0]}") for folder, i, files in DATASETS],
)
def test_an_export_gives_the_scripted_runs(workspaces, folder, index):
    project = workspaces[_workspace_number(folder, index)]
    scenarios = json.loads((EXPORTS / folder / "expected.json").read_text())["scenarios"]
    prefix = f"inbox/traces/{folder}/"
    runs = project.records("from agent_runs where starts_with(source_file, ?)", prefix)

    assert project.rows("from rejected_records where starts_with(file, ?)", prefix) == []
    assert sorted(run["task_id"] for run in runs) == sorted(scenarios)
    for run in runs:
        expected = scenarios[run["task_id"]]
        calls = project.rows(
            "select tool_name, arguments, tool_call_status from tool_calls where run_id = ? "
            "order by position",
            run["run_id"],
        )
        found = {
            "tool_calls": [
                {"name": name, "arguments": json.loads(arguments), "status": status}
                for name, arguments, status in calls
            ],
            "final_answer": run["final_output"],
            "model_calls": run["model_call_count"],
            "input_tokens": run["input_tokens"],
            "output_tokens": run["output_tokens"],
        }
        for call, expected_call in zip(found["tool_calls"], expected["tool_calls"], strict=True):
            if expected_call["status"] is None:  # the format has no place for it
                call["status"] = None
        assert found == expected
        assert (run["agent_version"], run["prompt_version"]) == ("v1", "p1")
        assert run["trace_status"] == "ok"
