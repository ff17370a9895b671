"""Makes Dagster forget the builds whose errors and warnings could quote removed text."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg

from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.removal import purge

WARNED = {"evalhouse/warned": "true"}
"""The tag of a run in which a health check failed."""
_STOPPED = [dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]


def forget_quoting_runs(instance: dg.DagsterInstance, workspace: Workspace) -> None:
    """Delete the runs that failed or warned: all at an erasure, and old ones under `retention`.

    A Dagster instance outside the workspace belongs to someone else, and is left alone.
    """
    home = Path(instance.root_directory)
    if not home.is_relative_to(workspace.private):
        return
    if run_ids := _quoting_runs(instance, workspace):
        # A check's result outlives its run, and goes only with the history of its asset.
        instance.wipe_assets([*{key for each in run_ids for key in _warned_assets(instance, each)}])
        for run_id in run_ids:
            instance.delete_run(run_id)
        for path in home.rglob("*.db"):
            if path.stem in {*run_ids, "index", "runs"}:
                _compact(path)


def _quoting_runs(instance: dg.DagsterInstance, workspace: Workspace) -> set[str]:
    if purge.is_pending(workspace):
        # Their logs are read, since the runs of an earlier release have no tag.
        ended = instance.get_run_ids(dg.RunsFilter(statuses=[dg.DagsterRunStatus.SUCCESS]))
        warned = [run_id for run_id in ended if _warned_assets(instance, run_id)]
        return {*warned, *instance.get_run_ids(dg.RunsFilter(statuses=_STOPPED))}
    if not (ages := workspace.config.retention.ages):
        return set()
    before = datetime.now(UTC) - min(ages.values())
    return {
        *instance.get_run_ids(dg.RunsFilter(tags=WARNED, created_before=before)),
        *instance.get_run_ids(dg.RunsFilter(statuses=_STOPPED, created_before=before)),
    }


def _warned_assets(instance: dg.DagsterInstance, run_id: str) -> set[dg.AssetKey]:
    """The assets with a check that failed in this run."""
    events = instance.all_logs(run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    results = [each.get_dagster_event().asset_check_evaluation_data for each in events]
    return {each.asset_key for each in results if not each.passed}


def _compact(path: Path) -> None:
    """Rewrite a SQLite file, which keeps the bytes of deleted rows until then."""
    with closing(sqlite3.connect(path)) as db:
        db.executescript("vacuum; pragma wal_checkpoint(truncate)")
