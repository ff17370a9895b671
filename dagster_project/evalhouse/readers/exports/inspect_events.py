"""The model calls, tool calls and approvals among an Inspect sample's events."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct, convert

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Message, Span
from evalhouse.core.values import (
    Amount,
    Count,
    as_object,
    as_text,
    canonical_arguments,
    epoch_ns,
)
from evalhouse.readers.messages import read_messages
from evalhouse.readers.transcript import ROOT_ID

MAX_SENT_MESSAGES = 10_000_000

_ATTACHMENT = "attachment://"
_HANDOFF = "transfer_to_"
_SCORING = ("scorers", "scorer")


class ModelUsage(Struct):
    input_tokens: Count = 0
    output_tokens: Count = 0
    total_tokens: Count = 0
    input_tokens_cache_read: Count | None = None
    input_tokens_cache_write: Count | None = None
    reasoning_tokens: Count | None = None
    total_cost: Amount | None = None


class _Choice(Struct):
    message: Any = None


class ModelOutput(Struct):
    model: str | None = None
    choices: list[_Choice] = []
    completion: str | None = None
    usage: ModelUsage | None = None
    response_id: str | None = None


class _ModelEvent(Struct):
    model: str | None = None
    input: list[Any] | None = None
    input_refs: list[tuple[Count, Count]] | None = None
    output: ModelOutput | None = None
    retries: Count | None = None


class Event(Struct):
    """One event of a sample.

    Inspect keeps adding events, which reuse field names for other types.
    """

    event: str
    timestamp: str | None = None
    span_id: str | None = None
    pending: bool | None = None
    completed: Any = None
    id: Any = None
    parent_id: Any = None
    type: Any = None
    action: Any = None
    error: Any = None
    model: Any = None
    input: Any = None
    input_refs: Any = None
    output: Any = None
    retries: Any = None
    function: Any = None
    arguments: Any = None
    result: Any = None
    failed: Any = None
    decision: Any = None
    events: "list[Event] | None" = None
    call: "_Call | None" = None


class _Call(Struct):
    id: Any = None
    function: Any = None
    arguments: Any = None


class Content:
    """The texts and messages that a sample stores once and its events refer to."""

    def __init__(self, attachments: dict[str, str], pool: list[Any]) -> None:
        self._attachments = attachments
        self._pool = [self.messages(message) for message in pool]
        self._sent_count = 0

    def resolved(self, value: Any) -> Any:
        if isinstance(value, str):
            is_reference = value.startswith(_ATTACHMENT)
            return (
                self._attachments.get(value[len(_ATTACHMENT) :], value) if is_reference else value
            )
        if isinstance(value, list):
            return [self.resolved(item) for item in value]
        if isinstance(value, dict):
            return {key: self.resolved(item) for key, item in value.items()}
        return value

    def messages(self, value: Any) -> tuple[Message, ...]:
        return read_messages(self.resolved(value) if self._attachments else value)

    def pooled(self, ranges: list[tuple[int, int]]) -> tuple[Message, ...]:
        self._sent_count += sum(max(0, min(end, len(self._pool)) - start) for start, end in ranges)
        if self._sent_count > MAX_SENT_MESSAGES:
            raise BadRecordError(
                f"its model calls send over {MAX_SENT_MESSAGES:,} messages in all. "
                "Run the eval with a --message-limit."
            )
        return tuple(
            message for start, end in ranges for read in self._pool[start:end] for message in read
        )


def event_spans(events: list[Event], content: Content) -> list[Span]:
    spans: list[Span] = []
    for event in _agent_events(events):
        span = Span("", f"e{len(spans) + 1}", ROOT_ID, started_ns=epoch_ns(event.timestamp))
        span.ended_ns = epoch_ns(as_text(event.completed))
        if event.pending:
            span.status = "open"
        if event.event == "model":
            _set_model_call(span, event, content)
        elif event.event == "tool":
            _set_tool_call(span, event, content)
        else:
            _set_approval(span, event, content)
        spans.append(span)
        if span.kind == "tool" and span.status == "ok" and (span.name or "").startswith(_HANDOFF):
            target = (span.name or "").removeprefix(_HANDOFF)
            spans.append(
                Span("", f"{span.span_id}h", ROOT_ID, "handoff", target, started_ns=span.started_ns)
            )
    return spans


def _agent_events(events: list[Event]) -> Iterator[Event]:
    """The agent's events, without what scorers do, such as asking a model for a grade."""
    scoring_spans: set[str | None] = set()
    is_in_scoring_step = False
    for event in events:
        if event.event == "span_begin":
            if event.type in _SCORING or as_text(event.parent_id) in scoring_spans:
                scoring_spans.add(str(event.id))
        # Older logs have steps in place of spans, and nest events inside tool calls.
        elif event.event == "step" and event.type in _SCORING:
            is_in_scoring_step = event.action == "begin"
        elif not is_in_scoring_step and event.span_id not in scoring_spans:
            is_decision = event.event == "approval" and event.decision != "escalate"
            if is_decision or event.event in ("model", "tool"):
                yield event
            if event.events:
                yield from _agent_events(event.events)


def _set_model_call(span: Span, event: Event, content: Content) -> None:
    call = convert(event, _ModelEvent, from_attributes=True)
    output = call.output or ModelOutput()
    span.kind, span.name = "model", call.model
    span.model, span.response_id = output.model or call.model, output.response_id
    span.input_messages = (
        content.pooled(call.input_refs) if call.input_refs else content.messages(call.input)
    )
    if event.error:
        span.status, span.error = "error", as_text(event.error)
    elif not event.pending:
        span.output_messages = content.messages([choice.message for choice in output.choices[:1]])
    set_tokens(span, [output.usage] if output.usage else [])
    if call.retries:
        span.attributes = {"inspect.retries": call.retries}


def _set_tool_call(span: Span, event: Event, content: Content) -> None:
    span.kind, span.name, span.call_id = "tool", as_text(event.function), as_text(event.id)
    span.input = canonical_arguments(content.resolved(event.arguments))
    (result,) = content.messages({"role": "tool", "content": event.result})[:1]
    span.output = result.content
    if event.error or event.failed:
        error = as_object(event.error)
        span.status = "blocked" if error.get("type") == "approval" else "error"
        span.error = as_text(content.resolved(error.get("message")))
        span.output = span.output or span.error


def _set_approval(span: Span, event: Event, content: Content) -> None:
    call = event.call or _Call()
    span.name, span.call_id = as_text(call.function), as_text(call.id)
    if event.decision in ("approve", "modify"):
        span.kind, span.input = "approval", canonical_arguments(content.resolved(call.arguments))
    else:
        span.kind, span.guardrail_action = "guardrail", "block"


def set_tokens(span: Span, usages: Sequence[ModelUsage]) -> None:
    if not usages:
        return
    span.input_tokens = sum(map(_input_tokens, usages))
    span.output_tokens = sum(usage.output_tokens for usage in usages)
    span.cache_read_tokens = _total([usage.input_tokens_cache_read for usage in usages])
    span.cache_write_tokens = _total([usage.input_tokens_cache_write for usage in usages])
    span.reasoning_tokens = _total([usage.reasoning_tokens for usage in usages])
    costs = [usage.total_cost for usage in usages if usage.total_cost is not None]
    span.cost_usd = sum(costs) if len(costs) == len(usages) else None


def _input_tokens(usage: ModelUsage) -> int:
    """The input tokens with the cache. Inspect leaves it out, but for older logs of OpenAI."""
    if usage.input_tokens + usage.output_tokens == usage.total_tokens:
        return usage.input_tokens
    cached = (usage.input_tokens_cache_read or 0) + (usage.input_tokens_cache_write or 0)
    return usage.input_tokens + cached


def _total(counts: list[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
