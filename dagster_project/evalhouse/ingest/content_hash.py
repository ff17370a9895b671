"""A hash of a file's bytes, to which each process adds the stretch that it has just read."""

import os
from collections.abc import Collection
from functools import reduce
from operator import xor
from typing import BinaryIO

from xxhash import xxh3_128_digest, xxh3_128_intdigest

from evalhouse.core.config.sources import is_in_bucket
from evalhouse.ingest.folders import state_of
from evalhouse.ingest.inputs import InputFile, way_of_reading

BLOCK_BYTES = 256 << 10  # stays in the processor's cache between reading and hashing


def hash_stretch(root: str, file: InputFile, start: int = 0, end: int | None = None) -> int | None:
    """Hash the blocks that begin from `start` to `end`. Any cuts of a file add up the same.

    None if the file is no longer as it was listed. An object needs no hash, since copying a
    workspace leaves its stamp as it is.
    """
    if is_in_bucket(file.name):
        return None
    found = 0
    try:
        with open(os.path.join(root, file.name), "rb") as stream:  # noqa: PTH118, PTH123
            for offset in range(start + -start % BLOCK_BYTES, end or file.size, BLOCK_BYTES):
                stream.seek(offset)
                found ^= xxh3_128_intdigest(stream.read(BLOCK_BYTES), seed=offset)
            is_as_listed = state_of(os.fstat(stream.fileno())) == file.state
    except OSError:
        return None
    return found if is_as_listed else None


def hash_piece(stream: BinaryIO) -> bytes:
    """Hash a piece that is held in memory, and leave it at its start."""
    content = stream.read()
    stream.seek(0)
    return xxh3_128_digest(content)


def file_digest(file: InputFile, stretches: Collection[int | None]) -> str | None:
    """A digest of the file's content and the way to read it, from its stretches' hashes."""
    hashes = [each for each in stretches if each is not None]
    if len(hashes) < len(stretches):
        return None
    reading = f"{file.kind}:{way_of_reading(file.stamp)}:{reduce(xor, hashes)}"
    return f"{xxh3_128_intdigest(reading.encode()):032x}"
