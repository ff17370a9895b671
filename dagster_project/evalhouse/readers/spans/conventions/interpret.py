"""Turns a span's attributes and events into its fields, by every convention at once."""

from collections.abc import Sequence

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Attributes, Record, Span
from evalhouse.core.values import as_count, flatten, identifier
from evalhouse.readers.messages import first_choice
from evalhouse.readers.payloads import tool_step
from evalhouse.readers.progress import read_progress
from evalhouse.readers.spans.conventions.convention import Event
from evalhouse.readers.spans.conventions.genai_events import (
    DETAILS,
    EVALUATION,
    read_evaluation,
    read_message_events,
)
from evalhouse.readers.spans.conventions.logfire import is_pending
from evalhouse.readers.spans.conventions.pauses import read_pauses
from evalhouse.readers.spans.conventions.plan import Plan, plan_for
from evalhouse.readers.tool_results import fail_by_result
from evalhouse.readers.usage import include_parts

_NO_PARENT = ("0" * 16, "")


def interpret(
    span: Span, attributes: Attributes, events: Sequence[Event] = (), dropped: int | None = None
) -> tuple[Record, ...]:
    """Completes a span that has its ids, name, times and status. One that is no step is dropped.

    The judgments among its events follow it.

    Args:
        attributes: Consumed: what no field takes becomes the span's `attributes`.
        dropped: How many attributes the SDK discarded at its limit.
    """
    if not (span.trace_id and span.span_id):
        raise BadRecordError("It has no trace id or no span id. Export spans with both.")
    if is_pending(attributes):
        return ()
    if span.parent_span_id in _NO_PARENT:
        span.parent_span_id = None
    judgments: tuple[Record, ...] = ()
    for name, fields in events:
        if name in DETAILS:
            attributes = fields | attributes
        elif name == "exception":
            _read_exception(span, fields)
        elif name == EVALUATION:
            judgments += read_evaluation(span.trace_id, span.span_id, span.ended_ns, fields)

    plan = plan_for(tuple(attributes))
    _classify(span, attributes, plan)
    marks = read_pauses(span, attributes, events)
    for name, field, convert in plan.fields:
        if getattr(span, field) is None and (value := convert(attributes[name])) is not None:
            setattr(span, field, value)
            del attributes[name]
    for fill in plan.fillers:
        fill(span, attributes)
    if events:
        read_message_events(span, events)
    if span.input_tokens is not None:
        include_parts(span, as_count(attributes[plan.totals[0]]) if plan.totals else None)
    if len(span.output_messages) > 1:
        span.output_messages = first_choice(span.output_messages)
    if span.kind == "tool":
        fail_by_result(span)

    if span.attributes:  # the marks that reading has left
        attributes |= span.attributes
    if dropped:
        attributes["otel.dropped_attributes_count"] = dropped
    if attributes:
        span.attributes = _remaining(attributes, plan) or None
    return (span, *marks, *judgments)


def _classify(span: Span, attributes: Attributes, plan: Plan) -> None:
    """Set the span's kind. A stated kind wins over any hint, even if it is only `other`."""
    for name, kinds in plan.kinds:
        value = attributes[name]
        if type(value) is str and value in kinds:
            span.kind = kinds[value]
            del attributes[name]
            break
    if plan.hints and not plan.kinds:
        span.kind = plan.hints[0]
    own_name = span.name
    if span.kind == "tool":
        for name in plan.tool_names:
            if tool := identifier(attributes.pop(name)):
                span.name = tool
                break
        span.kind, span.name = tool_step(span.name)
    if span.kind in ("tool", "model"):
        read_progress(span, own_name)


def _read_exception(span: Span, fields: Attributes) -> None:
    """Read an exception event.

    An exception that the span handled is no failure. A status often holds a stack trace.
    """
    if span.status == "error" or fields.get("exception.escaped") in (True, "True", "true"):
        span.status = "error"
        message = identifier(fields.get("exception.message"))
        span.error = message or span.error or identifier(fields.get("exception.type"))


def _remaining(attributes: Attributes, plan: Plan) -> Attributes:
    for name in plan.copies:
        attributes.pop(name, None)
    for name, new_name in plan.moves:
        if name in attributes and new_name not in attributes:
            attributes[new_name] = attributes.pop(name)
    for value in attributes.values():
        if value is None or type(value) is dict:
            return flatten(attributes)
    return attributes
