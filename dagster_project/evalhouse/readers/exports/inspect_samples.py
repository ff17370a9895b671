"""One Inspect sample as a whole run."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Run, Span
from evalhouse.core.values import Amount, epoch_ns
from evalhouse.readers.approvals import expect_approvals
from evalhouse.readers.exports.inspect_events import (
    Content,
    Event,
    ModelOutput,
    ModelUsage,
    event_spans,
    set_tokens,
)
from evalhouse.readers.exports.metadata import attributes_of
from evalhouse.readers.tables.cells import parse_score
from evalhouse.readers.transcript import ROOT_ID, transcript_spans

# Correct, partly correct, incorrect and no answer, valued as Inspect's own metrics value them.
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_ANSWER_TOOL = "submit"


class Eval(Struct):
    task: str = ""
    task_id: str = ""
    task_version: int | str | None = None
    created: str | None = None
    model: str | None = None
    metadata: dict[str, Any] | None = None
    tags: list[str] | None = None


class _Score(Struct):
    value: Any = None


class _Error(Struct):
    message: str = ""


class _EventsData(Struct):
    messages: list[Any] = []


class Sample(Struct):
    id: int | str
    epoch: int = 1
    uuid: str | None = None
    input: Any = None
    target: Any = None
    # Events repeat the messages, so these are decoded only for a sample without events.
    messages: Raw = Raw(b"[]")
    output: ModelOutput | None = None
    scores: dict[str, _Score] | None = None
    metadata: dict[str, Any] | None = None
    events: list[Event] = []
    model_usage: dict[str, ModelUsage] = {}
    started_at: str | None = None
    completed_at: str | None = None
    total_time: Amount | None = None
    error: _Error | None = None
    error_retries: list[Raw] | None = None
    limit: dict[str, Any] | None = None
    attachments: dict[str, str] = {}
    events_data: _EventsData | None = None
    message_pool: list[Any] = []


def sample_run(spec: Eval, sample: Sample) -> Run:
    pool = sample.events_data.messages if sample.events_data else sample.message_pool
    content = Content(sample.attachments, pool)
    steps = event_spans(sample.events, content)
    if any(span.kind == "model" for span in steps):
        # The sample's own totals include what a model that scored it used, so the root has none.
        root = Span("", ROOT_ID, kind="agent", input=_question(sample, content))
        for call in (step for step in steps if step.kind == "tool"):
            expect_approvals(call)
    else:
        messages = content.messages(msgspec.json.decode(sample.messages))
        root, *steps = transcript_spans(messages)
        root.model = (sample.output and sample.output.model) or spec.model
        set_tokens(root, list(sample.model_usage.values()))
    root.name = spec.task or None
    if sample.output and (answer := _answer(sample.output, content)):
        root.answer = answer
    if sample.error:
        root.status, root.error = "error", sample.error.message
    _set_times(root, spec, sample)
    root.attributes = attributes_of(
        {
            **(spec.metadata or {}),
            **(sample.metadata or {}),
            **dict(_scores(sample)),
            "inspect": {
                "task": spec.task,
                "task_version": spec.task_version,
                "limit": sample.limit,
            },
        },
        task_id=str(sample.id),
        trial=sample.epoch,
        target=sample.target,
        tags=spec.tags,
        retry_count=len(sample.error_retries or ()) or None,
    )
    run_id = sample.uuid or (spec.task_id and f"{spec.task_id}-{sample.id}-{sample.epoch}")
    return Run(run_id or None, [root, *steps])


def _question(sample: Sample, content: Content) -> str | None:
    asked = content.messages({"input": sample.input})
    return next((message.content for message in asked if message.role == "user"), None)


def _answer(output: ModelOutput, content: Content) -> str | None:
    replies = content.messages([choice.message for choice in output.choices[:1]])
    if replies and any(call.name != _ANSWER_TOOL for call in replies[-1].tool_calls):
        return None
    return content.resolved(output.completion) or (replies[-1].content if replies else None)


def _set_times(root: Span, spec: Eval, sample: Sample) -> None:
    """Set the run's start and end from the sample, or in older logs from its events."""
    times = [event.timestamp for event in sample.events if event.timestamp]
    root.started_ns = epoch_ns(sample.started_at or (times[0] if times else spec.created))
    root.ended_ns = epoch_ns(sample.completed_at or (times[-1] if times else None))
    if root.ended_ns is None and sample.total_time is not None:
        root.latency_ms = sample.total_time * 1000


def _scores(sample: Sample) -> Iterator[tuple[str, Any]]:
    """Read the sample's scores. One that is no number stays an attribute, and is not 0."""
    for scorer, score in (sample.scores or {}).items():
        values = {scorer: score.value}
        if isinstance(score.value, dict):
            values = {f"{scorer}.{key}": value for key, value in score.value.items()}
        for name, value in values.items():
            try:
                yield f"outcomes.{name}", parse_score(_GRADES.get(str(value), value))
            except BadRecordError:
                yield f"scores.{name}", value
