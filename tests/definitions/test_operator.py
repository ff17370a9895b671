"""What an operator sees in Dagster alone, and what Dagster forgets again."""

from datetime import datetime, timedelta
from types import SimpleNamespace

import dagster as dg
import pytest

from evalhouse.core.workspace import Workspace
from evalhouse.definitions.instance import open_instance
from evalhouse.definitions.privacy import forget_quoting_runs
from tests.support.project import Project
from tests.support.traces import run

AWAITED = "run-that-never-came"


def history(project):
    return open_instance(Workspace.open(project.root))


def latest_check(instance, name):
    key = dg.AssetCheckKey(dg.AssetKey("input_loads"), name)
    return instance.get_latest_asset_check_evaluation_record(key).evaluation


def files_that_hold(project, text):
    files = filter(lambda path: path.is_file(), (project.root / ".evalhouse/dagster").rglob("*"))
    return [path.name for path in files if text.encode() in path.read_bytes()]


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """A first build with a junk file, a run with no version, and a label that matches no run."""
    project = Project(tmp_path_factory.mktemp("operator"))
    project.write("inbox/traces/good.jsonl", [run("r1"), run("r2", version=None)])
    project.write("inbox/traces/junk.jsonl", "Dear diary\n")
    label = {"run_id": AWAITED, "criterion": "c", "score": 1, "reviewer": "qa"}
    project.write("inbox/labels/1.jsonl", [label])
    project.build(dagster=True)
    with history(project) as instance:
        names = ("records_are_loaded", "rejections_are_usual", "runs_have_versions")
        checks = {name: latest_check(instance, name) for name in names}
        [build] = instance.get_runs()
    return SimpleNamespace(project=project, build=build, **checks)


def test_a_junk_file_is_named_with_its_reason(night):
    [reason] = night.project.rows("select reason from rejected_records")[0]
    assert not night.records_are_loaded.passed
    assert "inbox/traces/junk.jsonl" in night.records_are_loaded.description
    assert reason in night.records_are_loaded.description


def test_a_lost_file_and_a_run_with_no_version_warn_and_tag_the_run(night):
    assert (night.rejections_are_usual.passed, night.runs_have_versions.passed) == (False, False)
    assert (night.build.is_success, night.build.tags["evalhouse/warned"]) == (True, "true")


def test_an_erasure_leaves_nothing_of_a_warning_in_the_history(night, tmp_path):
    project = night.project.copy(tmp_path / "copy")
    assert files_that_hold(project, AWAITED)
    assert project.run("erase", AWAITED, "--yes", dagster=True).code == 0
    assert files_that_hold(project, AWAITED) == []
    with history(project) as instance:
        assert instance.get_latest_materialization_event(dg.AssetKey("input_loads"))
        assert not latest_check(instance, "records_are_loaded").passed


def test_retention_forgets_a_warning_at_its_shortest_age(night, tmp_path, monkeypatch):
    project = night.project.copy(tmp_path / "copy")
    project.configure(retention={"tool_arguments": "30d"})
    workspace = Workspace.open(project.root)
    with history(project) as instance:
        forget_quoting_runs(instance, workspace)
        assert files_that_hold(project, AWAITED)
        later = SimpleNamespace(now=lambda zone: datetime.now(zone) + timedelta(days=31))
        monkeypatch.setattr("evalhouse.definitions.privacy.datetime", later)
        forget_quoting_runs(instance, workspace)
    assert files_that_hold(project, AWAITED) == []
