"""Builds run without Dagster until a workspace uses it, and its history then shows them."""

import subprocess
import sys
from types import SimpleNamespace

import dagster as dg
import pytest

from evalhouse.cli import dagster_job
from evalhouse.core.workspace import Workspace
from evalhouse.definitions import definitions_for
from evalhouse.definitions.instance import open_instance
from evalhouse.pipeline.journal import entry_files
from tests.support.project import Project
from tests.support.traces import run

AWAITED = "run-that-never-came"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """One build by the real command, with a label that matches no run."""
    project = Project(tmp_path_factory.mktemp("journal"))
    project.write("inbox/traces/1.jsonl", [run("r1")])
    label = {"run_id": AWAITED, "criterion": "c", "score": 1, "reviewer": "qa"}
    project.write("inbox/labels/1.jsonl", [label])
    command = [sys.executable, "-X", "importtime", "-m", "evalhouse", "build", "-w", project.root]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    return SimpleNamespace(project=project, imported=imported, out=result.stdout)


def test_a_workspace_that_does_not_use_dagster_builds_without_it(built):
    assert built.imported & {"dagster", "dbt"} == {"dbt"}
    [entry] = entry_files(Workspace.open(built.project.root))
    assert AWAITED in built.out
    assert AWAITED not in entry.read_text()


def test_dagster_takes_in_each_build_once_and_then_builds(built, tmp_path):
    workspace = Workspace.open(built.project.copy(tmp_path / "copy").root)
    entry_files(workspace)[0].with_name("1-damaged.json").write_text("{")
    definitions = definitions_for(workspace)
    sensor = definitions.resolve_sensor_def("earlier_builds")
    with open_instance(workspace) as instance:
        first = sensor(dg.build_sensor_context(instance=instance))
        for event in first.asset_events:
            instance.report_runless_asset_event(event)
        second = sensor(dg.build_sensor_context(instance=instance, cursor=first.cursor))
        assert set(instance.get_asset_keys()) == {
            spec.key for spec in definitions.resolve_all_asset_specs()
        }
    checks = [each for each in first.asset_events if isinstance(each, dg.AssetCheckEvaluation)]
    passed = {each.check_name: each.passed for each in checks}
    assert (passed["eval_records_has_its_grain"], passed["records_match_runs"]) == (True, False)
    assert len(first.run_requests) == 1
    assert (type(second), entry_files(workspace)) == (dg.SkipReason, [])


def test_once_there_is_a_history_commands_run_the_job(project, monkeypatch):
    ran = []
    for name in ("run_as_job", "run_plainly"):
        monkeypatch.setattr(dagster_job, name, lambda _, name=name: ran.append(name))
    dagster_job.run(workspace := Workspace.open(project.root))
    open_instance(workspace).dispose()
    dagster_job.run(workspace)
    assert ran == ["run_plainly", "run_as_job"]
