"""One JSON object per run: the project's own format, and any provider's saved transcript."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Message, Run, Span
from evalhouse.core.values import Json, as_object, as_text, first
from evalhouse.readers.approvals import expect_approvals
from evalhouse.readers.messages import is_message, read_messages
from evalhouse.readers.payloads import mark_unread
from evalhouse.readers.runs.envelope import conclude, describe, run_id_of
from evalhouse.readers.runs.event_fields import listed_call
from evalhouse.readers.runs.events import EventLog
from evalhouse.readers.runs.fields import decode, opens_with
from evalhouse.readers.runs.saved_usage import with_saved_usage
from evalhouse.readers.runs.unseen_calls import call_attributes
from evalhouse.readers.tables.cells import shown
from evalhouse.readers.transcript import transcript_spans

T = TypeVar("T")

_ANSWER_KEYS = ("output", "answer", "final_output", "final_answer")
_DIALECT_KEYS = {
    *("system", "instructions", "system_instruction", "systemInstruction"),
    *("messages", "contents", "choices", "candidates"),
}
# `tools` holds schemas, which would be the same kilobytes on every run.
_STEP_KEYS = {*_ANSWER_KEYS, *_DIALECT_KEYS, "input", "tool_calls", "events", "tools"}
_TURN_KEYS = {"content", "parts", "tool_calls", "call_id", "kwargs", "data"}
_IDENTITY_KEYS = {"run_id", "task_id", "agent_version"}
# These mark a span in another tool's export, or a row of one of the other inputs.
_FOREIGN_KEYS = {"span_id", "spanId", "traceId", "run_type", "criterion", "signal", "ideal"}


def recognises(keys: Mapping[str, Raw]) -> bool:
    # Names alone are quicker to judge, and settle it for most runs.
    return _has_run_keys(keys) or holds_messages(keys)


def _has_run_keys(keys: Mapping[str, Raw]) -> bool:
    has_result = any(key in keys for key in (*_ANSWER_KEYS, "tool_calls", "events"))
    identity = len(_IDENTITY_KEYS.intersection(keys))
    if identity and has_result:
        return _FOREIGN_KEYS.isdisjoint(keys) or "run_id" in keys
    if not _FOREIGN_KEYS.isdisjoint(keys):
        return False
    if identity:
        return identity == 3 or any(key in keys for key in ("messages", "outcomes", "error"))
    if "trace_id" in keys and "outcomes" in keys:
        return True
    if "events" in keys:
        return any(kind in bytes(keys["events"]) for kind in (b'"tool_requested"', b'"answer"'))
    return "input" in keys and has_result


def holds_messages(keys: Mapping[str, Raw]) -> bool:
    return any(_starts_with_messages(keys.get(key)) for key in ("messages", "contents", "input"))


def read(data: bytes) -> tuple[Run]:
    return (build_run(decode(data)),)


def read_run(value: dict[str, Any]) -> Run:
    """The run that `value` describes, in the format of docs/run-format.md.

    Raises:
        BadRecordError: A field has the wrong type, or holds something that is not JSON.
    """
    try:
        return build_run(decode(msgspec.json.encode(value)))
    except (TypeError, msgspec.MsgspecError) as error:
        raise BadRecordError(f"A run must be a dict of JSON values: {error}.") from None


def build_run(value: Json, *, has_ended: bool = False, history: tuple[Message, ...] = ()) -> Run:
    """As `read_run`, for an object that `decode` gave.

    Args:
        has_ended: The source says that the run is over.
        history: Messages that the source keeps outside `value`.
    """
    run_id = run_id_of(value)
    unread: list[Any] = []
    messages, answer = _conversation(value, unread)
    spans = transcript_spans(history + messages)
    root = spans[0]
    describe(root, value, _STEP_KEYS)
    if unread:
        mark_unread(root, "input")
    if value.get("events"):
        log = EventLog(root, run_id)
        _each("events", value, lambda event, _: log.add(event))
        spans, said = [root, *log.spans], log.finish()
        has_ended |= log.has_ended
        if any(span.output_messages for span in log.spans):  # Else it cannot pass for a transcript.
            expect_approvals(root)
        if not any(message.role == "assistant" for message in messages):
            root.input_messages += tuple(said[1:] if said[:1] == [*messages[-1:]] else said)
    elif items := value.get("messages"):
        spans = with_saved_usage(spans, items)
    if value.get("tool_calls"):
        spans += _listed_calls(value, [span for span in spans if span.kind == "tool"])
    if stated := call_attributes(value, spans):
        root.attributes = (root.attributes or {}) | stated
    if root.input is None:
        root.input = next((m.content for m in root.input_messages if m.role == "user"), None)
    if answer is not None and answer != root.answer:
        root.answer = answer
        root.input_messages += (Message("assistant", answer or None),)
    conclude(root, value, has_ended=has_ended)
    return Run(run_id, spans)


def _listed_calls(value: Json, shown_calls: list[Span]) -> list[Span]:
    """The entries of `tool_calls`, less those of the tools that the run's steps show already."""
    if not shown_calls:
        return _each("tool_calls", value, listed_call)
    known = {name for call in shown_calls for name in (call.name, call.call_id)}
    try:
        listed = _each("tool_calls", value, lambda call, n: listed_call(call, len(shown_calls) + n))
    except BadRecordError:  # Beside steps, the key may hold a mere count or summary.
        return []
    return [call for call in listed if call.name not in known]


def _starts_with_messages(raw: Raw | None) -> bool:
    if raw is None or not opens_with(raw, "["):
        return False
    items = msgspec.json.decode(raw, type=list[Raw])
    return any(is_message(decode(item)) for item in items[:3] if opens_with(item, "{"))


def _conversation(value: Json, unread: list[Any]) -> tuple[tuple[Message, ...], str | None]:
    """The run's messages, and its answer where that is given apart from them."""
    asked, answer = value.get("input"), first(value, *_ANSWER_KEYS)
    is_text = type(asked) is str and (answer is None or type(answer) is str)
    if is_text and _DIALECT_KEYS.isdisjoint(value):
        return (Message("user", asked or None),), answer
    if value.get("messages") is not None:
        _check_messages(value)
    body = {key: value[key] for key in _DIALECT_KEYS.intersection(value)}
    body["input"] = asked
    if body.get("messages") or body.get("contents"):
        body["input"] = None
    elif not _is_transcript(asked):
        body["input"] = as_text(asked)
    if _is_transcript(answer):
        body["output"], answer = answer, None
    return read_messages(body, unread), as_text(answer)


def _is_transcript(value: Any) -> bool:
    """Whether an input or answer is messages. It may be data, so it must say that it is."""
    if isinstance(value, dict):
        return _is_transcript(value.get("messages")) or _is_turn(value)
    return isinstance(value, list) and any(map(_is_turn, value))


def _is_turn(item: Any) -> bool:
    return is_message(item) and not _TURN_KEYS.isdisjoint(item)


def _check_messages(value: Json) -> None:
    try:
        _each("messages", value, _check_message)
    except BadRecordError:
        # A result may have its tool's name for a role, which only the messages before it show.
        items, unread = value["messages"], list[Any]()
        have_roles = isinstance(items, list) and all("role" in as_object(each) for each in items)
        if not (have_roles and read_messages(items, unread)) or unread:
            raise


def _check_message(item: Any, _: int) -> None:
    # Responses has items of its own that are no messages, such as `mcp_list_tools`.
    is_typed_item = isinstance(item, dict) and "type" in item and "role" not in item
    if not (is_typed_item or is_message(item) or read_messages(item)):
        raise BadRecordError(
            f"{shown(item)} is not a message. Give it a 'content' and a 'role': "
            "system, user, assistant or tool."
        )


def _each(key: str, value: Json, read: Callable[[Any, int], T]) -> list[T]:
    if not isinstance(items := value[key], list):
        raise BadRecordError(f"'{key}' must be a list, not {shown(items)}.")
    results = []
    for number, item in enumerate(items, 1):
        try:
            results.append(read(item, number))
        except BadRecordError as error:
            raise BadRecordError(f"Item {number} of '{key}': {error}") from None
    return results
