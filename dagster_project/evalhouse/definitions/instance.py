"""Dagster's home inside the workspace, shared by `build` and `ui` so that both show one history."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import dagster as dg

from evalhouse.core.failures import explained
from evalhouse.core.files import write_atomically
from evalhouse.core.workspace import Workspace

_SETTINGS = b"""\
telemetry: {enabled: false}
python_logs: {python_log_level: WARNING}
compute_logs: {module: dagster.core.storage.noop_compute_log_manager, class: NoOpComputeLogManager}
"""
_SHARED_DATABASES = ("history/runs.db", "history/runs/index.db", "schedules/schedules.db")
_UNDER_WAY = dg.RunsFilter(
    statuses=[
        dg.DagsterRunStatus.NOT_STARTED,
        dg.DagsterRunStatus.STARTING,
        dg.DagsterRunStatus.STARTED,
        dg.DagsterRunStatus.CANCELING,
    ]
)


def dagster_home(workspace: Workspace) -> Path:
    home = workspace.dagster_home
    settings = home / "dagster.yaml"
    if not settings.exists() or settings.read_bytes() != _SETTINGS:
        write_atomically(settings, _SETTINGS)
    return home


def open_instance(workspace: Workspace) -> dg.DagsterInstance:
    """Open the workspace's history, or start anew if it is damaged. The caller holds the lock."""
    try:
        return _checked_instance(dagster_home(workspace))
    except Exception as error:
        if explained(error):  # such as a full disk, which is no fault of the history
            raise
        shutil.rmtree(dagster_home(workspace))
        return _checked_instance(dagster_home(workspace))


def is_own(instance: dg.DagsterInstance, workspace: Workspace) -> bool:
    """A Dagster instance outside the workspace belongs to someone else, and is left alone."""
    return Path(instance.root_directory).is_relative_to(workspace.private)


def fail_abandoned_runs(instance: dg.DagsterInstance, own_run_id: str | None = None) -> None:
    """Mark unfinished runs as failed. The caller holds the lock, so none of them is running."""
    for run in instance.get_runs(_UNDER_WAY):
        if run.run_id != own_run_id:
            instance.report_run_failed(run, "The build was stopped. The next one does its work.")


def _checked_instance(home: Path) -> dg.DagsterInstance:
    for path in filter(Path.exists, map(home.joinpath, _SHARED_DATABASES)):
        with closing(sqlite3.connect(path)) as db:
            if db.execute("pragma quick_check(1)").fetchall() != [("ok",)]:
                raise sqlite3.DatabaseError(f"{path} is damaged")
    instance = dg.DagsterInstance.local_temp(str(home))
    fail_abandoned_runs(instance)
    _ = instance.event_log_storage  # each store is made on first use
    return instance
