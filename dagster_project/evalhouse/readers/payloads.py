"""What a step's recorded input and output mean, given the kind of step.

Tracing tools record whatever the traced function took and returned, so the same providers' and
frameworks' shapes turn up in all of them.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

from msgspec.structs import replace

from evalhouse.core.records import Message, Role, Span, SpanKind
from evalhouse.core.values import (
    as_object,
    as_text,
    canonical_arguments,
    canonical_json,
    first,
    identifier,
    parsed,
    parsed_object,
)
from evalhouse.readers.messages import first_choice, is_message, read_messages
from evalhouse.readers.pydantic_messages import is_output_tool
from evalhouse.readers.tool_results import fail_by_result

_CALL_KEYS = frozenset({"args", "kwargs", "sanitize_inputs_outputs"})
_QUESTION_KEYS = ("input", "question", "query", "prompt", "user_input", "message", "task")
_ANSWER_KEYS = ("final_answer", "final_output", "answer", "output", "response", "result")
_DOCUMENT_ID_KEYS = ("id", "doc_id", "document_id", "doc_uri", "source")
_WORDS = re.compile(r'\w \w|"(?:text|content|arguments|args)":(?!null|""|\[\])')
_HANDOFF = "handoff to "
UNREAD = "unread_messages"
"""The attribute that marks a span whose `input` or `output` has messages in an unknown shape."""


@lru_cache(maxsize=1024)
def tool_step(name: str | None) -> tuple[SpanKind, str | None]:
    """The kind and name of a span that a framework records as a tool's."""
    name = (name or "").removeprefix("execute_tool ").removeprefix("running tool: ")
    if name.startswith(_HANDOFF):
        return "handoff", name.removeprefix(_HANDOFF)
    # Google's ADK sums up parallel calls in one more span.
    return "other" if name == "(merged tools)" else "tool", name or None


def set_payloads(span: Span, given: Any, returned: Any) -> None:
    """Set the span's input and output, by its kind. Chains below the root keep neither."""
    if span.kind == "model":
        set_request(span, given)
        set_reply(span, returned)
    elif span.kind == "tool":
        span.input = arguments_in(given)
        set_result(span, returned)
    elif span.kind == "retrieval":
        span.input = question_in(given) or as_text(given)
        set_documents(span, returned)
    elif span.parent_span_id is None:
        span.input, span.answer = question_in(given), answer_in(returned)
        if span.answer is None:
            span.output = structured_answer(returned)


def structured_answer(returned: Any) -> str | None:
    """A root's result as JSON, if it is data. That is the answer of a run that has no other."""
    is_data = isinstance(returned, dict | list) and returned and not read_messages(returned)
    return canonical_json(returned) if is_data else None


def mark_unread(span: Span, side: Literal["input", "output", "subagent"]) -> None:
    """Note where messages were lost. A reader keeps the mark among the span's attributes."""
    span.attributes = {**(span.attributes or {}), UNREAD: side}


def set_request(span: Span, request: Any) -> None:
    match request:
        case {"prompts": [str(prompt), *_]}:
            request = prompt
    unread: list[Any] = []
    span.input_messages = read_messages(request, unread) or _plain("user", question_in(request))
    if unread or (not span.input_messages and _has_words(request)):
        mark_unread(span, "input")


def set_reply(span: Span, response: Any) -> None:
    unread: list[Any] = []
    written = _replies(response, unread) or _plain("assistant", _completion(response))
    if unread or (not written and _has_words(response)):
        mark_unread(span, "output")
    # A Responses body repeats its instructions, which may be recorded nowhere else.
    if written and written[0].role == "system":
        if not span.input_messages or span.input_messages[0].role != "system":
            span.input_messages = (written[0], *span.input_messages)
        written = written[1:]
    written = first_choice(written) if len(written) > 1 else written
    span.output_messages = tuple(map(_without_output_tool, written))
    if isinstance(response, dict):
        span.model = identifier(response.get("model")) or span.model
        span.response_id = span.response_id or identifier(response.get("id"))


def _has_words(value: Any) -> bool:
    """Whether a payload holds prose or a tool call, and not only settings, ids and counts."""
    return bool(value) and _WORDS.search(as_text(value) or "") is not None


def _replies(response: Any, unread: list[Any] | None = None) -> tuple[Message, ...]:
    match response:
        # Google's ADK
        case {"content": {"parts": _} as content}:
            return read_messages(content, unread)
        # The Vercel AI SDK
        case [{"toolCallId": _, "toolName": _}, *_] as calls:
            return read_messages({"role": "assistant", "tool_calls": calls})
    return read_messages(response, unread)


def _plain(role: Role, text: str | None) -> tuple[Message, ...]:
    return (Message(role, text),) if text else ()


def _completion(response: Any) -> str | None:
    """The text of a reply that is no message: a completion, or a wrapped function's result."""
    match response:
        case {"generations": [[{"text": str(text)}, *_], *_] | [{"text": str(text)}, *_]}:
            return text
    return _text_under(response, (*_ANSWER_KEYS, "content", "text", "completion"))


def _without_output_tool(message: Message) -> Message:
    for call in message.tool_calls:
        if is_output_tool(call.name):
            others = tuple(each for each in message.tool_calls if not is_output_tool(each.name))
            return replace(message, content=call.arguments or message.content, tool_calls=others)
    return message


def arguments_in(given: Any) -> str | None:
    match given:
        # LangChain records the whole call, or else its arguments as text.
        case {"type": "tool_call", "args": inner}:
            return canonical_arguments(inner)
        case {"input": inner} if len(given) == 1 and str(inner).startswith("{"):
            return canonical_arguments(inner)
    return canonical_arguments(_unwrapped(given))


def _unwrapped(given: Any) -> Any:
    """What a decorated function was given, out of the `args` and `kwargs` that record it.

    Positional arguments have lost their names, so they give a bare value or a list.
    """
    if not (isinstance(given, dict) and "kwargs" in given):
        return given
    if "input_str" in given or "inputs" in given:
        return given.get("inputs") or parsed(given.get("input_str"))
    args, kwargs = given.get("args", []), given["kwargs"]
    if not (isinstance(args, list) and isinstance(kwargs, dict) and given.keys() <= _CALL_KEYS):
        return given
    values = [*args, kwargs] if kwargs or not args else args
    return values[0] if len(values) == 1 else values


def set_result(span: Span, returned: Any) -> None:
    """Set a tool's result. LangChain's tools return a whole message, which names the call too."""
    messages = read_messages(returned) if is_message(returned) else ()
    if len(messages) != 1 or messages[0].tool_call_id is None:
        span.output = as_text(returned)
        fail_by_result(span)
        return
    span.output = messages[0].content
    span.call_id = span.call_id or messages[0].tool_call_id
    if messages[0].is_error:
        span.status, span.error = "error", span.error or span.output


def set_documents(span: Span, returned: Any) -> None:
    """Set the retrieved documents. Their ids are kept only if every document has one."""
    documents = first(returned, "documents", "output") if isinstance(returned, dict) else returned
    if not isinstance(documents, list):
        span.output = as_text(returned or None)
        return
    span.output = canonical_json(documents)
    ids = tuple(filter(None, map(_document_id, documents)))
    span.doc_ids = ids if len(ids) == len(documents) else None


def _document_id(document: Any) -> str | None:
    fields = parsed_object(document)
    fields = as_object(fields.get("kwargs", fields))
    own_id = identifier(first(fields, *_DOCUMENT_ID_KEYS))
    return own_id or identifier(first(parsed_object(fields.get("metadata")), *_DOCUMENT_ID_KEYS))


def question_in(given: Any) -> str | None:
    match given := _unwrapped(given):
        case [str(text)] | [str(text), dict()]:
            return text
    return _text_under(given, _QUESTION_KEYS) or last_question(read_messages(given))


def answer_in(returned: Any) -> str | None:
    text = _text_under(returned, _ANSWER_KEYS)
    return last_answer(_replies(returned)) if text is None else text


def last_question(messages: Sequence[Message]) -> str | None:
    return next((each.content for each in reversed(messages) if each.role == "user"), None)


def last_answer(messages: Sequence[Message]) -> str | None:
    match messages:
        case [*_, Message(role="assistant", tool_calls=()) as last]:
            return last.content
    return None


def _text_under(value: Any, keys: tuple[str, ...]) -> str | None:
    """Text itself, or the first text that an object holds under one of `keys`."""
    if not isinstance(value, dict):
        return value if isinstance(value, str) else None
    return next((text for key in keys if isinstance(text := value.get(key), str) and text), None)
