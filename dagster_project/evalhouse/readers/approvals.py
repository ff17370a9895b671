"""The spans that stand for a pause and for a person's decision, whichever framework records them.

A reader sees one span at a time, so it only marks these. `int_paused_steps` joins them to calls.
"""

import re
from typing import Any

from evalhouse.core.consent import answer_in
from evalhouse.core.records import Span, SpanKind, SpanStatus
from evalhouse.core.values import as_text, parsed
from evalhouse.readers.messages import read_messages

RECORDS_APPROVALS = "records_approvals"
"""An attribute, true on some span of a run whose source would show an approval if one was given."""

RESUME = "(resume)"
"""The name of an approval that names no tool, and decides the calls that were waiting."""

_DECISION_KEYS = ("type", "action", "decision", "approved", "approve", "confirmed", "answer")
_PRINTED_RESUME = re.compile(r"Command\(resume=(.*)\)", re.DOTALL)
_STATUSES: dict[str | None, SpanStatus] = {"yes": "ok", "no": "blocked"}


def expect_approvals(span: Span) -> None:
    span.attributes = (span.attributes or {}) | {RECORDS_APPROVALS: True}


def mark(
    span: Span, suffix: str, kind: SpanKind, status: SpanStatus, at_ns: int | None, **fields: Any
) -> Span:
    """A step of no length under the span."""
    span_id = f"{span.span_id}-{suffix}"
    fields |= {"status": status, "started_ns": at_ns, "ended_ns": at_ns}
    return Span(span.trace_id, span_id, span.span_id, kind, **fields)


def pause(span: Span) -> Span:
    """The step at which a span stops to wait for a person or an outside result."""
    return mark(span, "pause", "other", "waiting", span.ended_ns, name="pause")


def resume(span: Span, status: SpanStatus, said: str | None = None) -> Span:
    """The decision with which a span goes on from a pause."""
    return mark(span, "resume", "approval", status, span.started_ns, name=RESUME, output=said)


def is_interrupt(error: str | None) -> bool:
    """Whether an exception, by its type or as printed, is LangGraph's way to pause."""
    name = (error or "").partition("(")[0].rpartition(".")[2]
    return name in ("GraphInterrupt", "NodeInterrupt")


def interrupted(span: Span) -> list[Span]:
    """Mark a span that LangGraph's `interrupt` ended, and give the steps that this adds."""
    span.status, span.error = "waiting" if span.kind == "tool" else "ok", None
    return [] if span.kind == "tool" else [pause(span)]


def resumed(span: Span, command: Any) -> list[Span]:
    """The decision in a graph's input, if that is LangGraph's `Command(resume=...)`."""
    match command:
        case {"resume": value, "goto": _} if value is not None:
            pass
        case str() if printed := _PRINTED_RESUME.fullmatch(command):
            value = parsed(printed[1].replace("'", '"').lower())
        case _:
            return []
    return [resume(span, _decision(value), as_text(value))]


def answered_for_tools(span: Span, update: Any) -> list[Span]:
    """The calls that LangChain's `HumanInTheLoopMiddleware` answered in place of their tools."""
    messages = read_messages(update)
    requests = {call.call_id: call for message in messages for call in message.tool_calls}
    return [
        mark(span, f"denied-{number}", "tool", "blocked", span.ended_ns, name=call.name,
             call_id=call.call_id, input=call.arguments, output=message.content)
        for number, message in enumerate(messages)
        if message.role == "tool" and (call := requests.get(message.tool_call_id))
    ]  # fmt: skip


def _decision(value: Any) -> SpanStatus:
    """What a resume value decides. Its shape is the application's own, so it may be `unclear`."""
    match value:
        case bool():
            return "ok" if value else "blocked"
        case "edit" | "true":
            return "ok"
        case "respond" | "response" | "ignore" | "cancel" | "false":
            return "blocked"
        case str():
            return _STATUSES.get(answer_in(value), "unclear")
        # The middleware runs only the calls that were granted.
        case {"decisions": list(decisions)} if "ok" in map(_decision, decisions):
            return "ok"
        case {"decisions": list(parts)} | list(parts):
            pass
        case dict():
            stated = [value[key] for key in _DECISION_KEYS if key in value]
            # Several interrupts are answered at once by their ids.
            parts = stated or [each for key, each in value.items() if len(key) == 32]
        case _:
            parts = []
    found = set(map(_decision, parts))
    return found.pop() if len(found) == 1 else "unclear"
