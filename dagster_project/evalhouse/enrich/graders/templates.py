"""The `item` and `sample` of a saved OpenAI grader, and the templates that refer to them."""

import re
from typing import Any

import msgspec

from evalhouse.core.runs.values import BaseRun
from evalhouse.core.values import as_text, canonical_json
from evalhouse.grading import Task

_TEMPLATE = re.compile(r"\{\{\s*((?:item|sample)\b[^{}]*)\}\}")
_PATH_PART = re.compile(r"[^.\[\]]+")


def item_of(task: Task) -> dict[str, Any]:
    """The task's row. OpenAI's data sets wrap each row in `item`."""
    wrapped = task.attributes.get("item")
    known = {
        "id": task.task_id,
        "input": task.input,
        "ideal": task.ideal,
        "expected_tools": task.expected_tools,
    }
    stated = {key: value for key, value in known.items() if value is not None}
    return task.cohorts | stated | task.attributes | (wrapped if isinstance(wrapped, dict) else {})


def sample_of(run: BaseRun) -> dict[str, Any]:
    """The run's answer and calls, in the shape of OpenAI's `sample`."""
    text = run.final_output or ""
    tools = [
        {
            "id": call.span_id,
            "type": "function",
            "function": {"name": call.tool_name, "arguments": as_text(call.arguments)},
        }
        for call in run.tool_calls
    ]
    message = {"role": "assistant", "content": text, "tool_calls": tools}
    try:
        decoded = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        decoded = None
    return {
        "output_text": text,
        "output_json": decoded,
        "output_tools": tools,
        "choices": [{"index": 0, "message": message}],
    }


def render(template: str, item: dict[str, Any], sample: dict[str, Any]) -> str:
    """Fill in the template, in one pass, so that an answer which holds a template stays text.

    Raises:
        KeyError: With the path that leads nowhere.
    """

    def fill(found: re.Match[str]) -> str:
        path = found[1].strip()
        value: Any = {"item": item, "sample": sample}
        try:
            for part in _PATH_PART.findall(path):
                value = value[int(part)] if isinstance(value, list) else value[part.strip("'\"")]
        except (LookupError, TypeError, ValueError):
            raise KeyError(path) from None
        return value if isinstance(value, str) else canonical_json(value)

    return _TEMPLATE.sub(fill, template)
