"""The steps that derive runs and grades, on this machine or on a cluster's shards."""

from collections.abc import Callable, Collection
from typing import Any

from evalhouse.core.plugins import PluginHost
from evalhouse.core.storage.changes import REBUILT_RUNS, add_to_batch, start_batch
from evalhouse.core.storage.connections import open_working
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.feedback.batch import widen_batch
from evalhouse.enrich.feedback.extraction import extract_signals
from evalhouse.enrich.graders.batch import prepare_grades
from evalhouse.ingest.redaction import redactor_of
from evalhouse.pipeline.cluster import stages
from evalhouse.pipeline.cluster.workers import on_shards
from evalhouse.pipeline.dbt import build_models, has_failed
from evalhouse.pipeline.step_store import step_store
from evalhouse.pipeline.turns import joining

RUN_FOLDERS, RECORD_FOLDERS = ("runs", "tasks"), ("grades", "records")
"""The folders of dbt's models in each stage. Python enriches the runs between the two."""
REVIEW_FOLDERS = ("review",)
"""These models follow the draw of runs for review."""


class OtherFolders:
    """Every folder that is not named above. Its models run last, so they may read any table."""

    def __contains__(self, folder: object) -> bool:
        return folder not in (*RUN_FOLDERS, *RECORD_FOLDERS, *REVIEW_FOLDERS)


def derive_runs(
    workspace: Workspace, names: Collection[str], on_finish: Callable[[], None]
) -> list[Any]:
    """Run the named models and tests of the first stage, and return dbt's result for each."""
    build = stages.build_runs if workspace.shards else build_models
    with open_working(workspace) as db:
        joining.clear_links(db)
    results = build(workspace, names, on_finish=on_finish)
    if has_failed(results):
        return results
    with open_working(workspace) as db:
        step_store(workspace).save(db)
        start_batch(db)
        if not joining.find_links(db, workspace.key):
            return results
    joined = (stages.join_traces if workspace.shards else _join_traces)(workspace, names)
    if has_failed(joined):
        return joined
    with open_working(workspace) as db:
        step_store(workspace).save(db)
        if not workspace.shards:
            joining.restore_batch(db)
        add_to_batch(db, f"from {REBUILT_RUNS}")
    return results


def _join_traces(workspace: Workspace, names: Collection[str]) -> list[Any]:
    """Derive the linked traces again, as the runs that they are part of."""
    with open_working(workspace) as db:
        joining.set_batch_aside(db)
    return build_models(workspace, names, lambda: None)


def extract_feedback(workspace: Workspace) -> int:
    """Returns the number of signals found. No later step adds runs for dbt to derive."""
    settings = workspace.config.feedback
    host = PluginHost(workspace.config.plugins.timeout_seconds)
    with host, open_working(workspace) as db:
        widen_batch(db, settings)
        step_store(workspace).show_batch(db)
        return extract_signals(db, settings, workspace.root, redactor_of(workspace).text, host)


def run_python_graders(workspace: Workspace) -> int:
    """Returns the number of distinct contracts: on a cluster, the most that a shard has."""
    if workspace.shards:
        return max(on_shards(workspace, stages.grade_shard))
    with open_working(workspace) as db:
        return prepare_grades(db, workspace)


def derive_records(
    workspace: Workspace, names: Collection[str], on_finish: Callable[[], None]
) -> list[Any]:
    """The same for the second stage."""
    build = stages.build_records if workspace.shards else build_models
    results = build(workspace, names, on_finish=on_finish)
    with open_working(workspace) as db:
        step_store(workspace).show_all(db)  # diffs and the review queue look beyond the batch
    return results
