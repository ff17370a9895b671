"""The words of the event vocabulary, and how one event reads by itself."""

from typing import Any, get_args

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Span, SpanKind
from evalhouse.core.values import Json, as_text, canonical_arguments, first
from evalhouse.readers.messages import read_messages
from evalhouse.readers.runs.fields import (
    MEASURES,
    Fields,
    as_attributes,
    error_text,
    fill,
    spelled,
    text,
)
from evalhouse.readers.runs.verdicts import take_status
from evalhouse.readers.tool_results import fail_by_result
from evalhouse.readers.transcript import ROOT_ID

TYPE_KEYS = ("type", "event", "event_type", "kind")
_TYPE_SYNONYMS = {
    "model_call": "model llm llm_call generation",
    "tool_requested": "tool tool_call tool_request tool_use function_call",
    "argument_validated": "arguments_validated validation",
    "effect_claimed": "",
    "effect_completed": "tool_result tool_completed tool_response tool_output",
    "retrieval": "retrieve retriever",
    "guardrail": "",
    "handoff": "",
    "approval": "",
    "answer": "final_answer assistant_message",
    "user_message": "user",
    "agent": "",
    "error": "",
    "end": "run_ended run_completed run_finished",
}
EVENT_TYPES = {
    name: kind for kind, synonyms in _TYPE_SYNONYMS.items() for name in (kind, *synonyms.split())
}
KINDS: dict[str, SpanKind] = {"model_call": "model", "tool_requested": "tool"}
KINDS |= {kind: kind for kind in get_args(SpanKind) if kind in _TYPE_SYNONYMS}


def _doc_ids(documents: Any) -> tuple[str, ...]:
    listed = documents if isinstance(documents, list) else [documents]
    ids = (first(doc, "id", "doc_id") if isinstance(doc, dict) else doc for doc in listed)
    return tuple(text(doc_id) for doc_id in ids if doc_id is not None)


_STEP: Fields = {
    **MEASURES,
    **spelled("parent_span_id", text, "parent_id", "parent"),
    **spelled("call_id", text, "tool_call_id"),
    **spelled("name", text),
    **spelled("input", as_text),
    **spelled("output", as_text, "result"),
}
_CALL: Fields = {
    **_STEP,
    **spelled("name", text, "tool", "tool_name", "function"),
    **spelled("input", canonical_arguments, "arguments", "args", "parameters", "params"),
    **spelled("output", as_text, "result", "response", "content", "observation"),
}
_FIELDS: dict[str, Fields] = {
    "tool_requested": {**_CALL, **spelled("call_id", text, "id")},
    **dict.fromkeys(
        ("argument_validated", "effect_claimed", "effect_completed", "approval"), _CALL
    ),
    "retrieval": {
        **_STEP,
        **spelled("input", as_text, "query"),
        **spelled("doc_ids", _doc_ids, "retrieved_doc_ids", "document_ids"),
    },
    "handoff": {**_STEP, **spelled("name", text, "to", "target", "to_agent")},
    "answer": {**_STEP, **spelled("output", as_text, "text", "content", "answer")},
    "user_message": {**_STEP, **spelled("input", as_text, "text", "content")},
    "error": {**_STEP, **spelled("error", error_text, "message")},
}


def fill_event(span: Span, event: Json, kind: str) -> None:
    """Sets the span from the event, which is used up. A request with no result is `open`."""
    if kind == "model_call":
        _take_messages(span, event)
    elif kind == "retrieval":
        _take_documents(span, event)
    has_verdict = _fill_step(span, event, kind)
    if kind == "tool_requested" and not has_verdict and span.output is None:
        span.status = "open"
    elif kind == "approval" and span.status == "open":
        span.kind, span.status = "other", "waiting"  # Asking for an approval is not having one.


def listed_call(call: Any, number: int) -> Span:
    """An entry of `tool_calls`. The call was made, whether or not its result was kept."""
    span = Span("", f"t{number}", kind="tool")
    _fill_step(span, call if isinstance(call, dict) else {"name": call}, "tool_requested")
    if not span.name:
        raise BadRecordError('it has no name. Write it like {"name": ..., "arguments": {...}}.')
    span.parent_span_id = ROOT_ID
    return span


def _fill_step(span: Span, step: Json, kind: str) -> bool:
    """Returns whether the step says how it went."""
    if "function" in step and isinstance(function := step["function"], dict):
        step = {**step, "function": None, "type": None, **function}
    rest = fill(span, step, _FIELDS.get(kind, _STEP))
    status = take_status(span, rest) if rest or span.output else None
    if span.error and status != "blocked":
        status = "error"
    span.status = status or "ok"
    if kind in ("tool_requested", "effect_completed"):
        fail_by_result(span)
    if rest:
        span.attributes = as_attributes(rest)
    return status is not None


def _take_messages(span: Span, event: Json) -> None:
    for key in ("messages", "input"):
        if isinstance(event.get(key), list) and (messages := read_messages(event[key])):
            span.input_messages = messages
            del event[key]
    reply = take_first(event, ("output", "content", "text", "response"))
    calls = event.pop("tool_calls", None)
    if reply is not None or calls:
        message = {"role": "assistant", "content": reply, "tool_calls": calls}
        span.output_messages = (not calls and read_messages(reply)) or read_messages(message)


def _take_documents(span: Span, event: Json) -> None:
    if (documents := take_first(event, ("documents", "docs", "results"))) is not None:
        span.output, span.doc_ids = as_text(documents), _doc_ids(documents)


def take_first(event: Json, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in event:
            return event.pop(key)
    return None
