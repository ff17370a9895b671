"""Spans that report the progress of one call, such as its start, its success and its finish.

BeeAI makes a span of each such event. They are marked here, and joined into one call in SQL.
"""

import re
from functools import lru_cache

from evalhouse.core.records import Span

PROGRESS = "progress_event"
"""The attribute that says which event of its call a span reports."""

_EVENT = re.compile(
    r"(?:^|[ ._:/-])(tool_?)?"
    r"(start|success|error|finish|end|retry|update|progress)(?:ed)?(?:-\d+)?$",
    re.I,
)
_BEEAI = re.compile(r"(?:tool\.(.+)|backend\..+)\.\w+-\d+$")
_REPEATABLE = ("retry", "update", "progress")
_SEPARATORS = re.compile(r"[\W_]")


def read_progress(span: Span, own_name: str | None) -> None:
    """Mark a tool's or model's span if its `own_name` shows that it reports an event of a call."""
    if not own_name or not (
        found := _event_of(own_name, span.name if span.kind == "tool" else None)
    ):
        return
    event, tool = found
    span.name = tool or span.name
    if event in _REPEATABLE:
        span.kind = "other"
    else:
        span.attributes = {**(span.attributes or {}), PROGRESS: event}


@lru_cache(maxsize=1024)
def _event_of(own_name: str, tool: str | None) -> tuple[str, str | None] | None:
    """The event and the tool. A tool may itself be called `start` or `task_finish`."""
    if not (event := _EVENT.search(own_name)):
        return None
    if tool in (None, own_name):
        if not (path := _BEEAI.match(own_name)):
            return None
        tool = path[1]
    elif _folded(own_name).endswith(_folded(tool or "")):
        return None
    word = event[2].lower()
    word = "result" if word in ("success", "error") else word
    return f"tool_{word}" if event[1] and word not in _REPEATABLE else word, tool


def _folded(name: str) -> str:
    return _SEPARATORS.sub("", name).lower()
