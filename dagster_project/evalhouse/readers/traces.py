"""Reads a trace file: finds its records, and hands each to the reader of its format."""

import hashlib
import io
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

import msgspec
from msgspec import Raw

from evalhouse.core.errors import BadRecordError, ForeignFileError
from evalhouse.core.records import Record, Rejection, Run
from evalhouse.readers.documents import (
    Document,
    Scanner,
    decode_keys,
    has_independent_lines,
    holds_json,
    starts_as_json,
)
from evalhouse.readers.exports import langfuse, langsmith
from evalhouse.readers.format import FileFormat, LogFormat
from evalhouse.readers.mentions import mentions
from evalhouse.readers.misplaced import header_names
from evalhouse.readers.parts import UNREADABLE, reason_for
from evalhouse.readers.recognition import format_of, formats_named, refusal
from evalhouse.readers.spans.containers.otlp_json import OTLP, read_line

HEAD_BYTES = 64 << 10
_PARQUET = b"PAR1"

UserReader = Callable[[bytes], Iterable[Any]]


class UnnamedRun(Run):
    """A run whose id is a hash of its content. Equal ones in a file are numbered when stored."""


class TraceReader:
    """Reads one file, or one stretch of lines of it.

    Attributes:
        line: The line or Parquet row that the latest record came from, where there is one.
        lines_read: How many lines the stretch had, once it is read.
        bytes_read: How much content has been read so far, after any decompression.
        is_versioned_by_file: Whether a format was met that takes the file's name as its version.
    """

    def __init__(self, format_name: str | None = None) -> None:
        formats = formats_named(format_name)
        self._file_formats = [each for each in formats if isinstance(each, FileFormat)]
        named = (each for each in formats if format_name and not isinstance(each, FileFormat))
        self._named = next(named, None)
        self._logs: defaultdict[LogFormat[Any], list[Any]] = defaultdict(list)
        self.line: int | None = None
        self.lines_read = 0
        self.bytes_read = 0
        self.is_versioned_by_file = False

    def read(self, stream: BinaryIO) -> Iterator[Record]:
        """The file's records, with a `Rejection` in place of each bad one.

        Raises:
            BadRecordError: While iterating, if the rest of the file cannot be read.
        """
        head = _head(stream)
        if head.startswith(_PARQUET):
            yield from self._read_values(_parquet_rows(stream))
        elif not starts_as_json(head) and (found := self._file_format(head)):
            yield from found.read(stream, self._count)
        elif holds_json(head) or not head.strip(b" \t\r\n\xef\xbb\xbf"):
            shortcut = read_line if self._named in (None, OTLP) else None
            scanner = Scanner(stream, joins_messages=True, shortcut=shortcut)
            yield from self._read_documents(scanner)
            self.lines_read = scanner.line - 1
        elif head.startswith((b"\xff\xfe", b"\xfe\xff")):
            named = mentions(head.decode("utf-16", "replace").encode())
            raise ForeignFileError("The file is UTF-16. Save it as UTF-8.", named)
        elif head.startswith(b"PK") and b"xl/" in head:
            raise ForeignFileError(
                "The file is a workbook, which holds no traces. Move it to inbox/labels, "
                "inbox/judgments, inbox/feedback, inbox/outcomes or tasks."
            )
        else:
            reason = refusal("file", header_names(head), shows_names=False)
            raise ForeignFileError(reason, mentions(head))

    def read_with(self, function: UserReader, content: bytes) -> Iterator[Record]:
        """Read with a user's function, which yields records in any JSON format that we know."""
        return self._read_values(function(content))

    def knows(self, stream: BinaryIO) -> bool:
        """Whether a file among the tables is for this reader: it is named, or a tool's scores."""
        if self._named:
            return True
        try:
            keys = _first_keys(stream)
            return langfuse.holds_scores(keys) or langsmith.holds_scores(keys)
        except UNREADABLE:
            return False
        finally:
            stream.seek(0)

    def _read_values(self, values: Iterable[Any]) -> Iterator[Record]:
        return self._read_documents(_document(value, n) for n, value in enumerate(values, 1))

    def _read_documents(self, documents: Iterable[Document | Rejection]) -> Iterator[Record]:
        for document in documents:
            if isinstance(document, Rejection):
                yield document
                continue
            self.line = document.line
            self.bytes_read += len(document.content)
            try:
                for record in document.value or self._records(document):
                    if type(record) is Run and record.run_id is None:
                        yield UnnamedRun(_content_id(document.content), record.spans)
                    elif type(record) is Rejection:
                        yield Rejection(record.reason, document.line, mentions(document.content))
                    else:
                        yield record
            except Exception as error:
                yield Rejection(reason_for(error), document.line, mentions(document.content))
        while self._logs:
            self.line = None
            log, entries = self._logs.popitem()
            for record in log.join(entries):
                if type(record) is Run and record.run_id is None:
                    yield UnnamedRun(_content_id(msgspec.json.encode(record.spans)), record.spans)
                else:
                    yield record

    def _records(self, document: Document) -> Iterable[Record]:
        if not (found := self._named or format_of(document.keys)):
            raise BadRecordError(refusal("record", list(document.keys), shows_names=True))
        if isinstance(found, LogFormat):
            return self._gather(found, document.content)
        self.is_versioned_by_file |= found.is_versioned_by_file
        return found.read(document.content)

    def _gather(self, log: LogFormat[Any], content: bytes) -> Iterator[Rejection]:
        """Keep the object's entries until the file ends."""
        for entry in log.entries(content):
            if isinstance(entry, Rejection):
                yield entry
            else:
                self._logs[log].append(entry)

    def _file_format(self, head: bytes) -> FileFormat | None:
        return next((each for each in self._file_formats if each.recognises(head)), None)

    def _count(self, size: int) -> None:
        self.bytes_read += size


def can_be_cut(head: bytes) -> bool:
    """Whether a file that starts so may be read in stretches of lines, each by itself."""
    if not has_independent_lines(head):
        return False
    documents = (each for each in Scanner(io.BytesIO(head)) if isinstance(each, Document))
    with suppress(*UNREADABLE):
        return not any(isinstance(format_of(each.keys), LogFormat) for each in islice(documents, 5))
    return True


def _head(stream: BinaryIO) -> bytes:
    head = stream.read(HEAD_BYTES)
    stream.seek(0)
    return head


def _first_keys(stream: BinaryIO) -> dict[str, Raw]:
    head = _head(stream)
    if head.startswith(_PARQUET):
        return dict.fromkeys(next(_parquet_rows(stream), ()), Raw(b"null"))
    if not starts_as_json(head):
        return dict.fromkeys(header_names(head), Raw(b"null"))
    return next((each.keys for each in Scanner(stream) if isinstance(each, Document)), {})


def _parquet_rows(stream: BinaryIO) -> Iterator[dict[str, Any]]:
    from evalhouse.readers.parquet import parquet_rows  # Arrow is slow to import.

    return parquet_rows(stream)


def _document(value: Any, number: int) -> Document | Rejection:
    if isinstance(value, Rejection):
        return value
    try:
        content = msgspec.json.encode(value)
        return Document(number, content, decode_keys(content))
    except (TypeError, *UNREADABLE) as error:
        return Rejection(f"The record must be a dict of JSON values ({error}).", number)


def _content_id(content: bytes) -> str:
    """A run id from the content. It is not keyed, so labels find the run in any workspace."""
    return hashlib.sha256(msgspec.json.format(content, indent=-1)).hexdigest()[:20]
