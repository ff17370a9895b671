"""What a trace format provides: a way to recognise it and a way to read it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, BinaryIO, Generic, TypeVar

from msgspec import Raw

from evalhouse.core.records import Record, Rejection

Entry = TypeVar("Entry")

Tally = Callable[[int], None]
"""Is told the unpacked size of each part that is read, so that ingest can bound its memory."""


@dataclass(frozen=True)
class JsonFormat:
    """A format made of JSON objects, each of which is recognised and read by itself.

    The objects may stand one to a line, in an array or back to back; or be the rows of a
    Parquet file. A reader keeps no state between them, because a run's spans may lie in any files.

    Attributes:
        recognises: Given the object's top-level keys, with their values still undecoded. It
            must depend on nothing else, since its verdict on a list of keys is remembered.
        read: Given the object's bytes. It yields a `Rejection` for a bad part and goes on, or
            raises one of `parts.UNREADABLE` to refuse the rest of the object.
        is_versioned_by_file: The file's name stands in for a version that nothing else gives.
    """

    name: str
    recognises: Callable[[Mapping[str, Raw]], bool]
    read: Callable[[bytes], Iterable[Record]]
    is_versioned_by_file: bool = False


@dataclass(frozen=True)
class LogFormat(Generic[Entry]):
    """A format of JSON objects that mean something only together, so its file is never cut.

    Attributes:
        recognises: As in `JsonFormat`.
        entries: Given an object's bytes. It reports bad input as `JsonFormat.read` does.
        join: Given all the entries of a file, in order.
    """

    name: str
    recognises: Callable[[Mapping[str, Raw]], bool]
    entries: Callable[[bytes], Iterable[Entry | Rejection]]
    join: Callable[[list[Entry]], Iterable[Record]]


@dataclass(frozen=True)
class FileFormat:
    """A format that is read as a whole file, such as protobuf, zip or CSV.

    Attributes:
        recognises: Given the first bytes of a file that does not start as JSON.
        read: Given the seekable, decompressed file and a `Tally`. It reports bad input as
            `JsonFormat.read` does.
    """

    name: str
    recognises: Callable[[bytes], bool]
    read: Callable[[BinaryIO, Tally], Iterable[Record]]


ObjectFormat = JsonFormat | LogFormat[Any]
Format = ObjectFormat | FileFormat
