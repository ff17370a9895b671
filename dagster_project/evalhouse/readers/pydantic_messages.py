"""pydantic-ai's requests and responses, restated as plain chat messages."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from evalhouse.core.values import Json, as_object, as_text, first

# pydantic-ai has the model hand in a structured answer by calling a tool that nothing runs:
# `final_result`, or `final_result_Invoice` for one of several types.
is_output_tool = re.compile(r"final_result(?:$|_[A-Z]|_(?:str|int|float|bool|list|dict)$)").match

_RETURNS = ("tool-return", "builtin-tool-return")
_RETRIES = ("retry-prompt", "retry-feedback")
_COUNTS = {
    "input_tokens": ("input_tokens", "request_tokens"),
    "output_tokens": ("output_tokens", "response_tokens"),
    "cache_read_tokens": ("cache_read_tokens",),
    "cache_write_tokens": ("cache_write_tokens",),
    "reasoning_tokens": ("output_reasoning_tokens",),
    "cost_usd": ("cost",),
}


def is_pydantic_message(item: Any) -> bool:
    return type(item) is dict and "parts" in item and item.get("kind") in ("request", "response")


def plain_messages(items: Sequence[Any]) -> Iterator[Json]:
    """The messages of an `all_messages()` list. Instructions stand once, until they change."""
    instructions = None
    for item in filter(None, map(as_object, items)):
        if not is_pydantic_message(item) or not isinstance(item["parts"], list):
            yield item
            continue
        parts = list(map(as_object, item["parts"]))
        if item["kind"] == "response":
            yield _reply(item, parts)
            continue
        if item.get("instructions") not in (None, instructions):
            instructions = item["instructions"]
            yield {"role": "system", "content": instructions}
        yield from filter(None, map(_request_message, parts))


def _request_message(part: Json) -> Json | None:
    kind, content = part.get("part_kind"), part.get("content")
    if kind == "user-prompt":
        blocks = list(map(_user_block, content)) if isinstance(content, list) else content
        return {"role": "user", "content": blocks}
    if kind in (*_RETURNS, *_RETRIES) and part.get("tool_name"):
        return None if _hands_in_answer(part) else {"role": "tool", **_result(part)}
    if kind in ("system-prompt", *_RETRIES):  # No person wrote a retry.
        return {"role": "system", "content": as_text(content)}
    return None


def _user_block(block: Any) -> Any:
    if not isinstance(block, dict) or block.get("kind") == "cache-point":
        return block if isinstance(block, str) else ""
    is_image = "image" in f"{block.get('kind')} {block.get('media_type')}"
    return as_text(block.get("content")) or {"type": "image" if is_image else "file"}


def _reply(response: Json, parts: list[Json]) -> Json:
    blocks: list[Any] = []
    answer = None
    for part in parts:
        kind = part.get("part_kind")
        if kind == "tool-call" and _hands_in_answer(part):
            answer = as_text(part.get("args"))
        elif kind in ("tool-call", "builtin-tool-call"):
            blocks.append({**part, "type": "tool_call"})
        elif kind in _RETURNS:
            blocks.append({"type": "tool_result", **_result(part)})
        elif kind in ("text", "speech"):
            blocks.append(first(part, "content", "transcript"))
        elif kind != "compaction":
            blocks.append({"type": kind})
    if answer is not None:
        blocks = [*(block for block in blocks if isinstance(block, dict)), answer]
    usage = as_object(response.get("usage"))
    counts = {field: first(usage, *names) for field, names in _COUNTS.items()}
    return {
        "role": "assistant",
        "content": blocks,
        "model": response.get("model_name"),
        # A model that reports nothing has zeros.
        "usage": counts if counts["input_tokens"] else None,
    }


def _result(part: Json) -> Json:
    has_failed = part["part_kind"] in _RETRIES or part.get("outcome") not in (None, "success")
    return {
        "tool_call_id": part.get("tool_call_id"),
        "content": as_text(part.get("content")),
        "is_error": has_failed,
    }


def _hands_in_answer(part: Json) -> bool:
    return part.get("tool_kind") == "output" or bool(is_output_tool(str(part.get("tool_name"))))
