"""The results of tau2-bench: one file, or an index and a file for each simulation."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Raw, Struct

from evalhouse.core.records import Message, Record, Run, Span
from evalhouse.core.values import Amount, Json, as_object, epoch_ns
from evalhouse.readers.exports.metadata import attributes_of
from evalhouse.readers.messages import read_request
from evalhouse.readers.parts import read_each
from evalhouse.readers.transcript import transcript_spans
from evalhouse.readers.usage import set_provider_usage

_CRASHES = {"agent_error", "context_window_exceeded", "timeout", "unexpected_error"}
_LIMITS = {"max_steps", "too_many_errors"}
# tau2-bench leaves these out of its own figures.
_UNSCORED = "infrastructure_error"


class _Message(Struct):
    role: str = "tool"
    content: str | None = None
    id: str | None = None
    tool_calls: list[Json] | None = None
    tool_messages: "list[_Message] | None" = None
    requestor: str = "assistant"
    error: bool = False
    cost: Amount | None = None
    usage: Json | None = None


class _Tick(Struct):
    agent_chunk: _Message | None = None
    user_chunk: _Message | None = None
    agent_tool_calls: list[Json] = []
    agent_tool_results: list[_Message] = []


class _Reward(Struct):
    reward: float | None = None
    reward_breakdown: dict[str, float] | None = None


class _Simulation(Struct):
    id: str
    task_id: str | int
    trial: int | None = None
    start_time: str | None = None
    duration: Amount | None = None
    termination_reason: str | None = None
    agent_cost: Amount | None = None
    reward: float | None = None
    reward_info: _Reward | None = None
    messages: list[_Message] | None = None
    ticks: list[_Tick] | None = None


class _Info(Struct):
    agent_info: Json = {}
    user_info: Json = {}
    environment_info: Json = {}


class _Results(Struct):
    info: _Info
    simulations: list[Raw] = []
    simulation_index: list[Raw] | None = None


_decode_simulation = msgspec.json.Decoder(_Simulation).decode


def recognises(keys: Mapping[str, Raw]) -> bool:
    if "info" in keys and ("simulations" in keys or "simulation_index" in keys):
        return True
    return all(key in keys for key in ("id", "task_id", "termination_reason", "reward_info"))


def read(document: bytes) -> Iterator[Record]:
    if "task_id" in msgspec.json.decode(document, type=dict[str, Raw]):
        return _run(None, document)
    results = msgspec.json.decode(document, type=_Results)
    simulations = results.simulations or results.simulation_index or ()
    return read_each("simulation", simulations, partial(_run, results.info))


def _run(info: _Info | None, document: bytes | Raw) -> Iterator[Run]:
    """A simulation in a file of its own gets its task and version from its row in the index."""
    simulation = _decode_simulation(document)
    said = list(_agents_view(simulation.messages or _from_ticks(simulation.ticks or [])))
    root, *steps = transcript_spans([_plain(each) for each in said])
    replies = [each for each in said if each.role == "assistant"]
    calls = [step for step in steps if step.kind == "model"]
    for call, reply in zip(calls, replies, strict=True):
        call.cost_usd = reply.cost or None  # It is 0 for a model whose price is not known.
        if reply.usage:
            set_provider_usage(call, reply.usage)
    if said and said[0].role == "assistant" and not (said[0].usage or said[0].tool_calls):
        steps.remove(calls[0])  # The greeting is the benchmark's, and no model wrote it.
    _describe(root, simulation, info)
    if said and said[-1].tool_calls and simulation.termination_reason in _LIMITS:
        root.status, root.error = "error", simulation.termination_reason  # The call never ran.
    for call in calls:
        call.model = root.model
    yield Run(simulation.id, [root, *steps])


def _agents_view(messages: list[_Message]) -> Iterator[_Message]:
    """The messages without the simulated user's own tool calls, which the agent never sees."""
    for message in messages:
        for each in message.tool_messages or (message,):
            if each.requestor != "user" and (each.role != "user" or not each.tool_calls):
                yield each


def _from_ticks(ticks: list[_Tick]) -> list[_Message]:
    """The messages of a voice call, in which both sides speak a few letters at a time."""
    pieces: list[_Message] = []
    for tick in ticks:
        pieces += [each for each in (tick.user_chunk, tick.agent_chunk) if each and each.content]
        if tick.agent_tool_calls:
            pieces.append(_Message("assistant", tool_calls=tick.agent_tool_calls))
        pieces += tick.agent_tool_results
    messages: list[_Message] = []
    for role, same in groupby(pieces, lambda piece: piece.role):
        group = list(same)
        text = "".join(each.content or "" for each in group)
        calls = [call for each in group for call in each.tool_calls or () if role == "assistant"]
        messages += group if role == "tool" else [_Message(role, text, tool_calls=calls)]
    return messages


def _plain(message: _Message) -> Message:
    match message.role:
        case "tool":
            return Message("tool", message.content, (), message.id or None, message.error)
        case "assistant":
            calls = (
                read_request({**c, "id": c.get("id") or None}) for c in message.tool_calls or ()
            )
            return Message("assistant", message.content or None, tuple(calls))
    return Message("user" if message.role == "user" else "system", message.content or None)


def _describe(root: Span, simulation: _Simulation, info: _Info | None) -> None:
    reason = simulation.termination_reason
    if reason in _CRASHES or reason == _UNSCORED:
        root.status, root.error = "error", reason
    root.started_ns, root.cost_usd = epoch_ns(simulation.start_time), simulation.agent_cost or None
    root.latency_ms = None if simulation.duration is None else simulation.duration * 1000
    earned = simulation.reward_info or _Reward(simulation.reward)
    parts = {f"reward_{key.lower()}": part for key, part in (earned.reward_breakdown or {}).items()}
    noted: dict[str, Any] = {"termination_reason": reason, "trial": simulation.trial}
    noted["outcomes"] = None if reason == _UNSCORED else {"reward": earned.reward, **parts}
    if info:
        agent, domain = as_object(info.agent_info), info.environment_info.get("domain_name")
        root.model = str(agent["llm"]) if agent.get("llm") else None
        names = (agent.get("implementation"), root.model)
        version = "/".join(str(name) for name in names if name not in (None, "llm_agent"))
        root.resource = {"service.version": version} if version else None
        noted |= {
            "task_id": f"{domain}/{simulation.task_id}" if domain else str(simulation.task_id),
            "cohorts": {"domain": domain},
            "model_name": root.model,
            "user_model": info.user_info.get("llm"),
        }
    root.attributes = attributes_of(noted)
