"""What happens when someone materializes only some assets."""

import dagster as dg
import pytest

from evalhouse.core.workspace import Workspace
from evalhouse.definitions import JOB_NAME, definitions_for
from tests.support.project import Project
from tests.support.traces import run


@pytest.fixture(scope="module")
def outdated(tmp_path_factory):
    """A built workspace, with a file that is not loaded yet."""
    project = Project(tmp_path_factory.mktemp("selection"))
    project.write("inbox/traces/1.jsonl", [run("r1")])
    project.build()
    project.write("inbox/traces/2.jsonl", [run("r2")])
    return project


def launch(project, names=(), **options):
    job = definitions_for(Workspace.open(project.root)).resolve_job_def(JOB_NAME)
    keys = [dg.AssetKey.from_user_string(name) for name in names] or None
    return job.execute_in_process(asset_selection=keys, raise_on_error=False, **options)


def results(project):
    return {
        path: path.stat().st_ctime_ns
        for path in project.root.rglob("*")
        if path.suffix in (".duckdb", ".html")
    }


@pytest.mark.parametrize(
    "names",
    [
        ["eval_records"],
        ["raw/spans"],
        ["raw/spans", "agent_runs"],
        ["release_scorecard"],
        ["warehouse", "report"],
        ["report"],
    ],
    ids="+".join,
)
def test_part_of_a_build_is_refused_with_the_remedy_and_writes_nothing(outdated, names):
    before = results(outdated)
    result = launch(outdated, names)
    failures = [each.step_failure_data.error.message for each in result.get_step_failure_events()]
    assert failures
    assert all("`evalhouse build`" in message for message in failures)
    assert (result.get_asset_materialization_events(), results(outdated)) == ([], before)


def test_the_whole_build_after_a_refusal_derives_only_the_new_input(outdated, tmp_path):
    project = outdated.copy(tmp_path / "copy")
    assert not launch(project, ["eval_records"]).success
    [settings] = launch(project).asset_materializations_for_node("settings")
    assert settings.metadata["derives"].value == "new input"
    assert project.value("select count(*) from eval_records") == 2
