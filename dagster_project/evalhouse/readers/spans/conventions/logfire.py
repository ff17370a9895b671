"""What Logfire and pydantic-ai write beside the GenAI attributes."""

from evalhouse.core.records import Attributes, Span
from evalhouse.core.values import as_text, canonical_json, identifier, parsed
from evalhouse.readers.spans.conventions.content import read_payloads
from evalhouse.readers.spans.conventions.convention import Convention
from evalhouse.readers.spans.conventions.genai_events import read_message_events

_TEMPLATE = "logfire.msg_template"
_TRACE = "OpenAI Agents trace: {name}"
_AGENT = "Agent run: {name!r}"
_FUNCTION = "Function: {name}"
_HANDOFF = "Handoff: {from_agent} → {to_agent}"
_GUARDRAIL = "Guardrail {name!r} {triggered=}"


def is_pending(attributes: Attributes) -> bool:
    """Whether this is the copy, with an id of its own, by which Logfire announces a span."""
    return attributes.get("logfire.span_type") == "pending_span"


def _read_events(span: Span, attributes: Attributes) -> None:
    """Read a model span's message events, which Logfire keeps as a list in one attribute."""
    if span.kind == "model" and isinstance(events := parsed(attributes.get("events")), list):
        del attributes["events"]
        bodies = [event for event in events if isinstance(event, dict)]
        read_message_events(span, [(_event_name(body), body) for body in bodies])


def _event_name(body: Attributes) -> str:
    return identifier(body.get("event.name")) or f"gen_ai.{body.get('role')}.message"


def _read_answer(span: Span, attributes: Attributes) -> None:
    if span.kind == "agent":
        answer = attributes.pop("final_result", None)
        # A structured answer is canonical, as it is when read from the model's output.
        structure = parsed(answer)
        span.answer = canonical_json(structure) if isinstance(structure, dict) else as_text(answer)


def _read_agents_sdk_step(span: Span, attributes: Attributes) -> None:
    """Read a span of the OpenAI Agents SDK, which only its message template tells apart."""
    if span.name in (_FUNCTION, _GUARDRAIL):
        span.kind = "tool" if span.name == _FUNCTION else "guardrail"
        span.name = identifier(attributes.pop("name", None))
    elif span.name == _HANDOFF:
        span.kind, span.name = "handoff", identifier(attributes.pop("to_agent", None))
    elif span.name == _AGENT:
        span.kind, span.name = "agent", identifier(attributes.pop("name", None))
    elif span.name == _TRACE and attributes.get("group_id") not in (None, "null"):
        attributes.setdefault("conversation_id", attributes.pop("group_id"))
    if span.kind in ("tool", "model"):
        read_payloads(("input", "output"), span, attributes)
    if span.kind == "model" and span.output_messages:
        attributes.pop("raw_input", None)
        attributes.pop("response", None)
    elif span.kind == "guardrail" and type(attributes.get("triggered")) is bool:
        span.guardrail_action = "block" if attributes.pop("triggered") else "allow"


CONVENTION = Convention(
    hints={
        "pydantic_ai.all_messages": "agent",
        "all_messages_events": "agent",
        "request_data": "model",
    },
    payloads=(("tool_arguments", "tool_response"), ("request_data", "response_data")),
    copies=("pydantic_ai.all_messages", "all_messages_events", "logfire.json_schema"),
    fillers={
        ("events",): _read_events,
        ("final_result",): _read_answer,
        (_TEMPLATE,): _read_agents_sdk_step,
    },
)
