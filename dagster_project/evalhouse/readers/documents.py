"""Finds the JSON objects in a stream: one to a line, in an array, or back to back."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any, BinaryIO

import msgspec
from msgspec import Raw, Struct

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Rejection
from evalhouse.readers.mentions import mentions

MAX_DOCUMENT_BYTES = 512 << 20
_BLOCK_BYTES = 1 << 20

_JSON_START = re.compile(rb'(?:\A\xef\xbb\xbf|^)[ \t]*(?:\{\s*["}]|\[\s*[\[{\]])', re.MULTILINE)
_BINARY = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_GAP = re.compile(rb"(?:[\s,\]]+|\xef\xbb\xbf)*+")
_SPACE = re.compile(rb"\s*+")
_LINE_START = re.compile(rb"\n([ \t]*+)(?=(\S)|\Z)")
_ERROR_OFFSET = re.compile(r" ?\(byte (\d+)\)")
_UP_TO_NON_FINITE = re.compile(
    rb'((?:"(?:[^"\\\n]++|\\.)*+"?|[^"NI-]++|(?!NaN|-?Infinity).)*+)(NaN|-?Infinity)?'
)
_LONGEST_WORD = len("-Infinity")
_CUT_OFF = (
    "The {} is cut off. If the file is still being written, the next build loads the rest; "
    "otherwise export it again."
)

decode_keys = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_any = msgspec.json.Decoder(Raw).decode


class Document(Struct, gc=False):
    """One JSON object, the line on which it starts, and its keys with their undecoded values.

    One that a scanner's shortcut has decoded has a `value` in place of keys.
    """

    line: int
    content: bytes
    keys: dict[str, Raw]
    value: Any = None


Shortcut = Callable[[bytes], Any]
"""Decodes a line that is one JSON object of the kind that it expects. None for any other line."""


class _DamageError(Exception):
    """The value at the scanner's position is no JSON object."""


class _CutOffError(_DamageError):
    """The stream ends within the value."""


def starts_as_json(head: bytes) -> bool:
    return _JSON_START.match(head.lstrip()) is not None and not _BINARY.search(head, 0, 64)


def holds_json(head: bytes) -> bool:
    """Whether it is text in which some line starts as JSON, as in a program's output."""
    return _JSON_START.search(head) is not None and not _BINARY.search(head, 0, 64)


def has_independent_lines(head: bytes) -> bool:
    """Whether each line that starts with `{` starts a record, so the file can be cut there."""
    if not starts_as_json(head) or head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"["):
        return False
    for stretch in head.split(b"\n{", 4)[1:-1]:
        with suppress(msgspec.DecodeError, RecursionError):
            _decode_any(b"{" + stretch)
            return True
    return False


def without_non_finite(content: bytes) -> bytes:
    """The JSON with null for NaN and Infinity, which Python writes and JSON lacks."""
    if b"NaN" not in content and b"Infinity" not in content:
        return content
    return _UP_TO_NON_FINITE.sub(lambda found: found[1] + (b"null" if found[2] else b""), content)


class Scanner:
    """Iterates over a stream's objects, holding one block or one object in memory at a time.

    A stretch that is not JSON becomes a `Rejection`, and scanning goes on at the next line that
    can start a record.

    Args:
        joins_messages: A bare array of messages is one object, `{"messages": [...]}`.
        shortcut: Is tried on each line first, which saves a pass over those that it decodes.
    """

    def __init__(
        self,
        stream: BinaryIO,
        *,
        line: int = 1,
        joins_messages: bool = False,
        shortcut: Shortcut | None = None,
    ) -> None:
        self.line = line
        self._stream = stream
        self._joins_messages = joins_messages
        self._shortcut = shortcut
        self._buffer = b""
        self._position = 0
        self._first_column = 0
        self._open_arrays = 0
        self._is_mended = False

    def __iter__(self) -> Iterator[Document | Rejection]:
        tried_line = None
        while self._skip_gap():
            if tried_line != self.line:
                yield from self._whole_lines()
                tried_line = self.line
                continue
            try:
                if document := self._next_document():
                    yield document
            except _DamageError as damage:
                named, is_cut_off = mentions(self._damaged_text()), isinstance(damage, _CutOffError)
                yield Rejection(str(damage), self.line, named, is_cut_off)
                self._skip_damage()
        if self._open_arrays:
            yield Rejection(_CUT_OFF.format("array"), self.line, is_cut_off=True)

    def _whole_lines(self) -> Iterator[Document]:
        """Yield objects the quick way, for as long as each fills its line."""
        shortcut = self._shortcut
        while end := self._buffer.find(b"\n", self._position) + 1 or self._end_of_last_line():
            content = self._buffer[self._position : end]
            if shortcut and (value := shortcut(content)) is not None:
                yield Document(self.line, content, {}, value)
            else:
                try:
                    keys = decode_keys(content)
                except (msgspec.DecodeError, UnicodeError, RecursionError):
                    return
                yield Document(self.line, content, keys)
            self._position = end
            self.line += 1

    def _end_of_last_line(self) -> int:
        """Reads the rest of the line if the buffer stops within an object. 0 if it has no end."""
        if not _is_unfinished_object(memoryview(self._buffer)[self._position :]):
            return 0
        buffer = io.BytesIO()
        buffer.write(memoryview(self._buffer)[self._position :])
        while buffer.tell() < MAX_DOCUMENT_BYTES:
            block = self._stream.read(min(_BLOCK_BYTES, MAX_DOCUMENT_BYTES - buffer.tell()))
            if buffer.write(block) < _BLOCK_BYTES or b"\n" in block:
                break
        self._restart(buffer.getvalue())
        return self._buffer.find(b"\n") + 1

    def _next_document(self) -> Document | None:
        """The object at the current position, or None after stepping into an array."""
        is_array = self._buffer.startswith(b"[", self._position)
        if is_array and not self._starts_message_array():
            self._open_arrays += 1
            self._position += 1
            return None
        value = self._value()
        content = b'{"messages":%b}' % value if is_array else value
        document = Document(self.line, content, _keys_of(content))
        self._advance(self._position + len(value))
        return document

    def _starts_message_array(self) -> bool:
        while (first := _end_of(_SPACE, self._buffer, self._position + 1)) == len(self._buffer):
            if not self._read_more():
                return False
        if self._buffer[first] not in b"{[]":
            raise _DamageError("The record is not a JSON object. Fix or remove it.")
        if self._joins_messages and self._buffer.startswith(b"{", first):
            with suppress(_DamageError):
                return _is_message(_keys_of(self._value(first - self._position)))
        return False

    def _value(self, offset: int = 0) -> bytes:
        """The JSON value that starts here. The decoder's complaint about the rest tells its end."""
        while True:
            start = self._position + offset
            try:
                _decode_any(memoryview(self._buffer)[start:])
                return self._buffer[start:].rstrip()
            except RecursionError:
                raise _DamageError("The record is nested too deeply to be read.") from None
            except msgspec.DecodeError as error:
                problem, *place = _ERROR_OFFSET.split(str(error))
            end = start + int(place[0]) if place else len(self._buffer)
            if problem.endswith("trailing characters"):
                return self._buffer[start : end - 1].rstrip()
            if len(self._buffer) - end < _LONGEST_WORD and self._read_more():
                continue
            if not place:
                raise _CutOffError(_CUT_OFF.format("record"))
            if not self._mend():
                rest = " Any records after it on its line were lost." if self._open_arrays else ""
                raise _DamageError(
                    f"The record is cut off or is not JSON ({problem}). Fix or remove it.{rest}"
                )

    def _mend(self) -> bool:
        """Replaces NaN once for each block, so that many errors do not cost many passes."""
        if self._is_mended:
            return False
        self._restart(without_non_finite(self._buffer[self._position :]))
        self._is_mended = True
        return True

    def _skip_gap(self) -> bool:
        """Moves to the next value. False at the end of the stream."""
        while True:
            end = _end_of(_GAP, self._buffer, self._position)
            closed = self._buffer.count(b"]", self._position, end)
            self._open_arrays = max(0, self._open_arrays - closed)
            self._advance(end)
            if len(self._buffer) - end >= _LONGEST_WORD or not self._read_more():
                return self._position < len(self._buffer)

    def _damaged_text(self) -> bytes:
        """The record at the current position, as far as its lines are indented further."""
        column = self._column()
        for line in _LINE_START.finditer(self._buffer, self._position):
            if len(line[1]) <= column:
                return self._buffer[self._position : line.start()]
        return self._buffer[self._position :]

    def _skip_damage(self) -> None:
        """Moves to the next line that is indented no further than the damaged record."""
        column = self._column()
        self._open_arrays = 0  # Brackets may be skipped, so they can no longer be counted.
        while True:
            undecided = len(self._buffer)
            for line in _LINE_START.finditer(self._buffer, self._position):
                indent, character = line.groups()
                if not character:
                    undecided = line.start()
                elif len(indent) <= column and _can_start(character, is_indented=bool(indent)):
                    self._advance(line.end())
                    return
            self._advance(undecided)
            if not self._read_more():
                self._advance(len(self._buffer))
                return

    def _read_more(self) -> bool:
        size = len(self._buffer) - self._position
        if size > MAX_DOCUMENT_BYTES:
            raise BadRecordError(
                f"The record at line {self.line} is larger than {MAX_DOCUMENT_BYTES >> 20} MB, so "
                "the file was read only that far. Export it as JSON lines or in smaller files."
            )
        if block := self._stream.read(min(max(_BLOCK_BYTES, size), MAX_DOCUMENT_BYTES + 1 - size)):
            self._restart(self._buffer[self._position :] + block)
        return bool(block)

    def _restart(self, buffer: bytes) -> None:
        self._first_column = self._column()
        self._buffer, self._position, self._is_mended = buffer, 0, False

    def _column(self) -> int:
        newline = self._buffer.rfind(b"\n", 0, self._position)
        return self._position - newline - 1 if newline >= 0 else self._first_column + self._position

    def _advance(self, position: int) -> None:
        self.line += self._buffer.count(b"\n", self._position, position)
        self._position = position


def _is_unfinished_object(content: memoryview) -> bool:
    try:
        return bytes(content[:1]) == b"{" and not _decode_any(content)
    except (msgspec.DecodeError, RecursionError) as error:
        return "truncated" in str(error)


def _keys_of(content: bytes) -> dict[str, Raw]:
    try:
        return decode_keys(content)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise _DamageError("The record is not a JSON object in UTF-8. Fix or remove it.") from None


def _can_start(character: bytes, *, is_indented: bool) -> bool:
    """Whether a record can start with this character. At the margin, any text is one."""
    return character in b"{[" if is_indented else character not in b"}]"


def _is_message(keys: Mapping[str, Raw]) -> bool:
    """Whether the object is a message, rather than a run that has a `role` too."""
    if keys.keys() >= {"kind", "parts"}:  # pydantic-ai's, which has a `run_id` of its own
        return True
    is_langchains = keys.keys() == {"type", "data"} or "additional_kwargs" in keys or "lc" in keys
    is_run = not keys.keys().isdisjoint(("run_id", "task_id", "messages", "input"))
    return ("role" in keys or is_langchains) and not is_run


def _end_of(pattern: re.Pattern[bytes], content: bytes, start: int) -> int:
    found = pattern.match(content, start)
    return found.end() if found else start
