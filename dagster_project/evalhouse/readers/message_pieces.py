"""Joins a reply that was saved in pieces.

Anthropic's agent SDKs write each block of a reply as a message of its own. All have the reply's id,
and each repeats its usage.
"""

from collections.abc import Iterable
from typing import Any

from evalhouse.core.values import Json, as_count, as_object


def joined_pieces(items: Iterable[Any]) -> list[Any]:
    """The items, with the assistant's messages that share an id as one."""
    joined: list[Any] = []
    last = -1
    for item in items:
        if type(item) is dict and "id" in item and item.get("role") == "assistant":
            if last >= 0 and _continues(joined[last], item, is_next=last == len(joined) - 1):
                joined[last] = _joined(joined[last], item)
                continue
            last = len(joined)
        joined.append(item)
    return joined


def _continues(reply: Json, piece: Json, *, is_next: bool) -> bool:
    """Whether the piece is part of the reply.

    A call's result may stand before the reply's next call. Scripted models use one id for every
    reply, so such a piece must also show that it answers the same prompt.
    """
    if not piece["id"] or piece["id"] != reply["id"]:
        return False
    is_call = any(as_object(block).get("type") == "tool_use" for block in _blocks(piece))
    prompt = _usage(piece, "input_tokens")
    return is_next or (is_call and 0 < prompt == _usage(reply, "input_tokens"))


def _joined(reply: Json, piece: Json) -> Json:
    # While a reply streams, its count of output tokens grows.
    counted = max(piece, reply, key=lambda each: (_usage(each, "output_tokens"), "usage" in each))
    return {
        **reply,
        **piece,
        "content": _union(_blocks(reply), _blocks(piece)),
        "tool_calls": _union(_list(reply.get("tool_calls")), _list(piece.get("tool_calls"))),
        "usage": counted.get("usage"),
    }


def _union(known: list[Any], more: list[Any]) -> list[Any]:
    """Both lists end to end. A piece may be a snapshot, which repeats what came before."""
    return more if more[: len(known)] == known else known + more


def _blocks(message: Json) -> list[Any]:
    return _list(message.get("content"))


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _usage(message: Json, name: str) -> int:
    return as_count(as_object(message.get("usage")).get(name)) or 0
