"""The rows of a JSON file, with the line of each."""

import io
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Rejection
from evalhouse.readers import documents
from evalhouse.readers.tables import adk

Document = tuple[int, Any]
"""A decoded value and the line on which it starts."""

LIST_KEYS = ("labels", "judgments", "feedback", "outcomes", "tasks", "data", "rows", "records")
"""Keys under which a document may hold its rows."""

_ID_KEYS = ("id", "task_id", "run_id", "trace_id")
_OBJECTS = re.compile(rb"\[\s*[{\]]")
# The first line may be the damaged one.
_OPENING = re.compile(rb'\s*+(?:\{|\[\s*+(?:[\[\]{"\d]|$)|[^\n]*+(?<![\[{])\s*+\{")')

_decode = msgspec.json.Decoder(float_hook=msgspec.Raw).decode


def decode_json(text: bytes | str) -> Any:
    """Decode JSON, keeping the spelling of decimals as `Raw`."""
    try:
        return _decode(text)
    except UnicodeDecodeError:
        raise BadRecordError("The row is not UTF-8 text. Save the file as UTF-8.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadRecordError(f"This is not whole JSON ({error}). Complete or correct it.") from None


def is_json(content: bytes) -> bool:
    return _OPENING.match(content) is not None


def json_documents(content: bytes) -> Iterator[Document | Rejection]:
    for item in documents.Scanner(io.BytesIO(content), shortcut=_row):
        if not isinstance(item, Rejection) and item.value:
            yield item.line, item.value
        elif isinstance(item, Rejection) or (rows := _wrapped_rows(item)) is None:
            yield _decoded(item)
        else:
            yield from map(_decoded, rows)


def _row(line: bytes) -> dict[str, Any] | None:
    """The line's object if it has an id, which makes it a row rather than a wrapper of rows."""
    try:
        value = decode_json(line)
    except BadRecordError:
        return None
    return value if type(value) is dict and not value.keys().isdisjoint(_ID_KEYS) else None


def _decoded(item: documents.Document | Rejection) -> Document | Rejection:
    if isinstance(item, Rejection):
        return item
    try:
        return item.line, decode_json(item.content)
    except BadRecordError as error:
        return Rejection(str(error), item.line)


def _wrapped_rows(document: documents.Document) -> documents.Scanner | None:
    """The rows in an object such as `{"tasks": [...]}`."""
    if document.keys.keys().isdisjoint(_ID_KEYS) and not adk.is_early_case(document.keys):
        for key in LIST_KEYS:
            if _OBJECTS.match(rows := bytes(document.keys.get(key, b""))):
                lines_before = document.content.count(b"\n", 0, document.content.index(rows))
                return documents.Scanner(io.BytesIO(rows), line=document.line + lines_before)
    return None
