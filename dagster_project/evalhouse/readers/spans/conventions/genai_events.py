"""The GenAI conventions that put each message in an event of its own, on a span or in a log."""

from collections import Counter
from collections.abc import Iterable
from typing import Any
from zlib import crc32

import msgspec

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Attributes, Message, Record, Rejection, Span
from evalhouse.core.values import as_text, first, identifier, parsed, parsed_object
from evalhouse.readers.messages import read_messages
from evalhouse.readers.scores import score_record
from evalhouse.readers.spans.conventions import genai
from evalhouse.readers.spans.conventions.content import HIDDEN, read_exchange, read_payloads
from evalhouse.readers.spans.conventions.convention import Event

_CHOICE = "gen_ai.choice"
_ROLES = {
    "gen_ai.system.message": "system",
    "gen_ai.user.message": "user",
    "gen_ai.assistant.message": "assistant",
    "gen_ai.tool.message": "tool",
    _CHOICE: "assistant",
}
EVALUATION = "gen_ai.evaluation.result"
DETAILS = (
    "gen_ai.client.inference.operation.details",
    "gen_ai.content.prompt",
    "gen_ai.content.completion",
)
"""Events whose attributes are those that a span could have held itself."""


def read_message_events(span: Span, events: Iterable[Event]) -> None:
    """Gives the span what its message events say, and passes over other events."""
    sent: list[Message] = []
    received: list[Message] = []
    for name, fields in events:
        if name not in _ROLES:
            continue
        body = parsed_object(fields.get("gen_ai.event.content")) or fields
        if span.kind == "tool":
            read_payloads(("content", "message"), span, dict(body))
        elif name != _CHOICE:
            sent += _messages(name, body)
        elif body.get("index") in (None, 0, "0"):  # Other choices were not acted on.
            received += _messages(name, body)
    read_exchange(span, sent, received)


def _messages(name: str, body: Attributes) -> tuple[Message, ...]:
    inner = body.get("message")
    if inner is not None:
        body = parsed_object(inner) or {"content": inner}
    content = body.get("content")
    if isinstance(content, dict) and "parts" in content:
        return read_messages({"role": _ROLES[name], **content})
    if content in HIDDEN:
        content = None
    elif isinstance(content, str) and content.startswith("[{") and _ROLES[name] != "tool":
        content = parsed(content)
    messages = read_messages(
        {
            "role": _ROLES[name],
            "content": content,
            "tool_calls": parsed(body.get("tool_calls")),
            "tool_call_id": first(body, "id", "tool_call_id"),
        }
    )
    return tuple(each for each in messages if each.content or each.tool_calls or each.tool_call_id)


def read_evaluation(
    trace_id: str, span_id: str, time_ns: int | None, fields: Attributes
) -> tuple[Record, ...]:
    """The judgment in an evaluation event. An evaluator that failed gave none."""
    name = identifier(fields.get("gen_ai.evaluation.name"))
    score = first(fields, "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label")
    if name is None or score is None:
        return ()
    try:
        judgment = score_record(
            "judge",
            run_id=trace_id,
            name=name,
            value=score,
            author="otel",
            scored_at=time_ns,
            comment=as_text(fields.get("gen_ai.evaluation.explanation")),
            span_id=span_id,
        )
    except BadRecordError as error:
        return (Rejection(str(error)),)
    return (judgment,)


class LogFragments:
    """Turns the log records of one batch into fragments of the model spans that they describe."""

    def __init__(self) -> None:
        # A coarse clock stamps a whole prompt with one time, and only the batch keeps its order.
        self._ties: Counter[tuple[str, str, int | None]] = Counter()

    def read(
        self,
        trace_id: str,
        span_id: str,
        time_ns: int | None,
        name: Any,
        body: Any,
        attributes: Attributes,
    ) -> tuple[Record, ...]:
        """The fragment that holds the record's messages, or its judgment. Others give nothing."""
        name = name or attributes.get("event.name")
        if name == EVALUATION:
            return read_evaluation(trace_id, span_id, time_ns, attributes | parsed_object(body))
        if not (trace_id and span_id and isinstance(name, str)):
            return ()
        span = Span(trace_id, span_id, kind="model")
        fields = {**attributes, **parsed_object(body)}
        if name in DETAILS:
            genai.read_conversation(span, fields)
        else:
            read_message_events(span, [(name, fields)])
        messages = span.input_messages + span.output_messages
        if not messages:
            return ()
        moment = trace_id, span_id, time_ns
        self._ties[moment] += 1
        checksum = crc32(msgspec.json.encode(messages))
        span.part = f"{time_ns or 0:020d}-{self._ties[moment]:06d}-{checksum:08x}"
        span.kind = "other"  # The span itself says what it is.
        return (span,)
