"""A workspace inside a team's own Dagster project, as docs/own-dagster.md sets it up."""

import os
import re
import subprocess
import sys
from types import SimpleNamespace

import dagster as dg
import pytest

from evalhouse.core.errors import EvalhouseError
from evalhouse.definitions import workspace_definitions
from tests.conftest import ROOT
from tests.support.project import Project

AWAITED = "run-that-never-came"
EXECUTE = ["job", "execute", "-f", "project.py", "-j", "everything"]


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """The page's project, run by Dagster's own command while another run of theirs is going."""
    folder = tmp_path_factory.mktemp("team")
    page = (ROOT / "docs" / "own-dagster.md").read_text()
    (folder / "project.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    label = {"run_id": AWAITED, "criterion": "c", "score": 1, "reviewer": "qa"}
    Project(folder / "evals").write("inbox/labels/1.jsonl", [label])
    (home := folder / "home").mkdir()
    (home / "dagster.yaml").write_text("telemetry: {enabled: false}")
    with dg.DagsterInstance.from_config(str(home)) as instance:
        other = instance.add_run(dg.DagsterRun("theirs", status=dg.DagsterRunStatus.STARTED))
        result = subprocess.run(
            [sys.executable, "-m", "dagster", *EXECUTE],
            cwd=folder,
            env=os.environ | {"DAGSTER_HOME": str(home)},
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, result.stderr
        yield SimpleNamespace(instance=instance, home=home, other=other, log=result.stderr)


def test_their_assets_come_before_and_after_the_build_under_their_executor(team):
    assert "multiprocess executor" in team.log
    stored = dg.FilesystemIOManager(base_dir=str(team.home / "storage"))
    reader = dg.Definitions([dg.AssetSpec("run_count")], resources={"io_manager": stored})
    assert reader.load_asset_value("run_count") == 1
    for name in ("raw/spans", "eval_records", "release_scorecard", "report"):
        key = dg.AssetKey.from_user_string(f"support/{name}")
        assert team.instance.get_latest_materialization_event(key)


def test_their_history_has_the_warning_and_not_whom_it_names(team):
    key = dg.AssetCheckKey(dg.AssetKey(["support", "input_loads"]), "records_match_runs")
    assert not team.instance.get_latest_asset_check_evaluation_record(key).evaluation.passed
    files = filter(lambda path: path.is_file(), team.home.rglob("*"))
    assert [path for path in files if AWAITED.encode() in path.read_bytes()] == []


def test_their_other_runs_are_left_alone(team):
    assert team.instance.get_run_by_id(team.other.run_id).status == dg.DagsterRunStatus.STARTED


def test_two_workspaces_stand_beside_their_executor_schedule_and_resources(tmp_path):
    @dg.asset
    def orders(workspace: dg.ResourceParam[str]):
        pass

    job = dg.define_asset_job("build", [orders])
    theirs = dg.Definitions(
        assets=[orders],
        jobs=[job],
        schedules=[
            dg.ScheduleDefinition(name="nightly", job=job, cron_schedule="0 1 * * *"),
            dg.ScheduleDefinition(job_name="a_build", cron_schedule="0 2 * * *"),
        ],
        resources={"workspace": "theirs"},
        executor=dg.multiprocess_executor,
    )
    merged = dg.Definitions.merge(
        theirs,
        workspace_definitions(Project(tmp_path / "a").root, prefix="a", after=[orders]),
        workspace_definitions(Project(tmp_path / "b").root, prefix="b"),
    )
    dg.Definitions.validate_loadable(merged)

    def prefixes(name):
        keys = merged.resolve_job_def(name).asset_layer.executable_asset_keys
        return {key.path[0] for key in keys}

    assert [*map(prefixes, ("build", "a_build", "b_build"))] == [{"orders"}, {"a"}, {"b"}]
    assert merged.resolve_job_def("build").executor_def.name == "multiprocess"
    assert merged.schedules == theirs.schedules
    after = dg.AssetSelection.assets(orders).downstream().resolve(merged.resolve_asset_graph())
    assert {key.path[0] for key in after if key.path[-1] == "report"} == {"a"}


def test_a_prefix_that_dagster_cannot_take_is_refused(project):
    with pytest.raises(EvalhouseError, match="letters, digits"):
        workspace_definitions(project.root, prefix="support bot")
