"""Divides the files to read into jobs of similar size."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple

from evalhouse.ingest.inputs import InputFile
from evalhouse.ingest.opening import open_bytes
from evalhouse.readers.documents import starts_as_json
from evalhouse.readers.traces import can_be_cut

JOB_BYTES = 16 << 20
_BYTES_PER_FILE = 8 << 10  # opening a file costs about as much as reading this much
_SEARCH_BYTES = 64 << 10


class Piece(NamedTuple):
    """The bytes from `start` to `end` of a file. Without an `end`, the whole file."""

    file_id: int
    file: InputFile
    start: int = 0
    end: int | None = None

    @property
    def size(self) -> int:
        return (self.end or self.file.size) - self.start


def plan_jobs(root: Path, files: Iterable[tuple[int, InputFile]]) -> Iterator[list[Piece]]:
    """Cut large JSON-lines files at record starts, and gather small files."""
    job: list[Piece] = []
    job_bytes = 0
    for file_id, file in files:
        for piece in _pieces(root, file_id, file):
            job.append(piece)
            job_bytes += piece.size + _BYTES_PER_FILE
            if job_bytes >= JOB_BYTES:
                yield job
                job, job_bytes = [], 0
    if job:
        yield job


def _pieces(root: Path, file_id: int, file: InputFile) -> list[Piece]:
    whole = [Piece(file_id, file)]
    if file.size <= JOB_BYTES or file.kind != "traces" or (file.source and file.source.reader):
        return whole
    try:
        with open_bytes(root, file, in_parts=True) as stream:
            if not _can_be_cut(stream):
                return whole
            cuts = [0]
            while cuts[-1] < file.size:
                cuts.append(_next_record(stream, cuts[-1] + JOB_BYTES, file.size))
    except OSError:
        return whole  # reading it fails too, and is reported
    return [Piece(file_id, file, start, end) for start, end in pairwise(cuts)]


def _can_be_cut(stream: BinaryIO) -> bool:
    """Whether the file has one record to a line. It reads little, as bytes may be downloaded."""
    head = stream.read(_SEARCH_BYTES)
    return can_be_cut(head) or (starts_as_json(head) and can_be_cut(head + stream.read(JOB_BYTES)))


def _next_record(stream: BinaryIO, offset: int, size: int) -> int:
    while offset < size:
        stream.seek(offset)
        if (found := stream.read(_SEARCH_BYTES + 2).find(b"\n{")) >= 0:
            return min(offset + found + 1, size)
        offset += _SEARCH_BYTES
    return size
