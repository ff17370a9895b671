"""Phoenix's annotations of spans and traces, from its REST API or as a dataframe."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from evalhouse.core.records import SPAN_PREFIX, Record
from evalhouse.core.values import Json, first, flatten
from evalhouse.readers.parts import read_each
from evalhouse.readers.scores import Source, is_users_reaction, score_record
from evalhouse.readers.spans.containers.dataframes import rows_of_columns, time_ns
from evalhouse.readers.spans.containers.envelope import plain_id

KIND = "annotator_kind"
_SOURCES: dict[str, Source] = {"HUMAN": "person", "LLM": "judge", "CODE": "code"}


class _Annotation(Struct):
    annotator_kind: str
    name: str
    span_id: str = ""
    trace_id: str = ""
    source: str | None = None
    user_id: str | None = None
    identifier: str | None = None
    created_at: str | int | None = None
    updated_at: str | int | None = None
    score: float | None = field(name="result.score", default=None)
    label: str | None = field(name="result.label", default=None)
    explanation: str | None = field(name="result.explanation", default=None)


def are_in(content: Json) -> bool:
    """Whether the object is an annotation, a page of them or a dataframe of them."""
    match content.get("data"):
        case [dict(row), *_]:
            return KIND in row
    return KIND in content


def read(content: Json) -> Iterator[Record]:
    if isinstance(content.get("data"), list):
        return read_each("annotation", content["data"], _score)
    if isinstance(content.get(KIND), dict):
        # pandas writes the index, which is the span's id, as the key of each cell.
        rows = rows_of_columns({"span_id": {key: key for key in content[KIND]}} | content, KIND)
        return read_each("annotation", rows, _score)
    return _score(content)


def _score(row: Any) -> Iterator[Record]:
    cells = flatten(msgspec.convert(row, dict[str, Any]))
    cells["name"] = first(cells, "annotation_name", "name")
    for name in ("span_id", "trace_id"):
        cells[name] = first(cells, name, f"context.{name}") or ""
    annotation = msgspec.convert(cells, _Annotation)
    if annotation.score is None and annotation.label is None:
        return  # a note
    span_id = plain_id(annotation.span_id)
    source = _SOURCES.get(annotation.annotator_kind, "unstated")
    if source == "person" and annotation.source != "APP" and is_users_reaction(annotation.name):
        source = "user"
    # Without logins, reviewers are told apart by the identifier that each annotation is given.
    person = annotation.user_id or annotation.identifier
    yield score_record(
        source,
        run_id=plain_id(annotation.trace_id) or (span_id and SPAN_PREFIX + span_id),
        name=annotation.name,
        value=annotation.label if annotation.score is None else annotation.score,
        author=(source == "person" and person) or "phoenix",
        scored_at=time_ns(annotation.updated_at or annotation.created_at),
        comment=annotation.explanation,
        span_id=span_id,
    )
