"""A load on a cluster: workers read and route, shards store, and the coordinator commits last.

A shard's rows count once the coordinator has committed their files. Until then the files are still
unread as far as it knows, so a shard first takes back whatever a load that failed left in it.
"""

import shutil
from collections.abc import Generator, Sequence
from pathlib import Path
from uuid import uuid4

import pyarrow as pa

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import Connection, attached, open_raw
from evalhouse.core.storage.migrations import migrate
from evalhouse.core.workspace import Workspace
from evalhouse.ingest import s3
from evalhouse.ingest.pieces import Piece
from evalhouse.ingest.store import store
from evalhouse.ingest.worker import PieceReport, read_job
from evalhouse.pipeline.cluster.routing import messages_of, route
from evalhouse.pipeline.cluster.workers import on_workers

# Routing writes a file per shard, so a large load is read in fewer and longer tasks.
_MOST_JOBS_PER_TASK = 16
_TASKS_PER_SHARD = 2


def read_on_workers(
    workspace: Workspace, folder: Path, jobs: Sequence[list[Piece]]
) -> Generator[list[PieceReport], None, None]:
    """Spans and messages end up in `folder/shard=N/`, and all other records in `folder`."""
    if not jobs:
        return
    size = min(len(jobs) // (_TASKS_PER_SHARD * len(workspace.shards)) or 1, _MOST_JOBS_PER_TASK)
    calls = [(workspace, folder, jobs[start : start + size]) for start in range(0, len(jobs), size)]
    for attempt, reports in on_workers(workspace, _read, calls):
        _accept(attempt, folder)
        yield reports


def share_out(workspace: Workspace, rows: Path, folder: Path) -> None:
    """Move rows that were read on this machine to where `read_on_workers` leaves its own."""
    if workspace.shards:
        route(rows, len(workspace.shards))
    _accept(rows, folder)


def gather_deliveries(db: Connection, workspace: Workspace, first_id: int) -> None:
    """Fill the temporary table `shard_deliveries`, for the transaction that commits the load."""
    db.execute("create temp table shard_deliveries as from deliveries limit 0")
    for shard in workspace.shards:
        with attached(db, shard.raw_database, "shard"):
            db.execute(
                "insert into shard_deliveries from shard.deliveries where file_id >= ?", [first_id]
            )


def _read(
    workspace: Workspace, folder: Path, jobs: Sequence[list[Piece]]
) -> tuple[Path, list[PieceReport]]:
    """Each attempt has its own folder, so what a dead worker left behind is never loaded."""
    attempt = folder / "attempts" / uuid4().hex
    attempt.parent.mkdir(exist_ok=True)
    attempt.mkdir()
    s3.forget_clients()
    reports = [report for job in jobs for report in read_job(workspace, attempt, job)]
    route(attempt, len(workspace.shards))
    return attempt, reports


def _accept(attempt: Path, folder: Path) -> None:
    for path in list(attempt.glob("*/*.parquet")):
        target = folder / path.parent.name
        if target.name.startswith("shard="):
            target /= path.name.partition(".")[0]
        target.mkdir(parents=True, exist_ok=True)
        path.rename(target / path.name)
    shutil.rmtree(attempt)


def store_in_shard(shard: Workspace, folder: Path, files: pa.Table, first_id: int) -> None:
    """`files` are this load's rows of the raw table of that name, from `first_id` on."""
    assert shard.shard
    if not shard.raw_database.exists():
        raise _lost(shard, "is missing")
    with open_raw(shard) as db:
        migrate(db)
        _take_back(db, first_id)
        [(last_id,)] = db.execute("select coalesce(max(file_id), 0) from files").fetchall()
        if last_id + 1 != first_id:
            raise _lost(shard, "is older than the rest of the workspace")
        with attached(db, shard.home.raw_database, "home"):
            for table in ("tombstones", "tombstone_key", "erasures"):
                db.execute(f"create or replace table {table} as from home.{table}")
        db.begin()
        if files.num_rows:
            db.register("new_files", files)
            db.execute("insert into files by name from new_files")
        store(db, folder / f"shard={shard.shard.number}", first_id)
        db.commit()


def _take_back(db: Connection, first_id: int) -> None:
    if db.execute("from files where file_id >= ? limit 1", [first_id]).fetchall():
        db.begin()
        for table in ("files", "spans", "copies", "deliveries"):
            db.execute(f"delete from {table} where file_id >= ?", [first_id])
        db.execute(f"delete from messages where message_id not in ({messages_of('spans')})")
        db.commit()


def _lost(shard: Workspace, how: str) -> EvalhouseError:
    return EvalhouseError(
        f"{shard.raw_database} {how}, so a build now would publish less than there is. Restore "
        ".evalhouse/ from a backup."
    )
