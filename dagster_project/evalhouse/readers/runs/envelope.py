"""What a run says about itself around its steps: ids, versions, totals, cohorts and outcomes."""

from collections.abc import Container
from functools import lru_cache
from typing import Any

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Attributes, Span
from evalhouse.core.values import Json, first
from evalhouse.readers.runs.fields import (
    MEASURES,
    Convert,
    as_attribute,
    checked,
    count,
    fill,
    lifted,
    text,
)
from evalhouse.readers.tables.cells import parse_number, shown

_ID_KEYS = ("run_id", "trace_id", "id")
_NAMES = {"task_id", "agent_version", "prompt_version", "conversation_id", "cluster_id", "tenant"}
_GROUPS = {"cohorts", "outcomes", "tool_versions"}
_NAME_GROUPS = ("cohorts.", "tool_versions.", "environment.")
_ENDED = {"ok", "success", "succeeded", "completed", "complete", "done", "finished"}
_CRASHED = {"error", "crashed", "timeout", "timed_out"}
# These say that the run is over, but not whether the agent crashed or merely did badly.
_STOPPED = {"failed", "failure", "cancelled", "canceled"}


def run_id_of(envelope: Json) -> str | None:
    run_id = first(envelope, *_ID_KEYS)
    if type(run_id) is str:
        return run_id or None
    if run_id is None and isinstance(metadata := envelope.get("metadata"), dict):
        run_id = first(metadata, "run_id", "trace_id")
    return None if run_id is None else checked("run_id", text, run_id) or None


def describe(span: Span, envelope: Json, skipped: Container[str] = ()) -> None:
    """Puts the run's measures and attributes on the span."""
    rest = fill(span, envelope, MEASURES, skipped)
    for key in ("run_id", "trace_id"):  # A bare `id` stays, since `fields` may name it.
        if rest.pop(key, None) is not None:
            break
    attributes = run_attributes(rest)
    if span.model:
        attributes["model_name"] = span.model
    span.attributes = attributes or None


def conclude(root: Span, envelope: Json, *, has_ended: bool) -> None:
    """Sets the root's status. A run is `open` if it stops with no answer, error or stated end."""
    status = str(envelope.get("status")).lower()
    root.error = root.error or (status if status in _CRASHED else None)
    is_over = has_ended or status in _ENDED or status in _STOPPED or root.answer is not None
    root.status = "error" if root.error else "ok" if is_over else "open"


def run_attributes(values: Json) -> Attributes:
    """A user's own keys as attributes, with those that are fields of a run checked."""
    for key, value in values.items():
        if type(value) is dict:
            if key in _NAMES:
                checked(key, text, value)
        elif key in _GROUPS:
            raise BadRecordError(
                f"'{key}' must be an object such as {{\"name\": value}}, not {shown(value)}."
            )
    attributes = {}
    for key, value in lifted(values).items():
        convert = _converter(key)
        if type(value) is not _KEPT_TYPES.get(convert):
            value = checked(key, convert, value)
        if value is not None:
            attributes[key] = value
    return attributes


@lru_cache(maxsize=1024)
def _converter(key: str) -> Convert:
    if key in _NAMES:
        return text
    if key.startswith(_NAME_GROUPS):
        return _names
    if key.startswith("outcomes."):
        return _outcome
    return count if key == "retry_count" else as_attribute


def _names(value: Any) -> Any:
    return as_attribute(value) if isinstance(value, list) else text(value)


def _outcome(value: Any) -> float | bool | None:
    if isinstance(value, list):
        raise BadRecordError("it must be a number, true or false.")
    return value if isinstance(value, bool) else parse_number(as_attribute(value))


# The usual type of each converter's values, which it would give back as they are.
_KEPT_TYPES: dict[Convert, type] = {text: str, _names: str, as_attribute: str, _outcome: bool}
