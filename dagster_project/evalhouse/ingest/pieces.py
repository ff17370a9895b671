"""Divides the files to read into jobs of similar size."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple

from evalhouse.core.config.sources import is_in_bucket
from evalhouse.ingest.inputs import InputFile
from evalhouse.ingest.opening import open_bytes
from evalhouse.readers.documents import starts_as_json
from evalhouse.readers.traces import can_be_cut

JOB_BYTES = 16 << 20
TAIL_BYTES = 256 << 10
"""About this much of a file's end is a piece of its own, and is read again if the file grows."""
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


def plan_jobs(
    root: Path, files: Iterable[tuple[int, InputFile]], starts: Mapping[int, int] | None = None
) -> Iterator[list[Piece]]:
    """Cut large JSON-lines files at record starts, and gather small files.

    Args:
        starts: By file id, the byte to begin at, where that is not the first.
    """
    job: list[Piece] = []
    job_bytes = 0
    for file_id, file in files:
        for piece in _pieces(root, file_id, file, (starts or {}).get(file_id, 0)):
            job.append(piece)
            job_bytes += piece.size + _BYTES_PER_FILE
            if job_bytes >= JOB_BYTES:
                yield job
                job, job_bytes = [], 0
    if job:
        yield job


def _pieces(root: Path, file_id: int, file: InputFile, start: int) -> list[Piece]:
    uncut = [Piece(file_id, file, start, file.size if start else None)]
    tail = 0 if is_in_bucket(file.name) else TAIL_BYTES  # an object is replaced, and never grows
    is_small = file.size - start <= min(4 * tail or JOB_BYTES, JOB_BYTES)
    if is_small or file.kind != "traces" or (file.source and file.source.reader):
        return uncut
    try:
        with open_bytes(root, file, in_parts=True) as stream:
            if not _can_be_cut(stream):
                return uncut
            cuts = [start]
            while cuts[-1] < file.size:
                cuts.append(_next_record(stream, cuts[-1] + JOB_BYTES, file.size))
            cuts.append(_next_record(stream, max(file.size - tail, cuts[-2]), file.size))
    except OSError:
        return uncut  # reading it fails too, and is reported
    return [Piece(file_id, file, *ends) for ends in pairwise(sorted(set(cuts)))]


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
