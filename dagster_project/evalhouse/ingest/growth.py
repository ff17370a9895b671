"""Lets a file that has only grown be read from near where it ended.

A large file of JSON lines is read in pieces, and `raw.stretches` keeps a hash of the bytes of each.
If they are all still there, the next reading takes over what became of those pieces, and begins
with the last, which may have ended within a record. After any other change it reads all again.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from evalhouse.core.config.sources import is_in_bucket
from evalhouse.core.records import Rejection
from evalhouse.core.storage.connections import Connection
from evalhouse.ingest.content_hash import hash_piece
from evalhouse.ingest.inputs import InputFile, way_of_reading
from evalhouse.ingest.opening import open_input
from evalhouse.ingest.pieces import Piece
from evalhouse.ingest.worker import PieceReport

# The records of erased runs are counted anew at each reading, so a file with any is read whole.
_FORMER_READINGS = """
select path, stamp, file_id, list(stretches order by first_byte)
from stretches
inner join files using (file_id)
anti join withheld using (file_id)
group by all
"""
_REJECTIONS = """
select reason, line, mentions, is_cut_off
from rejections
where file_id = ? and line <= ?
order by line
"""
FORGET_FORMER_STRETCHES = """
delete from stretches where file_id not in (select max(file_id) from files group by path)
"""


class Stretch(NamedTuple):
    """A row of the raw table `stretches`."""

    file_id: int
    first_byte: int
    end_byte: int
    record_count: int
    line_count: int
    content_hash: bytes


def stretches_of(reports: list[PieceReport]) -> Iterator[Stretch]:
    """The pieces of one reading. None, if a later reading could not take over all but the last."""
    kept = reports[:-1]
    if any(each.record_count for each in kept) and all(map(_stands_alone, kept)):
        for each in reports:
            file_id, file, start, end = each.piece
            if end is not None and each.piece_hash is not None and not is_in_bucket(file.name):
                counts = each.record_count, each.line_count
                yield Stretch(file_id, start, end, *counts, each.piece_hash)


def take_over(
    db: Connection, root: Path, files: Iterable[tuple[int, InputFile]]
) -> Mapping[int, list[PieceReport]]:
    """By the id of each file that has only grown: reports on the pieces that need no reading."""
    former = {path: rest for path, *rest in db.execute(_FORMER_READINGS).fetchall()}
    reports = {}
    for file_id, file in files:
        if file.name not in former or file.kind != "traces":
            continue
        stamp, former_id, rows = former[file.name]
        stretches = [Stretch(**row) for row in rows]
        if way_of_reading(stamp) == way_of_reading(file.stamp) and _holds(root, file, stretches):
            kept = reports[file_id] = [_report(file_id, file, each) for each in stretches[:-1]]
            lines = sum(each.line_count for each in kept)
            kept[0].rejections = [
                Rejection(reason, line, tuple(mentions or ()), is_cut_off)
                for reason, line, mentions, is_cut_off in db.execute(
                    _REJECTIONS, [former_id, lines]
                ).fetchall()
            ]
    return reports


def _stands_alone(report: PieceReport) -> bool:
    """Whether nothing that follows the piece depends on it, and each rejection has its line."""
    return not (report.has_unnamed_runs or report.is_versioned_by_file) and all(
        each.line for each in report.rejections
    )


def _holds(root: Path, file: InputFile, stretches: list[Stretch]) -> bool:
    if file.size < stretches[-1].end_byte:
        return False
    try:
        for each in stretches:
            with open_input(root, file, each.first_byte, each.end_byte) as stream:
                if hash_piece(stream) != each.content_hash:
                    return False
    except OSError:
        return False  # reading it fails too, and is reported
    return True


def _report(file_id: int, file: InputFile, stretch: Stretch) -> PieceReport:
    return PieceReport(
        Piece(file_id, file, stretch.first_byte, stretch.end_byte),
        record_count=stretch.record_count,
        line_count=stretch.line_count,
        piece_hash=stretch.content_hash,
    )
