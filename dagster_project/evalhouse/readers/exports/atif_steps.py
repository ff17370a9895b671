"""The schema of an ATIF trajectory, and its steps as the spans of a transcript."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from evalhouse.core.records import Message, Span, ToolRequest
from evalhouse.core.values import (
    Amount,
    Count,
    Json,
    as_count,
    as_object,
    as_text,
    canonical_arguments,
    epoch_ns,
    first,
)
from evalhouse.readers.messages import read_messages
from evalhouse.readers.tool_results import reports_failure
from evalhouse.readers.transcript import ROOT_ID

# The format has no mark for a run's end, a failed call or these counts. These are its agents' own.
_ENDING_TOOLS = {"finish", "submit", "mark_task_complete", "task_complete", "final_answer"}
_ERROR_FLAGS = ("is_error", "isError", "tool_result_is_error")
_CACHE_WRITES = ("cache_write_tokens", "cache_write_input_tokens", "cache_creation_input_tokens")
_REASONING = ("reasoning_tokens", "reasoning_output_tokens")


class Reference(Struct):
    trajectory_id: str | None = None
    session_id: str | None = None
    trajectory_path: str | None = None


class _Result(Struct):
    source_call_id: str | None = None
    content: Any = None
    subagent_trajectory_ref: list[Reference] | None = None
    extra: Json | None = None


class _Observation(Struct):
    results: list[_Result] = []


class _Call(Struct):
    function_name: str
    tool_call_id: str | None = None
    arguments: Any = None


class _Metrics(Struct):
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    cached_tokens: Count | None = None
    cost_usd: Amount | None = None
    extra: Json | None = None


class _Step(Struct):
    source: Literal["system", "user", "agent"]
    timestamp: str | None = None
    model_name: str | None = None
    message: Any = None
    tool_calls: list[_Call] | None = None
    observation: _Observation | None = None
    metrics: _Metrics | None = None
    is_copied_context: bool | None = None
    llm_call_count: int | None = None
    extra: Json | None = None


class _Agent(Struct):
    name: str | None = None
    version: str | None = None
    model_name: str | None = None
    extra: Json | None = None


class _Totals(Struct):
    total_prompt_tokens: Count | None = None
    total_completion_tokens: Count | None = None
    total_cached_tokens: Count | None = None
    total_cost_usd: Amount | None = None


class Trajectory(Struct):
    agent: _Agent
    steps: list[_Step]
    schema_version: str = "ATIF-v1.0"
    session_id: str | None = None
    trajectory_id: str | None = None
    final_metrics: _Totals | None = None
    continued_trajectory_ref: str | None = None
    extra: Json | None = None
    subagent_trajectories: "list[Trajectory] | None" = None


References = list[tuple[Span, Reference]]
"""The sub-agents that a trajectory names, each with the span that started it."""


def trajectory_spans(trajectory: Trajectory) -> tuple[list[Span], References]:
    """The root and the trajectory's own calls, without those of its sub-agents."""
    root = Span("", ROOT_ID, kind="agent", name=trajectory.agent.name, status="open")
    spans, references = [root], References()
    messages: list[Message] = []
    calls: list[Span] = []
    for number, step in enumerate(trajectory.steps, 1):
        if step.is_copied_context and step.source == "agent":
            continue
        calls = []
        if step.source == "agent":
            calls = list(_calls(step, number))
            requests = tuple(ToolRequest(c.call_id, c.name or "", c.input) for c in calls)
            reply = Message("assistant", _text(step.message), requests)
            if step.llm_call_count != 0:
                messages.append(reply)
                spans.append(_model_call(step, number, reply, trajectory.agent.model_name))
            spans += calls
            if not (step.extra or {}).get("is_sidechain"):  # Claude Code's sub-agents
                _conclude(root, step, reply)
        else:
            messages.append(Message(step.source, _text(step.message)))
        for result in step.observation.results if step.observation else ():
            caller = _answer(calls, result, step, messages) or root
            references += [(caller, each) for each in result.subagent_trajectory_ref or ()]
    # An observation is optional, so only a run that stops at a call has plainly lost its result.
    if root.status == "open" and calls and not trajectory.steps[-1].observation:
        for call in calls:
            call.status = "open"
    elif trajectory.final_metrics:
        root.status = "ok"
    root.input_messages = tuple(messages)
    root.input = next((each.content for each in messages if each.role == "user"), None)
    _measure(root, trajectory)
    return spans, references


def _text(content: Any) -> str | None:
    if isinstance(content, list):
        return read_messages({"role": "user", "content": content})[0].content
    return as_text(content) or None


def _calls(step: _Step, number: int) -> Iterator[Span]:
    for place, call in enumerate(step.tool_calls or (), 1):
        span = Span("", f"t{number}.{place}", ROOT_ID, "tool", call.function_name)
        span.call_id, span.input = call.tool_call_id, canonical_arguments(call.arguments)
        span.started_ns = epoch_ns(step.timestamp)
        yield span


def _model_call(step: _Step, number: int, reply: Message, model: str | None) -> Span:
    span = Span("", f"m{number}", ROOT_ID, "model", output_messages=(reply,))
    span.model, span.started_ns = step.model_name or model, epoch_ns(step.timestamp)
    if metrics := step.metrics:
        span.input_tokens, span.output_tokens = metrics.prompt_tokens, metrics.completion_tokens
        span.cache_read_tokens, span.cost_usd = metrics.cached_tokens, metrics.cost_usd
        span.cache_write_tokens = as_count(first(metrics.extra or {}, *_CACHE_WRITES))
        span.reasoning_tokens = as_count(first(metrics.extra or {}, *_REASONING))
    return span


def _conclude(root: Span, step: _Step, reply: Message) -> None:
    """Make the root say how the run ends, were this step the agent's last."""
    root.answer = None if step.tool_calls else reply.content or ""
    for call in step.tool_calls or ():
        if call.function_name in _ENDING_TOOLS:
            handed_in = first(as_object(call.arguments), "message", "answer", "result", "summary")
            root.answer = as_text(handed_in) or reply.content or ""
    root.status = "open" if root.answer is None else "ok"


def _answer(
    calls: list[Span], result: _Result, step: _Step, messages: list[Message]
) -> Span | None:
    """Give the result to its call, and add it to the messages. Without an id it is the next's."""
    text = _text(result.content)
    named = [each for each in calls if result.source_call_id in (None, each.call_id)]
    if not named:
        messages += [Message("system", text)] if text else []
        return None
    call = next((each for each in named if each.output is None), named[-1])
    call.output = "\n".join(filter(None, (call.output, text)))
    flags = (step.extra or {} if len(calls) == 1 else {}) | (result.extra or {})
    if _has_failed(flags) or reports_failure(text):
        call.status, call.error = "error", text
    messages.append(Message("tool", text, (), call.call_id, call.status == "error"))
    return call


def _has_failed(extra: Json) -> bool:
    flags = as_object(extra.get("tool_result_metadata")) | extra
    return (
        any(flags.get(name) is True for name in _ERROR_FLAGS)
        or bool(flags.get("error"))
        or flags.get("status") in ("error", "failed")
        or flags.get("success") is False
    )


def _measure(root: Span, trajectory: Trajectory) -> None:
    own = (step for step in trajectory.steps if not step.is_copied_context)
    if times := [step.timestamp for step in own if step.timestamp]:
        root.started_ns = epoch_ns(times[0])
        root.ended_ns = epoch_ns(times[-1]) if len(times) > 1 else None
    root.model = trajectory.agent.model_name
    totals = trajectory.final_metrics or _Totals()
    root.cost_usd = totals.total_cost_usd
    # Only the cost is sure to include that of the sub-agents.
    if not trajectory.subagent_trajectories:
        root.input_tokens, root.cache_read_tokens = (
            totals.total_prompt_tokens,
            totals.total_cached_tokens,
        )
        root.output_tokens = totals.total_completion_tokens
