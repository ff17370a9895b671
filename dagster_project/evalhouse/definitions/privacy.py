"""Makes Dagster forget the builds whose errors, warnings and pages could quote removed text."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import dagster as dg

from evalhouse.core.text import markdown_text
from evalhouse.core.workspace import Workspace
from evalhouse.definitions.instance import is_own
from evalhouse.pipeline.removal import purge
from evalhouse.pipeline.removal.identifiers import identifiers_of

WARNED = {"evalhouse/warned": "true"}
"""The tag of a run in which a health check failed."""
_STOPPED = [dg.DagsterRunStatus.FAILURE, dg.DagsterRunStatus.CANCELED]
_ENDED = [dg.DagsterRunStatus.SUCCESS, *_STOPPED]


def forget_quoting_runs(instance: dg.DagsterInstance, workspace: Workspace) -> None:
    """Delete the runs that failed or warned: all at an erasure, and old ones under `retention`."""
    if is_own(instance, workspace):
        _delete(instance, _quoting_runs(instance, workspace))


def forget_naming_pages(instance: dg.DagsterInstance, workspace: Workspace) -> None:
    """Delete the earlier runs whose pages could name what this build has removed.

    After an erasure that is any page. When identifiers expire, it is one that shows a personal
    cohort, or a warning.
    """
    is_erasure = bool(purge.requested_hashes(workspace))
    if not is_own(instance, workspace) or not (is_erasure or purge.may_expire_names(workspace)):
        return
    cohorts = [markdown_text(name) for name in identifiers_of(workspace.config).cohorts]
    ended = instance.get_run_ids(dg.RunsFilter(statuses=_ENDED))
    naming = {
        run_id
        for run_id in (ended if is_erasure or cohorts else ())
        for page in _pages(instance, run_id).values()
        if is_erasure or any(cohort in page for cohort in cohorts)
    }
    _delete(instance, naming | {*instance.get_run_ids(dg.RunsFilter(statuses=_ENDED, tags=WARNED))})


def _delete(instance: dg.DagsterInstance, run_ids: set[str]) -> None:
    if not run_ids:
        return
    # A check's result and an asset's last page outlive their run, and go with the asset's history.
    assets = [_warned_assets(instance, each) | _pages(instance, each).keys() for each in run_ids]
    instance.wipe_assets([*set().union(*assets)])
    for run_id in run_ids:
        instance.delete_run(run_id)
    for path in Path(instance.root_directory).rglob("*.db"):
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


def _pages(instance: dg.DagsterInstance, run_id: str) -> dict[dg.AssetKey, str]:
    """The Markdown that this run left on each asset's page."""
    pages = {}
    for entry in instance.all_logs(run_id, dg.DagsterEventType.ASSET_MATERIALIZATION):
        if made := entry.asset_materialization:
            shown = made.metadata.values()
            if texts := [e.value or "" for e in shown if isinstance(e, dg.MarkdownMetadataValue)]:
                pages[made.asset_key] = "\n".join(texts)
    return pages


def _compact(path: Path) -> None:
    """Rewrite a SQLite file, which keeps the bytes of deleted rows until then."""
    with closing(sqlite3.connect(path)) as db:
        db.executescript("vacuum; pragma wal_checkpoint(truncate)")
