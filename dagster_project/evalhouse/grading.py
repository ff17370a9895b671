"""What a user's grader is given, and what it returns. All text is redacted."""

from operator import attrgetter
from typing import Any, NamedTuple

from msgspec import Struct

_POSITION = attrgetter("position")


class ToolCall(Struct, frozen=True):
    """A row of `tool_calls`, with its arguments decoded."""

    position: int
    span_id: str
    tool_name: str
    arguments: Any
    tool_call_status: str
    result: str | None
    error: str | None


class Span(Struct, frozen=True):
    """A row of `trace_spans`."""

    position: int
    span_id: str
    parent_span_id: str | None
    kind: str
    name: str | None
    status: str
    latency_ms: float | None
    retrieved_doc_ids: list[str] | None


class Message(Struct, frozen=True):
    """A row of `conversation_messages`."""

    position: int
    role: str
    content: str | None


class Run(Struct, frozen=True):
    """A row of `agent_runs`, with its steps in order. None is what the trace does not record."""

    run_id: str
    task_id: str | None
    agent_version: str
    tenant: str | None
    input: str | None
    final_output: str | None
    terminal_state: str
    latency_ms: float | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    attributes: dict[str, Any]
    tool_calls: list[ToolCall] = []
    spans: list[Span] = []
    messages: list[Message] = []

    def __post_init__(self) -> None:
        """Sorting here costs far less than an ordered aggregate in DuckDB."""
        for steps in (self.tool_calls, self.spans, self.messages):
            steps.sort(key=_POSITION)


class Task(Struct, frozen=True):
    """A row of `tasks`. For a run whose task is not in tasks/, only the id is known."""

    task_id: str | None = None
    input: str | None = None
    ideal: str | None = None
    expected_tools: list[Any] | None = None
    cohorts: dict[str, str] = {}
    attributes: dict[str, Any] = {}


class Grade(NamedTuple):
    """`passed=None` abstains. `span_id` is the evidence."""

    passed: bool | None
    score: float | None = None
    reason: str | None = None
    span_id: str | None = None
