"""Opens an input file or object, compressed or not, within the limits on what it may hold."""

import errno
import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

from backports import zstd

from evalhouse.core.config.sources import is_in_bucket
from evalhouse.core.errors import BadRecordError
from evalhouse.ingest import s3
from evalhouse.ingest.inputs import InputFile
from evalhouse.readers import limits

MAX_WHOLE_FILE_BYTES = 1 << 30
_BLOCK_BYTES = 1 << 20
_REQUEST_BYTES = 8 << 20

_downloads: dict[tuple[str, str], Future[bytes | None]] = {}
"""The objects that are being fetched ahead, by name and stamp."""


@contextmanager
def open_input(
    root: Path, file: InputFile, start: int = 0, end: int | None = None
) -> Iterator[BinaryIO]:
    """The bytes from `start` to `end`. Without an `end`, the whole file, unpacked."""
    with open_bytes(root, file, in_parts=end is not None) as stream:
        if end is not None:
            stream.seek(start)
            yield io.BytesIO(stream.read(end - start))
        else:
            with unpacked(stream) as whole:
                yield whole


@contextmanager
def unpacked(stream: io.BufferedReader) -> Iterator[BinaryIO]:
    """The stream's content, whether or not it is compressed."""
    if unpacking := _UNPACKERS.get(stream.peek(2)[:2]):
        with unpacking(stream) as content:
            content.look_ahead()
            yield cast(BinaryIO, content)
    else:
        yield stream


def open_bytes(root: Path, file: InputFile, *, in_parts: bool = False) -> io.BufferedReader:
    """Open the file without unpacking it. An object is read in one version throughout.

    Args:
        in_parts: Only some of it will be read, so nothing is fetched ahead.
    """
    if not (file.source and is_in_bucket(file.name)):
        return (root / file.name).open("rb")
    if in_parts or file.size > _REQUEST_BYTES:
        stream = s3.ObjectStream(file.source, file.name, file.mark)
        return io.BufferedReader(stream, 1 if in_parts else _REQUEST_BYTES)
    ahead = _downloads.pop((file.name, file.stamp), None)
    content = ahead.result() if ahead else s3.download(file.source, file.name)
    if content is None:
        raise FileNotFoundError(errno.ENOENT, "No such object")
    return io.BufferedReader(cast(io.RawIOBase, io.BytesIO(content)))


@contextmanager
def fetching_ahead(files: Iterable[InputFile]) -> Iterator[None]:
    """Download a job's small objects side by side, since each costs a round trip."""
    pool = ThreadPoolExecutor(s3.CONNECTIONS)
    started = {
        (file.name, file.stamp): pool.submit(s3.download, file.source, file.name)
        for file in files
        if file.source and is_in_bucket(file.name) and file.size <= _REQUEST_BYTES
    }
    _downloads.update(started)
    try:
        yield
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for key in started:
            _downloads.pop(key, None)


def read_whole(stream: BinaryIO) -> bytes:
    content = io.BytesIO()
    while block := stream.read(_BLOCK_BYTES):
        content.write(block)
        if content.tell() > MAX_WHOLE_FILE_BYTES:
            raise BadRecordError(
                f"The file holds more than {MAX_WHOLE_FILE_BYTES >> 30} GB. Split it in parts."
            )
    return content.getvalue()


class _Unpacking(io.BufferedIOBase):
    """Unpacks a stream. If it is cut off, all that is there comes before the EOFError."""

    _packed: BinaryIO
    _expansion: int

    def look_ahead(self) -> None:
        """Refuse a bomb before any of it is parsed, which is far slower than unpacking it."""
        # One more block, since the file is read ahead of what is unpacked.
        enough = limits.ALWAYS_UNPACKED_BYTES // self._expansion + _BLOCK_BYTES
        with suppress(EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError):  # met again later
            while self._packed.tell() <= enough and self.read(_BLOCK_BYTES):
                pass
        self.seek(0)

    def read(self, size: int | None = -1) -> bytes:
        blocks, wanted = [], sys.maxsize if size is None or size < 0 else size
        try:
            while wanted and (block := self.read1(min(wanted, _BLOCK_BYTES))):
                limits.check_expansion(self.tell(), self._packed.tell(), self._expansion)
                blocks.append(block)
                wanted -= len(block)
        except EOFError:
            if not blocks:
                raise
        return b"".join(blocks)


class _Gzip(_Unpacking, gzip.GzipFile):
    def __init__(self, packed: BinaryIO) -> None:
        gzip.GzipFile.__init__(self, fileobj=packed, mode="rb")
        self._packed, self._expansion = packed, limits.DEFLATE_EXPANSION


class _Zstandard(_Unpacking, zstd.ZstdFile):
    def __init__(self, packed: BinaryIO) -> None:
        zstd.ZstdFile.__init__(self, packed)
        self._packed, self._expansion = packed, limits.MAX_EXPANSION


_UNPACKERS: dict[bytes, type[_Gzip | _Zstandard]] = {b"\x1f\x8b": _Gzip, b"\x28\xb5": _Zstandard}
