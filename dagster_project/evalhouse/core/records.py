"""What readers produce and the raw tables store. No later step knows a record's format."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

Kind = Literal["traces", "feedback", "labels", "judgments", "outcomes", "tasks"]

SpanKind = Literal[
    "agent",
    "model",
    "tool",
    "retrieval",
    "guardrail",
    "handoff",
    "embedding",
    "evaluator",
    "approval",
    "argument_validated",
    "effect_claimed",
    "effect_completed",
    "other",
]
SpanStatus = Literal["ok", "error", "blocked", "open", "waiting", "silent", "unclear"]
Role = Literal["system", "user", "assistant", "tool"]
GuardrailAction = Literal["allow", "block", "modify", "flag"]

SPAN_PREFIX = "span:"
"""With a span's id, it stands for the run of a score that names only that span."""

Attributes = dict[str, Any]
"""Flat, with dotted keys. Values are JSON scalars or lists.

A run is described by the attributes of its spans, under these names: `task_id`, `agent_version`,
`prompt_version`, `model_name`, `trial`, `origin`, `conversation_id`, `cluster_id`, `tenant`,
`retry_count`, `cohorts.NAME`, `outcomes.NAME` (a number or a boolean), `tool_versions.NAME` and
`environment.NAME`. Readers lift a user's metadata out of its wrapper, so that `metadata.task_id`
arrives as `task_id`. An event may also carry `work_id`, `receipt_id` and `tenant`.
"""


class ToolRequest(Struct, frozen=True, gc=False):
    """A model's request to call a tool. `arguments` is canonical JSON."""

    call_id: str | None
    name: str
    arguments: str | None


class Message(Struct, frozen=True, cache_hash=True, gc=False):
    """One turn of a conversation, without hidden reasoning.

    Equal messages are stored once, so a model's output must equal its echo in a later input. A
    tool's result is always a message of its own, with the role `tool`.
    """

    role: Role
    content: str | None = None
    tool_calls: tuple[ToolRequest, ...] = ()
    tool_call_id: str | None = None
    is_error: bool = False


class Span(Struct, gc=False):
    """One step of a run. None means that the source does not say.

    Attributes:
        trace_id: The run's id. Empty within a `Run`, which names it.
        name: The tool's name on a tool span and its events, the target on a handoff.
        status: `open` is a call without a result, or a run that stops before its end. `waiting` is
            a pause. `silent` is a tool span that either paused or returned nothing, which only
            later spans tell. `unclear` is a decision that says neither yes nor no.
        latency_ms: Only for a source that gives a duration without both times.
        input_tokens: Includes `cache_read_tokens` and `cache_write_tokens`.
        output_tokens: Includes `reasoning_tokens`.
        input: A tool's arguments as canonical JSON, a retrieval's query, or what the user asked
            of an agent.
        output: A tool's result, or the retrieved documents.
        answer: The text that an agent or root span gave back to the user.
        input_messages: What a model was sent, or a whole transcript on its root span.
        defect: Why the source's shape is wrong here. It makes the run `malformed`.
        part: Names a fragment, for a source that describes one span in several records. The span
            itself is the part "". Fragments apply in the order of their names: each fills or
            replaces values, and adds its messages. `other` and `ok` replace nothing.
        attributes: Whatever no other field holds.
        resource: The attributes of the process that wrote the span.
    """

    trace_id: str
    span_id: str
    parent_span_id: str | None = None
    kind: SpanKind = "other"
    name: str | None = None
    status: SpanStatus = "ok"
    error: str | None = None
    started_ns: int | None = None
    ended_ns: int | None = None
    latency_ms: float | None = None
    model: str | None = None
    response_id: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None
    call_id: str | None = None
    input: str | None = None
    output: str | None = None
    answer: str | None = None
    doc_ids: tuple[str, ...] | None = None
    guardrail_action: GuardrailAction | None = None
    defect: str | None = None
    part: str = ""
    input_messages: tuple[Message, ...] = ()
    output_messages: tuple[Message, ...] = ()
    attributes: Attributes | None = None
    resource: Attributes | None = None


class Run(Struct, gc=False):
    """A run that arrives whole, so that a later version replaces all of its spans.

    The root comes first, and is the only span without a parent. The others follow in the order in
    which they happened. Tokens and cost on the root are the run's totals. Without a `run_id`, the
    run is named by its content and its occurrence number in the file.
    """

    run_id: str | None
    spans: list[Span]


class Label(Struct, gc=False):
    """A person's score. None is a stated "not enough evidence". `withdrawn` takes one back."""

    run_id: str
    criterion: str
    score: float | None
    reviewer: str
    labeled_at: datetime | None = None
    span_id: str | None = None
    severity: str | None = None
    note: str | None = None
    adjudicated: bool = False
    criterion_version: str | None = None
    withdrawn: bool = False
    step_id: str | None = None
    """The span that is scored, if the whole run is not. `span_id` only points at evidence."""


class Judgment(Struct, gc=False):
    """A judge's score. None is a stated "not enough evidence".

    With `other_run_id` it is a preference: 1 for this run, 0 for the other, 0.5 for a tie. This
    run was shown first, unless `is_swapped`.
    """

    run_id: str
    criterion: str
    score: float | None
    judge_version: str
    judged_at: datetime | None = None
    confidence: float | None = None
    reason: str | None = None
    span_id: str | None = None
    other_run_id: str | None = None
    is_swapped: bool = False
    step_id: str | None = None


class Feedback(Struct, gc=False):
    """A user's reaction to a run. Without a `value`, the signal simply occurred."""

    run_id: str
    signal: str
    value: float | None = None
    text: str | None = None
    created_at: datetime | None = None
    span_id: str | None = None


class Outcome(Struct, gc=False):
    """Something measured after the run."""

    run_id: str
    name: str
    value: float
    observed_at: datetime | None = None
    step_id: str | None = None


class Task(Struct, gc=False):
    """One case of the suite. `expected_tools`, `contract` and `attributes` are canonical JSON."""

    task_id: str
    input: str | None = None
    ideal: str | None = None
    expected_tools: str | None = None
    contract: str | None = None
    cluster_id: str | None = None
    cohorts: dict[str, str] = {}
    sets: tuple[str, ...] = ()
    attributes: str | None = None


class Rejection(Struct, gc=False):
    """A record that was refused. `line` counts from 1; None is the whole file or document."""

    reason: str
    line: int | None = None
    mentions: tuple[str, ...] = ()
    """Hashes of the ids that it names. See `readers.mentions`."""
    is_cut_off: bool = False
    """Whether the file ends or cannot be read from here on, so that more records may be lost."""


Record = Span | Run | Label | Judgment | Feedback | Outcome | Task | Rejection
