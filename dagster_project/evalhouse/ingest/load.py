"""Loads new and changed files into the raw tables, in one transaction."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from evalhouse.cluster.loading import gather_deliveries, read_on_workers, store_on_shards
from evalhouse.cluster.resharding import reshard
from evalhouse.cluster.workers import check_cluster
from evalhouse.ingest.counts import records_after
from evalhouse.ingest.deliveries import store_with_deliveries
from evalhouse.ingest.inputs import InputFile, find_inputs
from evalhouse.ingest.open_rows import settle_open_rows
from evalhouse.ingest.pieces import plan_jobs
from evalhouse.ingest.worker import PieceReport, read_job
from evalhouse.parallel import map_in_processes
from evalhouse.plugins import load_function
from evalhouse.progress import tracking
from evalhouse.readers.recognition import formats_named
from evalhouse.records import Rejection
from evalhouse.warehouse.connections import Connection, delete_derived, open_raw
from evalhouse.warehouse.recovery import begin_build
from evalhouse.workspace import Workspace

_KNOWN_FILES = """
select path, kind, stamp
from files
qualify row_number() over (partition by path order by file_id desc) = 1
"""
_RETRY_STAMP = "unreadable"


@dataclass(frozen=True)
class Load:
    """What one load did. `new_records` is by raw table, and counts a whole run once."""

    file_count: int
    new_records: dict[str, int]
    rejection_count: int


def load_inputs(workspace: Workspace) -> Load:
    """The caller holds the workspace's lock."""
    _check_formats(workspace)
    check_cluster(workspace)
    begin_build(workspace)
    reshard(workspace)
    inputs = find_inputs(workspace)
    with open_raw(workspace) as db:
        known = {path: rest for path, *rest in db.execute(_KNOWN_FILES).fetchall()}
        [(first_id,)] = db.execute("select coalesce(max(file_id), 0) + 1 from files").fetchall()
    changed = [file for file in inputs if known.pop(file.name, None) != [file.kind, file.stamp]]
    gone = [{"path": path, "kind": kind} for path, (kind, stamp) in known.items() if stamp]

    folder = workspace.private / "incoming"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        reports = _read(workspace, folder, list(enumerate(changed, start=first_id)))
        files = [_file_row(file, reports[i]) for i, file in enumerate(changed, start=first_id)]
        rejections = [
            {"file_id": file_id, "line": rejection.line, "reason": rejection.reason}
            for file_id, pieces in reports.items()
            for rejection in _rejections(pieces)
        ]
        open_rows = [
            piece.open_row._asdict()
            for each in reports.values()
            for piece in each
            if piece.open_row
        ]
        shared = {"stamp": None, "default_version": None, "loaded_at": datetime.now(UTC)}
        file_rows = [{"file_id": i} | shared | row for i, row in enumerate(files + gone, first_id)]
        store_on_shards(workspace, folder, pa.Table.from_pylist(file_rows), first_id)
        with open_raw(workspace) as db:
            gather_deliveries(db, workspace, first_id)
            db.begin()
            db.execute("insert into deliveries from shard_deliveries")
            withdrawn = settle_open_rows(db, workspace, changed)
            _insert(db, "files", file_rows)
            _insert(db, "open_rows", open_rows)
            _insert(db, "rejections", rejections)
            store_with_deliveries(db, folder, first_id)
            db.commit()
            new_records = records_after(db, first_id - 1)
    finally:
        shutil.rmtree(folder, ignore_errors=True)  # a lost worker may still be writing
    if withdrawn:  # dbt finds its night's work among new rows, and cannot see one that has gone
        delete_derived(workspace)
    return Load(new_records.pop("files"), new_records, len(rejections))


def _check_formats(workspace: Workspace) -> None:
    """A wrong name is the config's fault, so it stops the build rather than rejecting files."""
    for source in workspace.config.sources:
        formats_named(source.built_in_format)
        if source.reader:
            load_function(source.reader, workspace.root)


def _read(
    workspace: Workspace, folder: Path, files: list[tuple[int, InputFile]]
) -> dict[int, list[PieceReport]]:
    jobs = list(plan_jobs(workspace.root, files))
    reports = defaultdict(list)
    if workspace.shards:
        results = read_on_workers(workspace, folder, jobs)
    else:
        results = map_in_processes(partial(read_job, workspace, folder), jobs)
    with tracking(f"Reading {len(files):,} files", sum(file.size for _, file in files)) as advance:
        for job_reports in results:
            for report in job_reports:
                reports[report.piece.file_id].append(report)
                advance(report.piece.size)
    return reports


def _file_row(file: InputFile, pieces: list[PieceReport]) -> dict[str, Any]:
    row = {"path": file.name, "kind": file.kind, "stamp": file.stamp}
    if any(piece.is_unreadable for piece in pieces):
        row["stamp"] = _RETRY_STAMP
    if any(piece.is_versioned_by_file for piece in pieces):
        row["default_version"] = PurePosixPath(file.name.removesuffix(".gz")).stem
    return row


def _rejections(pieces: list[PieceReport]) -> Iterator[Rejection]:
    """A file's rejections, with its own line numbers. One stands for a file of equal ones."""
    rejections = [rejection for piece in pieces for rejection in piece.rejections]
    reasons = Counter(rejection.reason for rejection in rejections)
    if rejections and not any(piece.record_count for piece in pieces):
        first, *others = reasons
        if reasons[first] > 10 and reasons.total() - reasons[first] <= 1:
            yield Rejection(
                f"{first} The same holds for all {reasons[first]:,}.", rejections[0].line
            )
            yield from map(Rejection, others)  # such as why the reading stopped
            return
    lines_before = 0
    for piece in pieces:
        for rejection in piece.rejections:
            yield Rejection(rejection.reason, rejection.line and lines_before + rejection.line)
        lines_before += piece.line_count


def _insert(db: Connection, table: str, rows: list[dict[str, Any]]) -> None:
    if rows:
        db.register("new_rows", pa.Table.from_pylist(rows))
        db.execute(f"insert into {table} by name from new_rows")
