"""Turns a trial's turns and their spans into redacted runs that a build is sure to load."""

import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import msgspec

from evalhouse.agents.conversation import Turn
from evalhouse.agents.kinds.protocol import RESULT_KEYS
from evalhouse.agents.plan import Trial
from evalhouse.agents.results import unusable
from evalhouse.agents.telemetry.matching import Received
from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Record, Rejection, Run, Span
from evalhouse.core.values import Json
from evalhouse.ingest.redacted import redacted_spans, task_version
from evalhouse.ingest.redaction.redactor import Redactor
from evalhouse.readers.runs import received as received_format
from evalhouse.readers.runs.fields import MEASURES
from evalhouse.readers.tables.tasks import goal_of, turns_of
from evalhouse.readers.traces import TraceReader

_ID_KEYS = {
    *(
        "run_id",
        "task_id",
        "task_version",
        "cluster_id",
        "agent_version",
        "id",
        "call_id",
        "tool_call_id",
    ),
    *("span_id", "event_id", "parent_span_id", "parent_id", "parent"),
}
_STEP_LISTS = {"events", "messages", "tool_calls", "function", "choices", "message"}
# `privacy.drop` names fields of the user's data, which may be spelled like the format's own.
_OWN_KEYS = {
    *RESULT_KEYS,
    "input",
    "type",
    "name",
    "role",
    "content",
    "text",
    "arguments",
    "result",
}


@dataclass(frozen=True)
class Attempt:
    """One trial, as it is written to the inbox.

    Attributes:
        runs: One for each turn, redacted.
        records: What a build reads from them.
        error: Why the agent failed, if it did.
        lacks_steps: Some of its steps are in neither the agent's replies nor its spans.
    """

    trial: Trial
    runs: list[Json]
    records: list[Record]
    error: str | None
    lacks_steps: bool

    @property
    def lines(self) -> list[bytes]:
        return [msgspec.json.encode(run) for run in self.runs]


def make_attempt(
    trial: Trial, turns: Sequence[Turn], received: Sequence[Received], redactor: Redactor
) -> Attempt:
    """Join what the agent said of each turn to the spans that arrived of it."""
    is_traced = any(_shows_steps(each.spans) for each in received)
    runs: list[Json] = []
    records: list[Record] = []
    error, lacks_steps = None, False
    for turn, arrived in zip(turns, received, strict=True):
        spans = _spans_to_keep(turn, arrived, is_traced)
        try:
            run, read = _checked(trial, turn, spans, redactor)
        except Exception as refusal:  # As in a build, no one record may stop the others.
            run, read = _checked(trial, replace(turn, result=unusable(refusal)), None, redactor)
        runs.append(run)
        records += read
        root = read[0].spans[0] if isinstance(read[0], Run) else read[0]
        error = error or root.error
        is_seen = turn.result.states_steps or _shows_steps(arrived.spans)
        lacks_steps |= not (error or (is_seen and (spans is None or spans.is_whole)))
    return Attempt(trial, runs, records, error, lacks_steps)


def _shows_steps(spans: Sequence[Span]) -> bool:
    return any(span.kind in ("model", "tool") for span in spans)


def _spans_to_keep(turn: Turn, arrived: Received, is_traced: bool) -> Received | None:
    """The turn's spans, or None if its reply is the better account of it."""
    result = turn.result
    if not result.states_steps:
        # The spans of other turns must not make a turn without any look as if it called no tool.
        if is_traced and not arrived.spans:
            return Received(is_whole=False)
        return arrived if arrived.spans or not arrived.is_whole else None
    ran = Counter(span.name for span in arrived.spans if span.kind == "tool")
    asked = set(received_format.tool_names(arrived.spans))
    if ran <= result.tools and asked <= result.tools.keys():
        is_richer = "events" in result.run or not (arrived.is_whole and _shows_steps(arrived.spans))
        return None if is_richer else arrived
    return arrived


def _checked(
    trial: Trial, turn: Turn, spans: Received | None, redactor: Redactor
) -> tuple[Json, list[Run | Span]]:
    task = trial.task
    identity = {
        "run_id": trial.run_id if turn.number == 1 else f"{trial.run_id}/{turn.number}",
        "task_id": task.task_id,
        "task_version": task_version(task, redactor),
        "agent_version": trial.version,
        "trial": trial.number,
        "origin": "suite",
    }
    if turns_of(task) or goal_of(task):
        identity["conversation_id"] = turn.marks.conversation_id
    observed = {
        "started_at": datetime.fromtimestamp(turn.marks.started_ns / 1e9, UTC).isoformat(),
        "latency_ms": round(turn.latency_ms, 3),
        "input": turn.question or None,
    }
    run: Json = _redacted(identity | observed | turn.result.run | identity, redactor)
    if spans is not None:
        clean = redacted_spans(spans.spans, redactor)
        run[received_format.KEY] = received_format.as_json(clean, spans.is_whole)
    read: list[Run | Span] = []
    for record in TraceReader().read(io.BytesIO(msgspec.json.encode(run))):
        match record:
            case Run(run_id) | Span(run_id) if run_id == identity["run_id"]:
                read.append(record)
            case Rejection(reason):
                raise BadRecordError(reason)
            case _:
                raise BadRecordError("it is in another format than the run format.")
    return run, read


def _redacted(part: Any, redactor: Redactor) -> Any:
    """Redact a run or its steps, leaving ids and measures as they are."""
    if isinstance(part, list):
        return [_redacted(item, redactor) for item in part]
    if not isinstance(part, dict):
        return redactor.value(part)
    redacted = {}
    for key, value in part.items():
        is_id = key in _ID_KEYS and isinstance(value, str | int)
        if is_id or (key in MEASURES and isinstance(value, int | float)):
            redacted[key] = value
        elif key in _STEP_LISTS:
            redacted[key] = _redacted(value, redactor)
        elif key in _OWN_KEYS:
            redacted[key] = redactor.value(value)
        else:
            redacted |= redactor.value({key: value})
    return redacted
