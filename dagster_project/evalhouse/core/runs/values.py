"""One run and its parts. A field is the column of that name, and None is its null.

Users' graders read every run, so they get the small `Span`, `ToolCall` and `Message`. People and
judges read few, and get the `Inspected` kinds, which add the fields that are slow to load.
"""

from operator import attrgetter
from typing import Any

from msgspec import Struct

_POSITION = attrgetter("position")


class Span(Struct, frozen=True):
    """A row of `trace_spans`, without its texts, which are most of a trace's size."""

    position: int
    span_id: str
    parent_span_id: str | None
    kind: str
    name: str | None
    status: str
    latency_ms: float | None
    retrieved_doc_ids: list[str] | None


class InspectedSpan(Span, frozen=True):
    """A span with its texts and its usage."""

    input: str | None
    output: str | None
    error: str | None
    guardrail_action: str | None
    model_name: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None


class ToolCall(Struct, frozen=True):
    """A row of `tool_calls`, with its arguments decoded.

    A call without a span of its own has that of the model that asked for it.
    """

    position: int
    span_id: str
    tool_name: str
    arguments: Any
    tool_call_status: str
    result: str | None
    error: str | None


class InspectedCall(ToolCall, frozen=True):
    """A call with its arguments as the JSON text that is stored."""

    arguments: str | None
    is_retry: bool
    approval: str | None = None


class Message(Struct, frozen=True):
    """A row of `conversation_messages`."""

    position: int
    role: str
    content: str | None


class InspectedMessage(Message, frozen=True):
    """A message with its span, and the names of the tools that it asks for."""

    span_id: str
    requested_tools: list[str] | None


class EarlierTurn(Struct, frozen=True):
    """The question and the answer of a production run before this one in its conversation."""

    turn: int
    input: str | None
    final_output: str | None


class RunGrade(Struct, frozen=True):
    """A row of `run_grades`."""

    dimension: str
    grader: str
    verdict: str
    score: float | None
    reason: str | None
    evidence_span_id: str | None


class Label(Struct, frozen=True):
    """A row of `human_labels`."""

    criterion: str
    reviewer: str
    score: float | None
    severity: str | None
    note: str | None
    adjudicated: bool
    span_id: str | None


class Judgment(Struct, frozen=True):
    """A row of `llm_judge_results`."""

    criterion: str
    judge_version: str
    score: float | None
    confidence: float | None
    reason: str | None
    span_id: str | None


class Signal(Struct, frozen=True):
    """A row of `user_feedback_signals`."""

    signal: str
    value: float | None
    is_negative: bool | None
    text: str | None
    span_id: str | None


class Outcome(Struct, frozen=True):
    """An `outcome.` row of `run_metrics`, without that prefix."""

    name: str
    value: float | None


class BaseRun(Struct, frozen=True, kw_only=True):
    """A row of `agent_runs`, with its calls, spans and messages in order. A subclass types them."""

    run_id: str
    task_id: str | None
    agent_version: str
    input: str | None
    final_output: str | None
    terminal_state: str
    latency_ms: float | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    tool_calls: list[Any] = []
    spans: list[Any] = []
    messages: list[Any] = []

    def __post_init__(self) -> None:
        """Sort the parts, which costs far less here than as an ordered aggregate in DuckDB."""
        for parts in (self.tool_calls, self.spans, self.messages):
            parts.sort(key=_POSITION)


class InspectedRun(BaseRun, frozen=True, kw_only=True):
    """A run as people and judges read it: with its spans' texts, and all that was said about it."""

    origin: str
    trial: str | None
    conversation_id: str | None
    prompt_version: str | None
    model_name: str | None
    root_span_id: str | None
    answer_span_id: str | None
    error: str | None
    trace_status: str
    trace_status_reason: str | None
    expired_fields: list[str]
    tool_calls: list[InspectedCall] = []
    spans: list[InspectedSpan] = []
    messages: list[InspectedMessage] = []
    earlier_turns: list[EarlierTurn] = []
    grades: list[RunGrade] = []
    labels: list[Label] = []
    judgments: list[Judgment] = []
    feedback: list[Signal] = []
    outcomes: list[Outcome] = []

    @property
    def has_steps(self) -> bool:
        """False if the run is older than `warehouse.step_days`. Any other run has a span."""
        return bool(self.spans)
