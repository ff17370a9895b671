"""Lists that are spread over numbered attributes, such as `llm.input_messages.2.message.role`."""

from collections import defaultdict
from typing import Any

from evalhouse.core.records import Attributes, Message, Role, Span
from evalhouse.readers.messages import read_messages
from evalhouse.readers.payloads import mark_unread
from evalhouse.readers.spans.conventions.content import HIDDEN


def take_list(attributes: Attributes, prefix: str, member: str = "") -> list[Attributes]:
    """Removes each `PREFIX.N.MEMBER.NAME`, and gives an object of names for each N in order."""
    items: defaultdict[str, Attributes] = defaultdict(dict)
    start = len(prefix)
    for key in [key for key in attributes if key.startswith(prefix)]:
        index, _, name = key[start:].partition(".")
        if index.isdigit() and (value := attributes.pop(key)) not in HIDDEN:
            items[index][name.removeprefix(member)] = value
    return [items[index] for index in sorted(items, key=lambda digits: (len(digits), digits))]


def chat_messages(span: Span, items: list[Attributes], role: Role) -> tuple[Message, ...]:
    """The messages for flattened items whose `content` is in place.

    Args:
        role: For an item that lost its own, as happens at an SDK's limit on attributes.
    """
    unread: list[Any] = []
    messages = read_messages([_chat_message(item, role) for item in items], unread)
    if unread:
        mark_unread(span, "output" if role == "assistant" else "input")
    return tuple(each for each in messages if each.content or each.tool_calls or each.tool_call_id)


def _chat_message(item: Attributes, role: Role) -> dict[str, Any]:
    if len(item) == 2 and "role" in item and "content" in item:
        return item
    calls = [
        {name.removeprefix("function."): value for name, value in call.items()}
        for call in take_list(item, "tool_calls.", "tool_call.")
    ]
    if name := item.get("function_call.name") or item.get("function_call_name"):
        arguments = item.get("function_call.arguments") or item.get("function_call_arguments_json")
        calls.append({"name": name, "arguments": arguments})
    if calls:
        role = "assistant"
    elif "tool_call_id" in item:
        # Anthropic's results come in a turn of the user's.
        return {**item, "role": "tool"}
    return {"role": role, **item, "tool_calls": calls}
