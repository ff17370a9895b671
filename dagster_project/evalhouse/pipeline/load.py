"""Loads what is new in files and on servers into the raw tables, in one transaction."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from msgspec import structs

from evalhouse.core.records import Rejection
from evalhouse.core.storage.connections import Connection, delete_derived, open_raw
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.counts import records_after
from evalhouse.ingest.digests import add_digests
from evalhouse.ingest.growth import FORGET_FORMER_STRETCHES, stretches_of
from evalhouse.ingest.inputs import InputFile, server_stamp
from evalhouse.ingest.open_rows import settle_open_rows
from evalhouse.ingest.servers.cursors import store_cursor
from evalhouse.ingest.store import store
from evalhouse.ingest.tombstones import withhold_reasons
from evalhouse.ingest.worker import PieceReport
from evalhouse.pipeline.cluster.loading import gather_deliveries, store_in_shard
from evalhouse.pipeline.cluster.resharding import reshard
from evalhouse.pipeline.cluster.workers import check_cluster, on_shards
from evalhouse.pipeline.incoming import Incoming, take_incoming
from evalhouse.pipeline.recovery import begin_build

if TYPE_CHECKING:
    from evalhouse.ingest.servers.fetching import Fetch

_RETRY_STAMP = "unreadable"


@dataclass(frozen=True)
class Load:
    """What one load did. `new_records` is by raw table, and counts a whole run once."""

    file_count: int
    new_records: dict[str, int]
    rejection_count: int


def load_inputs(workspace: Workspace) -> Load:
    """Load all input that is new or changed. The caller holds the workspace's lock."""
    with closing(take_incoming(workspace)) as incoming:
        check_cluster(workspace)
        fetches = incoming.fetch()  # first, so that a server that is down changes nothing
        begin_build(workspace)
        reshard(workspace)
        return _load(workspace, incoming, fetches)


def _load(workspace: Workspace, incoming: Incoming, fetches: list["Fetch"]) -> Load:
    first_id, reports = incoming.first_id, incoming.reports()
    by_file = [(file, reports[i]) for i, file in enumerate(incoming.changed, first_id)]
    hashed = ((file, [piece.content_hash for piece in pieces]) for file, pieces in by_file)
    add_digests(workspace.file_digests, hashed)
    files = [_file_row(file, pieces) for file, pieces in by_file]
    files += [
        {"path": fetch.source.path, "kind": "traces", "stamp": server_stamp(fetch.source)}
        for fetch in fetches
    ]
    rejected = {file_id: list(_rejections(pieces)) for file_id, pieces in reports.items()}
    rejected |= {fetch.file_id: fetch.rejections for fetch in fetches}
    rejections = [
        {"file_id": file_id} | structs.asdict(rejection)
        for file_id, found in rejected.items()
        for rejection in found
    ]
    open_rows = [
        piece.open_row._asdict() for each in reports.values() for piece in each if piece.open_row
    ]
    stretches = [each._asdict() for pieces in reports.values() for each in stretches_of(pieces)]
    shared = {"stamp": None, "default_version": None, "loaded_at": datetime.now(UTC)}
    numbered = enumerate(files + incoming.gone, first_id)
    file_rows = [{"file_id": i} | shared | row for i, row in numbered]
    on_shards(workspace, store_in_shard, incoming.folder, pa.Table.from_pylist(file_rows), first_id)
    with open_raw(workspace) as db:
        gather_deliveries(db, workspace, first_id)
        db.begin()
        db.execute("insert into deliveries from shard_deliveries")
        withdrawn = settle_open_rows(db, workspace.root, workspace.key, incoming.changed)
        _insert(db, "files", file_rows)
        _insert(db, "open_rows", open_rows)
        db.execute(FORGET_FORMER_STRETCHES)
        _insert(db, "stretches", stretches)
        _insert(db, "rejections", rejections)
        withhold_reasons(db)
        for fetch in fetches:
            store_cursor(db, fetch.source, fetch.file_id, fetch.cursor)
        store(db, incoming.folder, first_id)
        if withdrawn:  # dbt finds its work among new rows, and cannot see one that has gone
            delete_derived(workspace)
        db.commit()
        new_records = records_after(db, first_id - 1)
    return Load(new_records.pop("files"), new_records, len(rejections))


def _file_row(file: InputFile, pieces: list[PieceReport]) -> dict[str, Any]:
    row = {"path": file.name, "kind": file.kind, "stamp": file.stamp}
    if any(piece.is_unreadable for piece in pieces):
        row["stamp"] = _RETRY_STAMP
    if any(piece.is_versioned_by_file for piece in pieces):
        row["default_version"] = PurePosixPath(
            file.name.removesuffix(".gz").removesuffix(".zst")
        ).stem
    return row


def _rejections(pieces: list[PieceReport]) -> Iterator[Rejection]:
    """A file's rejections, with its own line numbers. Many equal ones are reported as one."""
    rejections = [rejection for piece in pieces for rejection in piece.rejections]
    reasons = Counter(rejection.reason for rejection in rejections)
    if rejections and not any(piece.record_count for piece in pieces):
        first = rejections[0].reason
        if reasons[first] > 10 and reasons.total() - reasons[first] <= 1:
            reason = f"{first} The same holds for all {reasons[first]:,}."
            mentions = sorted({name for rejection in rejections for name in rejection.mentions})
            yield Rejection(reason, rejections[0].line, tuple(mentions))
            for other in rejections:
                if other.reason != first:  # such as why the reading stopped
                    yield structs.replace(other, line=None)
            return
    lines_before = 0
    for piece in pieces:
        for rejection in piece.rejections:
            yield structs.replace(rejection, line=rejection.line and lines_before + rejection.line)
        lines_before += piece.line_count


def _insert(db: Connection, table: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        db.register("new_rows", pa.Table.from_pylist(rows))
        db.execute(f"insert into {table} by name from new_rows")
