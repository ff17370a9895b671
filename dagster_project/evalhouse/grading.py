"""What a user's grader is given, and what it returns. All text is redacted."""

from typing import Any, NamedTuple

from msgspec import Struct

from evalhouse.core.runs.values import BaseRun, Message, Span, ToolCall


class Run(BaseRun, frozen=True, kw_only=True):
    """The run to grade, with its `tool_calls`, `spans` and `messages` in order.

    None stands for what the trace does not record. docs/graders.md lists the fields.
    """

    tenant: str | None
    attributes: dict[str, Any]
    tool_calls: list[ToolCall] = []
    spans: list[Span] = []
    messages: list[Message] = []


class Task(Struct, frozen=True):
    """A row of `tasks`. For a run whose task is not in tasks/, only the id is known."""

    task_id: str | None = None
    input: str | None = None
    ideal: str | None = None
    expected_tools: list[Any] | None = None
    cohorts: dict[str, str] = {}
    attributes: dict[str, Any] = {}


class Grade(NamedTuple):
    """A grader's verdict. `passed=None` abstains, and `span_id` points at the evidence."""

    passed: bool | None
    score: float | None = None
    reason: str | None = None
    span_id: str | None = None
