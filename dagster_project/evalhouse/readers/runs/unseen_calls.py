"""What a run without a tool call says about its calls: that it made none, or where they may be."""

import re
from collections.abc import Sequence
from typing import Any

from evalhouse.core.records import Attributes, Span
from evalhouse.core.values import Json
from evalhouse.readers.pydantic_messages import is_output_tool

_CALLS_KEY = re.compile(
    r"(?:tool|function)s?[_ -]?(?:call|use|invocation|execution)|(?:used|called)_?tools", re.I
)
# These hold what a run could or should call, what it spent, or the user's own data.
_OTHER_KEY = re.compile(
    r"expect|gold|ideal|reference|allow|forbid|available|max|limit|choice|schema|definition"
    r"|usage|token|config|^(?:input|output|answer|final_output|final_answer|outcomes|cohorts)$",
    re.I,
)
_NAME_KEYS = frozenset({"name", "tool", "tool_name", "toolName", "function", "action"})
_USE_KEYS = frozenset(
    {"arguments", "args", "input", "params", "tool_input", "action_input", "result", "observation"}
)
_DEEPEST = 6


def call_attributes(run: Json, spans: Sequence[Span]) -> Attributes:
    """The attributes by which graders tell "no call was made" from "no call was recorded".

    `unread_tool_calls` names a key that seems to hold calls. `tool_calls: []` says there were none.
    """
    kinds = {span.kind for span in spans}
    if "tool" in kinds:
        return {}
    if key := _key_with_calls(run, _DEEPEST):
        return {"unread_tool_calls": key}
    is_logged = isinstance(run.get("events"), list) and "model" not in kinds
    return {"tool_calls": []} if is_logged or run.get("tool_calls") == [] else {}


def _key_with_calls(values: Json, depth: int) -> str | None:
    for key, value in values.items():
        if type(value) not in (list, dict, int) or not value or _OTHER_KEY.search(key):
            continue
        if _CALLS_KEY.search(key):
            return key
        for item in value if type(value) is list else [value]:
            if type(item) is dict and depth:
                if _is_call(item) and key != "events":
                    return key
                if inner := _key_with_calls(item, depth - 1):
                    return f"{key}.{inner}"
    return None


def _is_call(item: dict[str, Any]) -> bool:
    is_named = not _NAME_KEYS.isdisjoint(item) and item.keys().isdisjoint(("description", "role"))
    hands_in_answer = "part_kind" in item and is_output_tool(str(item.get("tool_name")))
    return is_named and not _USE_KEYS.isdisjoint(item) and not hands_in_answer
