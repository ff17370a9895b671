"""Inspect's logs: one JSON document, or a `.eval` archive with a member for each sample."""

import copy
import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import BinaryIO, TypeVar

import msgspec
import zstandard
from msgspec import Raw, Struct

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Record
from evalhouse.readers.documents import without_non_finite
from evalhouse.readers.exports.inspect_samples import Eval, Sample, sample_run
from evalhouse.readers.format import Tally
from evalhouse.readers.limits import MAX_EXPANSION
from evalhouse.readers.parts import read_each

MAX_MEMBER_BYTES = 256 * 2**20

_ZSTANDARD = 93
_HEADERS = ("header.json", "_journal/start.json")
_MEMBER_NAMES = (b"_journal/", b"samples/", b"header.json", b"summaries.json", b"reductions.json")
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    zstandard.ZstdError,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    ValueError,
)

Decoded = TypeVar("Decoded")


class _Log(Struct):
    eval: Eval
    samples: list[Raw] | None = None


def recognises_json(fields: Mapping[str, Raw]) -> bool:
    return "eval" in fields and "plan" in fields


def read_json(document: bytes) -> Iterator[Record]:
    log = _decode(document, _Log)
    _require_samples(bool(log.samples))
    yield from read_each(
        "sample", log.samples or (), lambda raw: [sample_run(log.eval, _decode(raw, Sample))]
    )


def recognises_archive(head: bytes) -> bool:
    return head.startswith(b"PK\x03\x04") and any(name in head for name in _MEMBER_NAMES)


def read_archive(file: BinaryIO, tally: Tally) -> Iterator[Record]:
    size = file.seek(0, io.SEEK_END)
    try:
        archive = zipfile.ZipFile(file)
    except _ZIP_ERRORS:
        raise BadRecordError(
            "the Inspect log is cut short or damaged. Copy it again once the eval has ended."
        ) from None
    # A sample that was run again is appended under the same name, and the last one counts.
    members = {member.filename: member for member in archive.infolist()}
    header = next((members[name] for name in _HEADERS if name in members), None)
    if header is None:
        raise BadRecordError("the archive has no header.json. Give a log that Inspect wrote.")
    samples = [member for name, member in members.items() if _is_sample(name)]
    _require_samples(bool(samples))
    if sum(member.file_size for member in samples) > max(MAX_MEMBER_BYTES, MAX_EXPANSION * size):
        raise BadRecordError(
            f"the samples unpack to over {MAX_EXPANSION:,} times the size of the log. "
            "Convert it with `inspect log convert --to json`."
        )
    log = _decode(_unpack(archive, header), _Log)

    def read_sample(member: zipfile.ZipInfo) -> Iterator[Record]:
        if member.filename.endswith("/sample.json"):
            raise BadRecordError("it is stored in chunks. Give the log as the eval wrote it.")
        tally(member.file_size)
        yield sample_run(log.eval, _decode(_unpack(archive, member), Sample))

    yield from read_each("sample", samples, read_sample)


def _is_sample(name: str) -> bool:
    """Whether the member is a sample.

    A sample's id may hold slashes, and a chunked sample is a folder of many members.
    """
    is_whole = "_epoch_" in name.rpartition("/")[2] or name.count("/") == 1
    return name.startswith("samples/") and name.endswith(".json" if is_whole else "/sample.json")


def _require_samples(has_samples: bool) -> None:
    if not has_samples:
        raise BadRecordError("the Inspect log has no samples. Run without --no-log-samples.")


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """A member's content. No more is unpacked than its stated size, which is limited."""
    if member.file_size > MAX_MEMBER_BYTES:
        raise BadRecordError(
            f"{member.filename} unpacks to more than {MAX_MEMBER_BYTES // 2**20} MiB. "
            "Run the eval with --no-log-images."
        )
    try:
        if member.compress_type == _ZSTANDARD:
            return _unpack_zstandard(archive, member)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("Inspect does not write this compression")
        with archive.open(member) as stream:
            return stream.read(member.file_size)
    except _ZIP_ERRORS as error:
        raise BadRecordError(f"{member.filename} is damaged: {error}. Copy it again.") from None


def _unpack_zstandard(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Unpack a Zstandard member, which `zipfile` cannot do before Python 3.14."""
    stored = copy.copy(member)
    stored.compress_type, stored.file_size = zipfile.ZIP_STORED, member.compress_size
    del stored.CRC
    with archive.open(stored) as stream:
        frames = zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True)
        content = frames.read(member.file_size)
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile("its checksum is wrong")
    return content


def _decode(document: bytes | Raw, kind: type[Decoded]) -> Decoded:
    """Decode JSON in which Inspect may have written an undefined number as `NaN`."""
    try:
        return msgspec.json.decode(document, type=kind)
    except msgspec.DecodeError:
        return msgspec.json.decode(without_non_finite(bytes(document)), type=kind)
