"""The step at which old text expires: after it is graded, and before anything quotes it."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg

from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.removal import purge


def forget_quoting_runs(instance: dg.DagsterInstance, workspace: Workspace) -> None:
    if Path(instance.root_directory).is_relative_to(workspace.private):
        _forget_runs(instance, _quoting_runs(instance, workspace))


def _quoting_runs(instance: dg.DagsterInstance, workspace: Workspace) -> list[str]:
    """A failed step's error can quote any row, and a failed check names a run."""
    status = dg.DagsterRunStatus
    if purge.is_pending(workspace):
        warned = [
            run_id
            for run_id in instance.get_run_ids(dg.RunsFilter(statuses=[status.SUCCESS]))
            if _has_failed_check(instance, run_id)
        ]
        return [*warned, *instance.get_run_ids(dg.RunsFilter(statuses=[status.FAILURE]))]
    if not (ages := workspace.config.retention.ages):
        return []
    before = datetime.now(UTC) - min(ages.values())
    return [*instance.get_run_ids(dg.RunsFilter(statuses=[status.FAILURE], created_before=before))]


def _has_failed_check(instance: dg.DagsterInstance, run_id: str) -> bool:
    events = instance.all_logs(run_id, dg.DagsterEventType.ASSET_CHECK_EVALUATION)
    return not all(each.get_dagster_event().asset_check_evaluation_data.passed for each in events)


def _forget_runs(instance: dg.DagsterInstance, run_ids: list[str]) -> None:
    """SQLite too keeps deleted rows in its files until they are rewritten."""
    for run_id in run_ids:
        instance.delete_run(run_id)
    names = {*run_ids, "index", "runs"} if run_ids else set()
    for path in Path(instance.root_directory).rglob("*.db"):
        if path.stem in names:
            with closing(sqlite3.connect(path)) as db:
                if path.stem == "index":  # Dagster leaves a deleted run's checks
                    checks = "delete from asset_check_executions where run_id = ?"
                    db.executemany(checks, zip(run_ids))
                db.executescript("vacuum; pragma wal_checkpoint(truncate)")
