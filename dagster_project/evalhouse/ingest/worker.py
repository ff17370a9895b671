"""Reads one job's pieces and leaves their redacted rows as Parquet files. Runs in any process."""

from dataclasses import dataclass, field
from pathlib import Path

from evalhouse.core.parallel import without_garbage_collection
from evalhouse.core.plugins import PluginHost
from evalhouse.core.records import Rejection
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.batch import Batch
from evalhouse.ingest.content_hash import hash_stretch
from evalhouse.ingest.open_rows import OpenRow, open_row
from evalhouse.ingest.opening import fetching_ahead
from evalhouse.ingest.pieces import JOB_BYTES, Piece
from evalhouse.ingest.reading import PieceReader
from evalhouse.ingest.redaction import redactor_of
from evalhouse.ingest.redaction.redactor import Redactor
from evalhouse.readers.traces import UnnamedRun

_REASON_LENGTH = 600


@dataclass
class PieceReport:
    """What became of a piece. Lines count from its start."""

    piece: Piece
    rejections: list[Rejection] = field(default_factory=list)
    record_count: int = 0
    line_count: int = 0
    is_versioned_by_file: bool = False
    has_unnamed_runs: bool = False
    is_unreadable: bool = False
    open_row: OpenRow | None = None
    content_hash: int | None = None
    piece_hash: bytes | None = None


def read_job(workspace: Workspace, folder: Path, job: list[Piece]) -> list[PieceReport]:
    """Write the job's rows under `folder`, in a folder per table."""
    redactor = redactor_of(workspace)
    batch = Batch(workspace.key, redactor, folder)
    reports = [PieceReport(piece) for piece in job]
    host = PluginHost(workspace.config.plugins.timeout_seconds)
    with host, without_garbage_collection(), fetching_ahead(piece.file for piece in job):
        for report in reports:
            _read_piece(workspace.root, workspace.key, report, batch, host)
        batch.flush()
    for report in reports:
        redact_reasons(report.rejections, redactor)
    return reports


def redact_reasons(rejections: list[Rejection], redactor: Redactor) -> None:
    for rejection in rejections:
        rejection.reason = redactor.text(rejection.reason)[:_REASON_LENGTH]


def _read_piece(
    root: Path, key: bytes, report: PieceReport, batch: Batch, host: PluginHost
) -> None:
    piece, source = report.piece, report.piece.file.source
    records = PieceReader(root, piece, host)
    reader = records.traces
    salt = source.path if source and source.kind != "traces" and source.set else ""
    flushed_at, record = 0, None
    for record in records:
        if type(record) is Rejection:
            report.rejections.append(record)
            continue
        # A piece has fewer records than bytes, so numbers rise through the file.
        number = piece.start + report.record_count
        batch.add(record, piece.file_id, number, salt, (report.rejections, reader.line))
        report.record_count += 1
        if type(record) is UnnamedRun:
            report.has_unnamed_runs = True
        if reader.bytes_read - flushed_at > 2 * JOB_BYTES:
            batch.flush()
            flushed_at = reader.bytes_read
    if records.unended_table and record is not None and type(record) is not Rejection:
        report.open_row = open_row(key, piece.file_id, number, records.unended_table)
    report.content_hash = hash_stretch(str(root), piece.file, piece.start, piece.end)
    report.piece_hash = records.piece_hash
    report.is_unreadable = records.is_unreadable
    report.line_count = reader.lines_read
    report.is_versioned_by_file = reader.is_versioned_by_file
