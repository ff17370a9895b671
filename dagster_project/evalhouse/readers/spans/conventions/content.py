"""The two attributes that hold what went into a span and came out, and whether to keep them.

An attribute is text, so a value may be JSON, JSON cut at a length limit, or a printed object.
"""

import re
from collections.abc import Sequence
from typing import Any

from evalhouse.core.records import Attributes, Message, Span, SpanKind
from evalhouse.core.values import as_text, canonical_arguments, parsed, structured
from evalhouse.readers import payloads

HIDDEN = ("__REDACTED__", "<elided>")
"""What OpenInference and Google's ADK write in place of content that is not captured."""

_HISTORY = re.compile(r"""["'](?:messages|role|tool_calls?)["']""")
_HOSTED_RESULT = re.compile(
    r'_tool_result"|"(?:mcp|web_search|file_search|code_interpreter|image_generation)_call"'
    r'|"code_?[eE]xecution_?[rR]esult": ?\{'
)
# JSON, or the way Python prints an object.
_STRUCTURE = re.compile(r"""\s*(?:\{|\[\s*[\[\]{"']|\w+\(\w+=|<[\w.]+ object |RunResult\w*:)""")


def read_payloads(
    names: tuple[str, str], span: Span, attributes: Attributes, kind: SpanKind | None = None
) -> None:
    """Reads two attributes as the span's kind calls for, and removes what need not be kept."""
    readers = _READERS.get(kind or span.kind)
    if readers is None:
        readers = _READERS["agent"] if span.parent_span_id is None else (_is_history, _is_history)
    for name, read in zip(names, readers, strict=True):
        value = attributes.get(name)
        if value is not None and (value in HIDDEN or read(span, value)):
            del attributes[name]


def read_exchange(span: Span, sent: Sequence[Message], received: Sequence[Message]) -> None:
    """Gives a model span its messages, and an agent span the question and answer among them."""
    if span.kind == "model":
        span.input_messages = span.input_messages or tuple(sent)
        span.output_messages = span.output_messages or tuple(received)
    elif span.kind == "agent" or span.parent_span_id is None:
        span.input = span.input or payloads.last_question(sent)
        span.answer = span.answer or payloads.last_answer(received)


def _legible(value: Any) -> Any:
    """The value or the words that an attribute holds. None for a structure that is no JSON."""
    value = structured(value)
    return None if isinstance(value, str) and _STRUCTURE.match(value) else value


def _request(span: Span, value: Any) -> bool:
    if not span.input_messages:
        if (request := _legible(value)) is None:
            payloads.mark_unread(span, "input")
        else:
            payloads.set_request(span, request)
    return bool(span.input_messages)


def _reply(span: Span, value: Any) -> bool:
    listed = span.output_messages
    if not listed:
        if (response := _legible(value)) is None:
            payloads.mark_unread(span, "output")
        else:
            payloads.set_reply(span, response)
    # A list of messages leaves out what the provider's own tools returned, and may split a reply.
    elif len(listed) > 1 or _HOSTED_RESULT.search(as_text(value) or ""):
        whole = Span("", "")
        payloads.set_reply(whole, _legible(value))
        if whole.output_messages and not whole.attributes:
            span.output_messages = whole.output_messages
    return bool(span.output_messages)


def _arguments(span: Span, value: Any) -> bool:
    if span.input is None:
        is_bare = type(value) is str and '"kwargs"' not in value
        span.input = canonical_arguments(value) if is_bare else payloads.arguments_in(parsed(value))
    return True


def _result(span: Span, value: Any) -> bool:
    if span.output is None:
        if type(value) is str and '"tool_call_id"' not in value:
            span.output = value
        else:
            payloads.set_result(span, parsed(value))
    return True


def _query(span: Span, value: Any) -> bool:
    span.input = span.input or payloads.question_in(_legible(value)) or as_text(value)
    return True


def _documents(span: Span, value: Any) -> bool:
    if span.output is None:
        payloads.set_documents(span, structured(value))
    return True


def _question(span: Span, value: Any) -> bool:
    span.input = span.input or _words(payloads.question_in(_legible(value)))
    return span.input == value or _is_history(span, value)


def _answer(span: Span, value: Any) -> bool:
    """Take plain text as the span's answer. Returns whether the attribute can be dropped."""
    span.answer = span.answer or _words(value)
    if span.answer is None and span.parent_span_id is None and not _is_history(span, value):
        span.output = payloads.structured_answer(structured(value))
    return span.answer == value or _is_history(span, value)


def _words(value: Any) -> str | None:
    is_text = isinstance(value, str) and value not in ("", "null", "None")
    return value if is_text and not _STRUCTURE.match(value) else None


def _is_history(span: Span, value: Any) -> bool:
    """Whether the value repeats the conversation, which model spans already hold."""
    return _HISTORY.search(as_text(value) or "") is not None


# Each says whether its attribute is no longer needed.
_READERS = {
    "model": (_request, _reply),
    "tool": (_arguments, _result),
    "retrieval": (_query, _documents),
    "agent": (_question, _answer),
}
