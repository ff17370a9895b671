"""The steps that derive runs and grades, on this machine or on a cluster's shards."""

from collections.abc import Callable, Collection
from typing import Any

from evalhouse.core.storage.connections import open_working
from evalhouse.core.storage.step_files import uses_step_files, view_step_files
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.batch import prepare_grades
from evalhouse.pipeline.cluster import stages
from evalhouse.pipeline.dbt import build_models, has_failed
from evalhouse.pipeline.step_window import show_all_steps

RUN_FOLDERS, RECORD_FOLDERS = ("runs", "tasks"), ("grades", "records")
"""The folders of dbt's models in each stage. Python enriches the runs between the two."""


def derive_runs(
    workspace: Workspace, names: Collection[str], on_finish: Callable[[], None]
) -> list[Any]:
    """Run the named models and tests of the first stage, and return dbt's result for each."""
    build = stages.build_runs if workspace.shards else build_models
    results = build(workspace, names, on_finish=on_finish)
    if uses_step_files(workspace) and not has_failed(results):
        with open_working(workspace) as db:
            show_all_steps(db, workspace)
    return results


def run_python_graders(workspace: Workspace) -> int:
    """Returns the number of distinct contracts."""
    if workspace.shards:
        return stages.run_python_graders(workspace)
    with open_working(workspace) as db:
        return prepare_grades(db, workspace)


def derive_records(
    workspace: Workspace, names: Collection[str], on_finish: Callable[[], None]
) -> list[Any]:
    """The same for the second stage."""
    build = stages.build_records if workspace.shards else build_models
    results = build(workspace, names, on_finish=on_finish)
    if uses_step_files(workspace):
        with open_working(workspace) as db:
            view_step_files(db, workspace)  # diffs and the review queue look beyond the batch
    return results
