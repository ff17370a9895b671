"""Reading a document part by part, so that a bad part costs only itself."""

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import msgspec
from backports import zstd
from msgspec import Raw

from evalhouse.core.errors import BadRecordError, SourceError
from evalhouse.core.records import Record, Rejection
from evalhouse.readers.documents import decode_keys

Part = TypeVar("Part")

UNREADABLE = (BadRecordError, msgspec.DecodeError, UnicodeError, RecursionError)
"""The errors by which a reader refuses its input."""

_decode_list = msgspec.json.Decoder(list[Raw]).decode


def read_each(
    what: str, parts: Iterable[Part], read: Callable[[Part], Iterable[Record]]
) -> Iterator[Record]:
    """The records of every part. A rejection names its part as `what` and a position."""
    for number, part in enumerate(parts, 1):
        try:
            yield from read(part)
        except UNREADABLE as error:
            yield Rejection(f"{what} {number}: {reason_for(error)}")


def reason_for(error: Exception) -> str:
    """What to tell the user about an error in reading. No input may stop the other records."""
    match error:
        case BadRecordError():
            return str(error)
        case MemoryError() | SourceError():
            raise error  # no fault of the record, which a rejection would lose
        case msgspec.DecodeError():
            return f"The record does not fit its format: {error}."
        case UnicodeError():
            return "The text is not valid UTF-8. Save the file as UTF-8."
        case RecursionError():
            return "The record is nested too deeply to be read."
        case EOFError():
            return "The file is cut off. If it is still being written, the next build loads it."
        case gzip.BadGzipFile() | zlib.error():
            return "The gzip file is damaged. Copy or export it again."
        case zstd.ZstdError():
            return "The zstd file is damaged. Copy or export it again."
        case OSError(strerror=str(problem)):
            return f"The file cannot be opened: {problem}."
        case _:
            return f"It could not be read ({type(error).__name__}: {error})."


def first_object(array: Raw | None) -> dict[str, Raw] | None:
    """The undecoded fields of an array's first object. An empty array has none."""
    if array is None:
        return None
    try:
        items = _decode_list(array)
        return decode_keys(items[0]) if items else {}
    except (msgspec.DecodeError, UnicodeError):
        return None
