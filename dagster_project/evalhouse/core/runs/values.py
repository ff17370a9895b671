"""One run and its parts. Each field is the column of that name, and None is its null."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class RunSummary:
    """A row of `agent_runs`."""

    run_id: str
    origin: str
    task_id: str | None
    trial: str | None
    conversation_id: str | None
    agent_version: str
    prompt_version: str | None
    model_name: str | None
    started_at: datetime | None
    latency_ms: float | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    input: str | None
    final_output: str | None
    answer_span_id: str | None
    terminal_state: str
    error: str | None
    trace_status: str
    trace_status_reason: str | None
    source_file: str


@dataclass(frozen=True, slots=True)
class Span:
    """A row of `trace_spans`."""

    position: int
    span_id: str
    parent_span_id: str | None
    depth: int | None
    kind: str
    name: str | None
    status: str
    error: str | None
    latency_ms: float | None
    model_name: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    input: str | None
    output: str | None
    retrieved_doc_ids: list[str] | None
    guardrail_action: str | None


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A row of `tool_calls`. A call without a span of its own has that of the model that asked."""

    position: int
    span_id: str
    tool_name: str
    arguments: str | None
    tool_call_status: str
    result: str | None
    error: str | None
    is_retry: bool


@dataclass(frozen=True, slots=True)
class Message:
    """A row of `conversation_messages`."""

    position: int
    span_id: str
    role: str
    content: str | None
    tool_calls: str | None
    tool_call_id: str | None


@dataclass(frozen=True, slots=True)
class Grade:
    """A row of `run_grades`."""

    dimension: str
    grader: str
    verdict: str
    score: float | None
    reason: str | None
    evidence_span_id: str | None


@dataclass(frozen=True, slots=True)
class Label:
    """A row of `human_labels`."""

    criterion: str
    reviewer: str
    score: float | None
    severity: str | None
    note: str | None
    adjudicated: bool
    span_id: str | None


@dataclass(frozen=True, slots=True)
class Judgment:
    """A row of `llm_judge_results`."""

    criterion: str
    judge_version: str
    score: float | None
    confidence: float | None
    reason: str | None
    span_id: str | None


@dataclass(frozen=True, slots=True)
class Signal:
    """A row of `user_feedback_signals`."""

    signal: str
    value: float | None
    is_negative: bool | None
    text: str | None
    span_id: str | None


@dataclass(frozen=True, slots=True)
class Outcome:
    """An `outcome.` row of `run_metrics`, without that prefix."""

    name: str
    value: float | None


@dataclass(frozen=True, slots=True)
class InspectedRun:
    """Spans, calls and messages are in the order in which they happened."""

    summary: RunSummary
    spans: list[Span]
    tool_calls: list[ToolCall]
    messages: list[Message]
    grades: list[Grade]
    labels: list[Label]
    judgments: list[Judgment]
    feedback: list[Signal]
    outcomes: list[Outcome]

    @property
    def has_steps(self) -> bool:
        """Every run has a span, so one without is older than `warehouse.step_days`."""
        return bool(self.spans)
