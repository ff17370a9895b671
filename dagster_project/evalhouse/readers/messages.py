"""Chat messages in any provider's dialect, as `Message`s.

The dialects (Chat Completions, Responses, Anthropic, LangChain, pydantic-ai, Gemini, Bedrock and
their relatives) use different keys for the same few things and never one key for two, so no dialect
has to be chosen.
"""

import re
from collections.abc import Iterator
from typing import Any

from evalhouse.core.records import Message, Role, ToolRequest
from evalhouse.core.values import Json, as_object, as_text, canonical_arguments, first
from evalhouse.readers.message_pieces import joined_pieces
from evalhouse.readers.pydantic_messages import is_pydantic_message, plain_messages
from evalhouse.readers.tool_results import reports_failure

_ROLE_NAMES: dict[Role, tuple[str, ...]] = {
    "system": ("system", "developer"),
    "user": ("user", "human"),
    "assistant": ("assistant", "ai", "model", "agent", "bot"),
    "tool": ("tool", "function"),
}
# LangChain also names a role by its class: `HumanMessage`, `AIMessageChunk`.
_ROLES = {
    name + suffix: role
    for role, names in _ROLE_NAMES.items()
    for name in names
    for suffix in ("", "message", "messagechunk")
}
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
_BODY_KEYS = ("messages", "contents", "input", "output", "generations", "message")
_FIRST_CHOICE_KEYS = ("choices", "candidates")
_CALL_ID_KEYS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_CALL_BLOCKS = {
    *("tool_use", "server_tool_use", "mcp_tool_use"),
    *("tool_call", "tool-call", "server_tool_call"),
}
_RESULT_BLOCKS = ("tool_result", "tool-result", "tool_call_response")
_TEXT_BLOCKS = {"", "text", "input_text", "output_text", "refusal"}
_MEDIA_BLOCKS = {
    **dict.fromkeys(("image", "image_url", "input_image"), "[image]"),
    **dict.fromkeys(("audio", "input_audio"), "[audio]"),
    **dict.fromkeys(("file", "input_file", "document"), "[file]"),
}
_THOUGHT_BLOCK = re.compile(r"think|thought|reason|step-start|cachePoint", re.I)
_TOOL_BLOCK = re.compile(r"tool|function", re.I)
# Responses tools that the provider runs itself, so that the call and its result are one item.
_HOSTED_CALLS = {"web_search", "file_search", "code_interpreter", "image_generation", "mcp"}


def read_messages(value: Any, unread: list[Any] | None = None) -> tuple[Message, ...]:
    """The messages in a message, a list of them, or a request or response body.

    Hidden reasoning is dropped, and so is whatever is not a message: plain text gives none.

    Args:
        unread: Is given each message or block that was dropped because its shape is unknown.
    """
    messages: list[Message] = []
    stretches: dict[int, list[Message]] = {}
    unread = [] if unread is None else unread
    after_item = False
    for item in joined_pieces(_items(value)):
        role = _role(item)
        if role and not after_item:
            messages += read_message(item, role, unread)
            continue
        if not role and not _is_item(item):
            if result := _result_named_by_role(item, messages):
                messages.append(result)
            else:
                unread.append(item)
            continue
        for message in read_message(item, role, unread) if role else _read_item(item):
            # In the Responses dialect one model call writes a stretch of items.
            in_stretch = (after_item or not role) and bool(messages)
            if in_stretch and message.role == messages[-1].role == "assistant":
                stretches.setdefault(len(messages) - 1, [messages[-1]]).append(message)
            else:
                messages.append(message)
            after_item = not role
    for position, stretch in stretches.items():
        messages[position] = _joined(stretch)
    return tuple(messages)


def first_choice(replies: tuple[Message, ...]) -> tuple[Message, ...]:
    """Of several answers that a model offered, the first, since that is the one acted on.

    Some instrumentors list each tool call of one reply as a message, so those all stay.
    """
    are_answers = all(each.role == "assistant" and not each.tool_calls for each in replies)
    return tuple(each for each in replies if each.content)[:1] if are_answers else replies


def is_message(value: Any) -> bool:
    """Whether `value` is one message or Responses item, even one that holds only reasoning."""
    if not isinstance(value, dict):
        return False
    return _role(value) is not None or _is_item(value) or _unwrapped(value) is not None


def replies_in(items: list[Any]) -> list[Json]:
    """The assistant's messages in a list, each whole and out of its wrapper."""
    are_plain = all(type(item) is dict and "role" in item for item in items)
    plain = items if are_plain else _items(items)
    return [item for item in joined_pieces(plain) if _role(item) == "assistant"]


def read_request(call: Json) -> ToolRequest:
    """One tool call, with its name and arguments at the top or under `function`."""
    function = call.get("function")
    body = function if isinstance(function, dict) else call.get("custom")
    if not isinstance(body, dict):
        body = call
    name = first(body, "name", "tool", "tool_name", "toolName", "function") or _type(call)
    arguments = first(body, "arguments", "args", "input", "parameters", "params", "action")
    return ToolRequest(_call_id(call), as_text(name) or "unknown", canonical_arguments(arguments))


def _items(value: Any) -> Iterator[Json]:
    """Every message or Responses item in `value`, out of its wrappers."""
    if isinstance(value, list | tuple):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in _ROLES:
            yield {"role": value[0], "content": value[1]}
            return
        if value and is_pydantic_message(value[0]):
            yield from plain_messages(value)
            return
        for item in value:
            if isinstance(item, dict) and ("role" in item or _is_item(item) or _is_bare(item)):
                yield item
            else:
                yield from _items(item)
    elif isinstance(value, dict):
        if (inner := _unwrapped(value)) is not None:
            yield inner
        elif is_pydantic_message(value):
            yield from plain_messages([value])
        elif is_message(value):
            yield value
        else:
            yield from _body_items(value)


def _body_items(body: Json) -> Iterator[Json]:
    system = first(body, *_SYSTEM_KEYS)
    if system:
        content = system.get("parts") if isinstance(system, dict) else system
        yield {"role": "system", "content": content}
    for key in _BODY_KEYS:
        held = body.get(key)
        if isinstance(held, str) and key in ("input", "contents"):
            yield {"role": "user", "content": held}
        elif held:
            yield from _items(_first_generation(held) if key == "generations" else held)
    choices = first(body, *_FIRST_CHOICE_KEYS)
    if choices and isinstance(choices, list) and isinstance(choices[0], dict):
        reply = first(choices[0], "message", "content", "delta", "text")
        if reply is not None:
            fields = reply if isinstance(reply, dict) else {"content": reply}
            yield {**fields, "role": "assistant"}


def _first_generation(generations: Any) -> Any:
    """LangChain keeps a list of choices for each prompt."""
    match generations:
        case [[choice, *_]]:
            return choice
    return generations


def _unwrapped(value: Json) -> Json | None:
    """A serialised LangChain message as a plain one."""
    fields = value.get("kwargs") or value.get("data")
    if not isinstance(fields, dict):
        return None
    path = value.get("id")
    kind = str(path[-1]) if path and isinstance(path, list) else _type(value)
    plain = {**fields, "type": kind}
    return plain if _role(plain) else None


def _type(value: Json) -> str:
    kind = value.get("type")
    return kind if isinstance(kind, str) else ""


def _is_item(value: Json) -> bool:
    return _type(value).endswith(("_call", "_call_output", "reasoning"))


def _is_bare(item: Json) -> bool:
    """Whether it is a result that lost its role, as a nameless one does in Langfuse's JS SDK."""
    return item.keys() == {"content", "additional_kwargs"}


def _result_named_by_role(item: Json, earlier: list[Message]) -> Message | None:
    """The result of the waiting call whose tool the item has for its role, if there is one."""
    start = len(earlier)
    while start and earlier[start - 1].role == "tool":
        start -= 1
    answered = {result.tool_call_id for result in earlier[start:]} - {None}
    for call in earlier[start - 1].tool_calls if start else ():
        if call.call_id not in answered and item.get("role") in (call.name, None):
            return _result(item, item.get("content"), item.get("tool_call_id") or call.call_id)
    return None


def _role(item: Json) -> Role | None:
    role = item.get("role")
    if isinstance(role, str):
        return _ROLES.get(role.lower())
    # Tool schemas and spans also have the type `function` or `tool`, but no content.
    if "content" in item or "tool_calls" in item:
        return _ROLES.get(_type(item).lower())
    return "user" if "parts" in item else None


def _call_id(value: Json) -> str | None:
    return as_text(first(value, *_CALL_ID_KEYS))


def read_message(item: Json, role: Role, unread: list[Any]) -> list[Message]:
    """As `read_messages`, for one whole message whose role is known."""
    content = item.get("content")
    if type(content) is str and len(item) == 2 and role != "tool":  # Most messages are this plain.
        return [Message(role, _visible(content, role))]
    if content is None:
        content = first(item, "parts", "refusal", "text")
    if role == "tool" and not (isinstance(content, list) and any(map(_result_block, content))):
        return [_result(item, content, as_text(first(item, "tool_call_id", "call_id")))]
    calls = _listed_calls(item) if role == "assistant" else []
    if isinstance(content, list):
        return _read_blocks(content, role, calls, unread)
    return [Message(role, _visible(as_text(content), role), tuple(calls))]


def _listed_calls(item: Json) -> list[ToolRequest]:
    calls = item.get("tool_calls") or item.get("function_call") or []
    listed = [calls] if not isinstance(calls, list) else calls
    if isinstance(invalid := item.get("invalid_tool_calls"), list):
        listed = listed + invalid
    if not listed and isinstance(extra := item.get("additional_kwargs"), dict):
        return _listed_calls(extra)
    return [read_request(call) for call in listed if isinstance(call, dict)]


def _read_blocks(
    blocks: list[Any], role: Role, listed: list[ToolRequest], unread: list[Any]
) -> list[Message]:
    """A message's blocks, with each tool result among them as a message of its own."""
    messages: list[Message] = []
    texts: list[str] = []
    calls = list(listed)
    unknown: list[str] = []

    def end_message() -> None:
        messages.append(Message(role, _visible("\n".join(texts), role), tuple(calls)))
        texts.clear()
        calls.clear()

    for block in blocks:
        if text := _block_text(block):
            texts.append(text)
        elif (result := _result_block(block)) is not None:
            if texts or calls:
                end_message()
            content = first(result, "content", "response", "result", "output")
            messages.append(_result(result, content, _call_id(result)))
        elif (call := _call_block(block)) is not None:
            # LangChain lists a call in `tool_calls`, and also leaves the provider's block for it.
            if not listed or _is_unlisted(call, listed):
                calls.append(read_request(call))
        elif _is_hosted_call(block):  # LangChain keeps the items of Responses as blocks.
            request, outcome = _read_item(block)
            calls += request.tool_calls
            end_message()
            messages.append(outcome)
        elif kind := _unknown_kind(block):
            unknown.append(kind)
    is_empty = not (texts or calls or messages)
    unread += [kind for kind in unknown if is_empty or (not listed and _TOOL_BLOCK.search(kind))]
    if texts or calls or not messages:
        end_message()
    return messages


def _is_hosted_call(block: Any) -> bool:
    tool, _, ending = _type(as_object(block)).rpartition("_")
    return ending == "call" and tool in _HOSTED_CALLS


def _is_unlisted(call: Json, listed: list[ToolRequest]) -> bool:
    """Whether the block is a call that the provider ran itself, which LangChain does not list."""
    is_hosted = _type(call) in ("server_tool_use", "mcp_tool_use", "server_tool_call")
    return is_hosted and all(each.call_id != _call_id(call) for each in listed)


def _unknown_kind(block: Any) -> str | None:
    """The type of a block that gave nothing, unless it is empty or holds reasoning."""
    fields = as_object(block)
    kind = _type(fields) or ("" if "text" in fields else next(iter(fields), ""))
    return None if kind in _TEXT_BLOCKS or _THOUGHT_BLOCK.search(kind) else kind


def _block_text(block: Any) -> str | None:
    if not isinstance(block, dict):
        return block if isinstance(block, str) else None
    kind = _type(block)
    if kind not in _TEXT_BLOCKS or block.get("thought"):
        return _MEDIA_BLOCKS.get(kind)
    if kind or "text" in block:
        return as_text(first(block, "text", "content", "refusal"))
    # Bedrock's blocks have no type, but one key that names it.
    return _MEDIA_BLOCKS.get(next(iter(block), ""))


def _call_block(block: Any) -> Json | None:
    if not isinstance(block, dict):
        return None
    if _type(block) in _CALL_BLOCKS:
        return block
    if code := first(block, "executable_code", "executableCode"):
        return {"name": "code_execution", "args": code}
    call = first(block, "function_call", "functionCall", "toolUse")
    return call if isinstance(call, dict) else None


def _result_block(block: Any) -> Json | None:
    if not isinstance(block, dict):
        return None
    if _type(block).endswith(_RESULT_BLOCKS):
        return block
    if isinstance(result := block.get("toolResult"), dict):
        return {**result, "content": _bedrock_content(result.get("content"))}
    if ran := as_object(first(block, "code_execution_result", "codeExecutionResult")):
        return {**ran, "is_error": ran.get("outcome") not in (None, "OUTCOME_OK")}
    result = first(block, "function_response", "functionResponse")
    return result if isinstance(result, dict) else None


def _bedrock_content(blocks: Any) -> Any:
    if not isinstance(blocks, list):
        return blocks
    texts = (as_text(as_object(block).get("json")) or _block_text(block) for block in blocks)
    return "\n".join(filter(None, texts))


def _result(fields: Json, content: Any, call_id: str | None) -> Message:
    error = fields.get("error")
    is_error = (
        bool(error or fields.get("is_error") or fields.get("isError"))
        or fields.get("status") in ("error", "failed")
        # A tool that Anthropic runs itself.
        or _type(as_object(content)).endswith("_tool_result_error")
    )
    if error and not content and error is not True:
        content = error.get("message", error) if isinstance(error, dict) else error
    if isinstance(content, list) and content and all(map(_is_content_block, content)):
        content = "\n".join(filter(None, map(_block_text, content)))
    text = as_text(content)
    return Message("tool", text, (), call_id, is_error or reports_failure(text))


def _is_content_block(block: Any) -> bool:
    """Tells a result written as blocks from a result that is a list of data."""
    kind = _type(as_object(block))
    return bool(kind) and (kind in _TEXT_BLOCKS or kind in _MEDIA_BLOCKS)


def _visible(text: str | None, role: Role) -> str | None:
    """The text without the reasoning that open-weight models put at its start."""
    if text and role == "assistant" and text.startswith("<think>"):
        text = text.partition("</think>")[2].lstrip()
    return text or None


def _read_item(item: Json) -> list[Message]:
    """A Responses item other than a message."""
    kind = _type(item)
    if kind.endswith("_call_output"):
        return [_result(item, item.get("output"), _call_id(item))]
    if not kind.endswith("_call"):
        return []
    tool = kind.removesuffix("_call")
    request = read_request({**item, "type": tool})
    call = Message("assistant", None, (request,))
    if tool not in _HOSTED_CALLS:
        return [call]
    return [call, _result(item, first(item, "output", "outputs", "results"), request.call_id)]


def _joined(stretch: list[Message]) -> Message:
    text = "\n".join(message.content for message in stretch if message.content)
    calls = tuple(call for message in stretch for call in message.tool_calls)
    return Message("assistant", text or None, calls)
