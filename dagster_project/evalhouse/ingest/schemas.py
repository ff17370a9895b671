"""The Arrow form of each raw table, and which of its columns hold users' text."""

from dataclasses import dataclass

import pyarrow as pa

from evalhouse.core.records import Feedback, Judgment, Label, Outcome, Task
from evalhouse.ingest.redaction.redactor import OWN_JSON

_ID = pa.string()
_WORD = pa.string()  # one of our own words, such as a status
_TEXT = pa.large_string()  # anything that a user or an agent wrote: always redacted
_NUMBER = pa.float64()
_TOKENS = pa.uint32()
_INSTANT = pa.timestamp("us", tz="UTC")
_DIGEST = pa.uuid()
_RECORD = {"file_id": pa.int64(), "record_number": pa.int64(), "digest": _DIGEST}


def is_text(field: pa.Field) -> bool:
    return bool(field.type in (_TEXT, OWN_JSON))


@dataclass(frozen=True, eq=False)
class RawTable:
    """A raw table, with its record type's fields. `key` is SQL for what a record's edits share."""

    name: str
    schema: pa.Schema
    key: str | None = None


def _records(name: str, key: str | None, /, **columns: pa.DataType) -> RawTable:
    return RawTable(name, pa.schema(_RECORD | columns), key)


SPANS = _records(
    "spans",
    "trace_id, case when is_whole then null else (span_id, part) end",
    is_whole=pa.bool_(),
    is_unnamed=pa.bool_(),
    position=pa.int32(),
    trace_id=_ID,
    span_id=_ID,
    parent_span_id=_ID,
    kind=_WORD,
    name=_TEXT,
    status=_WORD,
    error=_TEXT,
    started_ns=pa.uint64(),
    ended_ns=pa.uint64(),
    latency_ms=_NUMBER,
    model=_TEXT,
    response_id=_TEXT,
    input_tokens=_TOKENS,
    output_tokens=_TOKENS,
    cache_read_tokens=_TOKENS,
    cache_write_tokens=_TOKENS,
    reasoning_tokens=_TOKENS,
    cost_usd=_NUMBER,
    call_id=_TEXT,
    input=_TEXT,
    output=_TEXT,
    answer=_TEXT,
    doc_ids=_TEXT,
    guardrail_action=_WORD,
    defect=_TEXT,
    part=_ID,
    input_message_ids=pa.list_(_DIGEST),
    output_message_ids=pa.list_(_DIGEST),
    attributes=_TEXT,
    resource=_TEXT,
    task_id=_ID,
)
MESSAGES = RawTable(
    "messages",
    pa.schema(
        {
            "message_id": _DIGEST,
            "role": _WORD,
            "content": _TEXT,
            "tool_calls": OWN_JSON,
            "tool_call_id": _TEXT,
            "is_error": pa.bool_(),
        }
    ),
)
LABELS = _records(
    "labels",
    "run_id, criterion, reviewer",
    run_id=_ID,
    criterion=_TEXT,
    score=_NUMBER,
    reviewer=_TEXT,
    labeled_at=_INSTANT,
    span_id=_ID,
    severity=_TEXT,
    note=_TEXT,
    adjudicated=pa.bool_(),
    criterion_version=_TEXT,
    withdrawn=pa.bool_(),
)
JUDGMENTS = _records(
    "judgments",
    "run_id, criterion, judge_version, other_run_id, is_swapped",
    run_id=_ID,
    criterion=_TEXT,
    score=_NUMBER,
    judge_version=_TEXT,
    judged_at=_INSTANT,
    confidence=_NUMBER,
    reason=_TEXT,
    span_id=_ID,
    other_run_id=_ID,
    is_swapped=pa.bool_(),
)
FEEDBACK = _records(
    "feedback",
    "run_id, signal, span_id",
    run_id=_ID,
    signal=_TEXT,
    value=_NUMBER,
    text=_TEXT,
    created_at=_INSTANT,
    span_id=_ID,
)
OUTCOMES = _records(
    "outcomes", "run_id, name", run_id=_ID, name=_TEXT, value=_NUMBER, observed_at=_INSTANT
)
TASKS = _records(
    "tasks",
    None,
    task_id=_ID,
    input=_TEXT,
    ideal=_TEXT,
    expected_tools=OWN_JSON,
    contract=OWN_JSON,
    cluster_id=_ID,
    cohorts=_TEXT,
    sets=_TEXT,
    attributes=_TEXT,
)

TABLE_OF_RECORD: dict[type, RawTable] = {
    Label: LABELS,
    Judgment: JUDGMENTS,
    Feedback: FEEDBACK,
    Outcome: OUTCOMES,
    Task: TASKS,
}
RECORD_TABLES = (SPANS, *TABLE_OF_RECORD.values())
