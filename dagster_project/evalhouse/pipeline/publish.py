"""Ends a build: records what it covered, and swaps the new warehouse in."""

from dataclasses import astuple
from datetime import UTC, datetime, timedelta

import pyarrow as pa

from evalhouse.core.files import replacing
from evalhouse.core.storage.connections import Connection, open_working, rewrite_database
from evalhouse.core.storage.copies import copy_using, keep_as_spare
from evalhouse.core.storage.keeping import stop_keeping
from evalhouse.core.storage.tables import described, replace_table
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.judges.versions import is_owed_replies
from evalhouse.pipeline.cluster.workers import on_shards
from evalhouse.pipeline.recovery import note_publication
from evalhouse.pipeline.removal import purge
from evalhouse.pipeline.removal.ages import next_expiry
from evalhouse.pipeline.removal.inbox import delete_loaded_files, inbox_deadlines
from evalhouse.pipeline.state import Versions
from evalhouse.pipeline.step_store import step_store

# DuckDB fills the blocks of deleted rows again, but does not give them back.
_IS_SPARSE = """
select free_blocks > total_blocks / 3 from pragma_database_size() where database_name = 'warehouse'
"""
_INSTANT = pa.timestamp("us", tz="UTC")
_BUILD_INFO = described(
    "One row, about the build that wrote this file.",
    started_at=(_INSTANT, "When the build began to derive the tables."),
    built_at=(_INSTANT, "When the build finished."),
    valid_until=(_INSTANT, "When time alone will change a result. Null if it will not."),
    expires_at=(_INSTANT, "When `retention` next has something to remove. Null if never."),
    last_file_id=(pa.int64(), "How far into the raw tables the build read."),
    runs_version=(pa.string(), "A hash of the code and config that shape runs."),
    grades_version=(pa.string(), "The same, with the config of graders and judges."),
    analysis_version=(pa.string(), "The same, with the release policy."),
    seed=(pa.int64(), "`release.seed`, with which the intervals were drawn."),
    settle_hours=(pa.float64(), "`release.settle_hours`, which kept younger runs out of deltas."),
    steps_from=(pa.date32(), "The first day whose runs have their steps here. Null if all have."),
    build_id=(pa.string(), "Ties this file to the state of the raw tables that it came from."),
)


def publish(workspace: Workspace) -> int:
    """Readers keep the file that they have open. Returns the new file's size in bytes."""
    with open_working(workspace) as db:
        [(started_at, last_file_id)] = db.execute(
            "select started_at, last_file_id from scratch.settings.build"
        ).fetchall()
        inbox = inbox_deadlines(db, workspace)
        deadlines = filter(None, [next_expiry(db, workspace.config.retention), *inbox.values()])
        expires_at = min(deadlines, default=None)
        row = [started_at, datetime.now(UTC), _valid_until(db, workspace), expires_at, last_file_id]
        row += astuple(Versions.of(workspace))
        row += [workspace.config.release.seed, workspace.config.release.settle_hours]
        row.append(step_store(workspace).publish(db))
        row += db.execute("select build_id from raw.last_build").fetchall()[0]
        replace_table(db, "build_info", pa.table([[each] for each in row], schema=_BUILD_INFO))
        db.execute("checkpoint")
        [(is_sparse,)] = db.execute(_IS_SPARSE).fetchall()
    stop_keeping()
    if is_purging := purge.is_pending(workspace):
        purge.rewrite_storage(workspace)
        on_shards(workspace, purge.rewrite_storage)
    elif is_sparse and workspace.config.warehouse.step_days:
        rewrite_database(workspace, workspace.derived_database)
    swap_in(workspace)
    step_store(workspace).clean_up(spares_former=not is_purging)
    purge.finish(workspace)
    delete_loaded_files(workspace, inbox)
    return workspace.published.stat().st_size


def swap_in(workspace: Workspace) -> None:
    """Make a copy of the derived file the published one."""
    with replacing(workspace.published, mode=0o444) as draft:
        hashes = copy_using(workspace.spare_copy, workspace.derived_database, draft)
        if not purge.is_pending(workspace):
            keep_as_spare(workspace.published, workspace.spare_copy, draft, hashes)
        # A log left by someone who opened the old file for writing would corrupt the new one.
        workspace.published.with_name(f"{workspace.published.name}.wal").unlink(missing_ok=True)
    note_publication(workspace)


def _valid_until(db: Connection, workspace: Workspace) -> datetime | None:
    """When production runs in flight will all have settled, or now if the judge must be retried."""
    if workspace.config.judge and is_owed_replies(db):
        return datetime.now(UTC)
    settling = timedelta(hours=workspace.config.release.settle_hours)
    [(latest,)] = db.execute(
        "select max(started_at) from agent_runs "
        "where origin = 'production' and started_at between ? and now()",
        [datetime.now(UTC) - settling],
    ).fetchall()
    return latest + settling if latest else None
