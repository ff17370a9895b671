"""Langfuse's traces, observations and scores, from its API, its UI and its blob storage export.

The API writes camelCase and blob files snake_case, with objects as JSON text. Each record is first
brought to one spelling.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache, partial
from statistics import fmean
from typing import Any, BinaryIO

import msgspec
from msgspec import Raw, Struct

from evalhouse.core.conversations import CONVERSATION_PREFIX
from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Record
from evalhouse.core.values import as_object, parsed, structured
from evalhouse.readers.exports.langfuse_spans import (
    Observation,
    Trace,
    observation_span,
    trace_span,
)
from evalhouse.readers.format import Tally
from evalhouse.readers.misplaced import header_names
from evalhouse.readers.parts import first_object, read_each
from evalhouse.readers.scores import Source, score_record
from evalhouse.readers.tables.delimited import MAX_CELL_CHARACTERS

_SOURCES: dict[str | None, Source] = {"ANNOTATION": "person", "EVAL": "judge"}
_OBJECT_FIELDS = ("metadata", "usage", "usage_details", "cost_details", "model_parameters", "tags")
# Langfuse has none of these, and the tables of labels and outcomes may have any of its names.
_TABLE_COLUMNS = ("run_id", "criterion", "signal")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
# ClickHouse, which writes the blob files, spells a null this way.
_CSV_NULL = r"\N"
_MANIFEST_KEYS = frozenset({"projectId", "tables", "files"})
# Only Langfuse may use this prefix. Its prompt experiments are a user's runs; the rest is its own.
_OWN_ENVIRONMENT = re.compile(r"langfuse-(?!prompt-experiment)")
# An export from the UI has a column for each score's name, with a list of values. These are not.
_LIST_COLUMNS = frozenset({
    "input", "output", "metadata", "tags", "trace_tags", "comments", "observations", "scores",
    "tool_calls", "tool_call_names", "tool_definitions", "metadata_names", "metadata_values",
    "experiment_item_expected_output", "expected_output",
})  # fmt: skip


class _Subject(Struct, rename="camel"):
    kind: str
    id: str
    trace_id: str | None = None


class _Score(Struct):
    name: str
    trace_id: str | None = None
    observation_id: str | None = None
    session_id: str | None = None
    subject: _Subject | None = None
    value: Any = None
    string_value: str | None = None
    long_string_value: str | None = None
    data_type: str | None = None
    config_id: str | None = None
    source: str | None = None
    comment: str | None = None
    author_user_id: str | None = None
    author_user_name: str | None = None
    evaluator_id: str | None = None
    timestamp: str | None = None
    updated_at: str | None = None


_FIELDS = frozenset(Observation.__struct_fields__)


@lru_cache(maxsize=1024)
def _snake_case(key: str) -> str:
    return _WORD_START.sub("_", key).lower()


def _record_type(keys: Collection[str]) -> type[Observation | Trace | _Score] | None:
    """Which of Langfuse's records has these keys or columns."""
    names = set(map(_snake_case, keys))
    if not names.isdisjoint(_TABLE_COLUMNS):
        return None
    if "parent_observation_id" in names or names >= {"trace_id", "type", "start_time", "level"}:
        return Observation
    if names >= {"name", "value"} and not names.isdisjoint(("data_type", "subject")):
        return _Score
    # The SDK leaves the type out of a score when the caller does.
    if names >= {"id", "name", "value"} and ("traceId" in keys or "sessionId" in keys):
        return _Score
    if names >= {"id", "timestamp"} and (
        not names.isdisjoint(("bookmarked", "html_path", "observations"))
        or names >= {"release", "session_id", "tags"}
    ):
        return Trace
    return None


def recognises(fields: Mapping[str, Raw]) -> bool:
    if _record_type(fields) is not None or _MANIFEST_KEYS.issubset(fields):
        return True
    if event := first_object(fields.get("batch")):
        return "type" in event and "body" in event
    rows = first_object(fields.get("data") if "data" in fields else fields.get("observations"))
    if rows == {}:
        return "meta" in fields or "trace" in fields
    return rows is not None and _record_type(rows) is not None


def holds_scores(fields: Mapping[str, Raw]) -> bool:
    """Whether the row is a score. Unlike an outcome, that has a source and a data type."""
    if event := first_object(fields.get("batch")):
        return bytes(event.get("type", b"")) == b'"score-create"'
    row = first_object(fields.get("data")) or fields
    names = set(map(_snake_case, row))
    return _record_type(row) is _Score and names >= {"id", "source", "data_type"}


def read(document: bytes) -> Iterator[Record]:
    fields = msgspec.json.decode(document, type=dict[str, Any])
    if _record_type(fields) is not None:
        yield from _read_row(fields)
    elif isinstance(events := fields.get("batch"), list):
        yield from read_each("event", events, _read_event)
    elif isinstance(page := fields.get("data"), list):
        yield from read_each("record", page, _read_row)
    elif isinstance(observations := fields.get("observations"), list):
        if trace := as_object(fields.get("trace")):
            # A trace downloaded from the UI may list its observations in both places.
            listed = observations or trace.get("observations")
            yield from read_each("trace", [{**trace, "observations": None}], _read_row)
            observations = listed if isinstance(listed, list) else []
        yield from read_each("observation", observations, _read_row)
        yield from read_each("score", _embedded(fields, "scores"), _read_row)
    elif not _MANIFEST_KEYS.issubset(fields):  # That only lists the files of a blob export.
        yield from _read_row(fields)


def _read_row(row: Any) -> Iterator[Record]:
    """One trace, observation or score, with whatever it embeds."""
    kind = _record_type(row) if isinstance(row, dict) else None
    if kind is None:
        raise BadRecordError(
            "it is not a Langfuse trace, observation or score. Export it with all of its fields."
        )
    fields = {
        _snake_case(key): value for key, value in row.items() if value is not None and value != ""
    }
    for name in _OBJECT_FIELDS:
        if name in fields:
            fields[name] = structured(fields[name])
    record = msgspec.convert(fields, kind, strict=False)
    if isinstance(record, _Score):
        yield _score(record)
    elif _OWN_ENVIRONMENT.match(record.environment or ""):
        return
    elif isinstance(record, Observation):
        yield observation_span(record)
        yield from _score_columns(row, record.trace_id, record.id)
    else:
        yield trace_span(record)
        yield from _score_columns(row, record.id, None)
        yield from read_each("observation", _embedded(fields, "observations"), _read_row)
        yield from read_each("score", _embedded(fields, "scores"), _read_row)


def _score_columns(row: dict[str, Any], run_id: str, span_id: str | None) -> Iterator[Record]:
    """The scores in a row that the UI exported. It does not say who gave them."""
    for name, cell in row.items():
        is_list = type(cell) is list or (type(cell) is str and cell.startswith("["))
        if not is_list or _snake_case(name) in _LIST_COLUMNS or _snake_case(name) in _FIELDS:
            continue
        match values := structured(cell):
            case [int() | float(), *_] if all(type(each) in (int, float) for each in values):
                value: float | str = fmean(values)
            case [str(), *_]:
                value = ", ".join(dict.fromkeys(map(str, values)))
            case _:
                continue
        yield score_record(
            "unstated",
            run_id=run_id,
            name=name,
            value=value,
            author="langfuse",
            scored_at=None,
            comment=None,
            span_id=span_id,
        )


def _embedded(fields: dict[str, Any], key: str) -> list[Any]:
    """The rows that a trace holds under `key`, without those that it only names by id."""
    rows = fields.get(key)
    return [row for row in rows if not isinstance(row, str)] if isinstance(rows, list) else []


def _read_event(event: Any) -> Iterator[Record]:
    match event:
        case {"type": "score-create", "body": dict(body)}:
            yield from _read_row({"dataType": None, "timestamp": event.get("timestamp"), **body})
        case _:
            raise BadRecordError(
                "only score-create events are read from a batch. "
                "Export traces and observations through Langfuse's API or blob storage."
            )


def _score(score: _Score) -> Record:
    run_id, span_id = score.trace_id, score.observation_id
    if (subject := score.subject) and subject.kind.lower() == "trace":
        run_id = subject.id
    elif subject and subject.kind.lower() == "observation":
        run_id, span_id = subject.trace_id, subject.id
    session = subject.id if subject and subject.kind.lower() == "session" else score.session_id
    if session and not run_id:
        run_id = CONVERSATION_PREFIX + session
    # A category's number is a placeholder, unless a score config assigns it.
    has_number = score.data_type in (None, "NUMERIC", "BOOLEAN") or (
        score.data_type == "CATEGORICAL" and score.config_id is not None
    )
    words = score.string_value or score.long_string_value
    value = score.value if words is None or (has_number and score.value is not None) else words
    source = _SOURCES.get(score.source, "unstated")
    person = score.author_user_id or score.author_user_name
    author = person if source == "person" else score.evaluator_id
    return score_record(
        source,
        run_id=run_id,
        name=score.name,
        value=value,
        author=author or "langfuse",
        scored_at=score.updated_at or score.timestamp,
        comment=score.comment,
        span_id=span_id,
    )


def recognises_csv(head: bytes) -> bool:
    return _record_type(header_names(head)) is not None


def read_csv(file: BinaryIO, tally: Tally) -> Iterator[Record]:
    """An export as CSV: the same records, one to a row."""
    # A cell holds a whole prompt, which passes the default limit of 128 kB.
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace", newline="")
    try:
        yield from read_each("row", csv.DictReader(text), partial(_read_cells, tally))
    except csv.Error as error:
        raise BadRecordError(f"the CSV cannot be read on: {error}. Export it again.") from None
    finally:
        if not file.closed:
            text.detach()


def _read_cells(tally: Tally, row: dict[Any, Any]) -> Iterator[Record]:
    if None in row or None in row.values():
        raise BadRecordError("it does not have one cell for each column. Export the file again.")
    tally(sum(map(len, row.values())))
    return _read_row({name: _cell(cell) for name, cell in row.items()})


def _cell(text: str) -> Any:
    """A cell's text. The UI writes times, and in some versions all text, as JSON strings."""
    return None if text == _CSV_NULL else parsed(text) if text.startswith('"') else text
