"""Trajectories in the Agent Trajectory Interchange Format, which Harbor's agents write."""

import re
from collections.abc import Iterator, Mapping

import msgspec
from msgspec import Raw

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Record, Run, Span
from evalhouse.core.values import identifier
from evalhouse.readers.exports.atif_steps import Reference, References, Trajectory, trajectory_spans
from evalhouse.readers.loose_spans import awaited_agent, loosened, renamed
from evalhouse.readers.payloads import mark_unread
from evalhouse.readers.runs.envelope import run_attributes
from evalhouse.readers.transcript import ROOT_ID

_CONTINUATION = re.compile(r"-cont-\d+\Z")
_LAST_PART = "last"
_STAND_IN_IDS = ("", "unknown", "agent-session", "dsh-session", "copilot-sdk")

_decode = msgspec.json.Decoder(Trajectory, strict=False).decode


def recognises(keys: Mapping[str, Raw]) -> bool:
    if "steps" not in keys or "agent" not in keys:
        return False
    if "schema_version" in keys:
        return b"ATIF" in bytes(keys["schema_version"])
    return b'"step_id"' in bytes(keys["steps"]) and "run_id" not in keys


def read(document: bytes) -> Iterator[Record]:
    """One run, or where a run has several files, this file's share of its spans."""
    trajectory = _decode(document)
    if not trajectory.schema_version.startswith("ATIF-v1."):
        raise BadRecordError("Only version 1 of ATIF is read. Convert the trajectory to it.")
    spans, references = trajectory_spans(trajectory)
    root = spans[0]
    root.attributes = run_attributes({**(trajectory.extra or {}), "agent": {"name": root.name}})
    if trajectory.agent.version:
        root.resource = {"service.version": trajectory.agent.version}
    session, elsewhere = _session(trajectory), _not_embedded(trajectory, references)
    if not all(_names(session, reference) for _, reference in elsewhere):
        mark_unread(next((each for each in spans if each.kind == "model"), root), "subagent")
    if session and _may_have_other_files(trajectory, elsewhere):
        yield from _share(trajectory, session, spans, references)
        return
    for inner in _subagents(trajectory, root, references):
        _insert(spans, inner)
    yield Run(session or trajectory.trajectory_id, spans)


def _session(trajectory: Trajectory) -> str | None:
    """The id of the run. Some agents write one word for every run, which is no id."""
    session = _CONTINUATION.sub("", _parent_session(trajectory) or trajectory.session_id or "")
    return None if session in (*_STAND_IN_IDS, trajectory.agent.name) else session


def _parent_session(trajectory: Trajectory) -> str | None:
    return identifier((trajectory.agent.extra or {}).get("parent_session_id"))


def _is_continuation(trajectory: Trajectory) -> bool:
    has_copies = any(step.is_copied_context for step in trajectory.steps)
    return has_copies or bool(_CONTINUATION.search(trajectory.session_id or ""))


def _not_embedded(trajectory: Trajectory, references: References) -> References:
    embedded = {each.trajectory_id for each in trajectory.subagent_trajectories or ()}
    return [pair for pair in references if pair[1].trajectory_id not in embedded]


def _names(session: str | None, reference: Reference) -> bool:
    """Whether it is to a file that names this session. No other can be told to belong to it."""
    return bool(
        session and reference.trajectory_path and (reference.session_id or "").startswith(session)
    )


def _may_have_other_files(trajectory: Trajectory, references: References) -> bool:
    return bool(
        trajectory.trajectory_id not in (None, trajectory.session_id)
        or trajectory.continued_trajectory_ref
        or _parent_session(trajectory)
        or _is_continuation(trajectory)
        or any(reference.trajectory_path for _, reference in references)
    )


def _subagents(trajectory: Trajectory, root: Span, references: References) -> Iterator[list[Span]]:
    """The spans of each embedded trajectory at any depth, under the call that started it."""
    callers = {reference.trajectory_id: caller for caller, reference in references}
    for number, embedded in enumerate(trajectory.subagent_trajectories or (), 1):
        spans, inner_references = trajectory_spans(embedded)
        caller = callers.get(embedded.trajectory_id, root)
        yield _as_subagent(spans, f"{root.span_id}/a{number}", caller.span_id)
        yield from _subagents(embedded, spans[0], inner_references)


def _as_subagent(spans: list[Span], span_id: str, parent_id: str) -> list[Span]:
    root = spans[0]
    root.output, root.answer, root.status = root.answer, None, "ok"
    return renamed(spans, span_id, parent_id)


def _insert(spans: list[Span], inner: list[Span]) -> None:
    """Put a sub-agent's spans after those of its caller, or first if no call started it."""
    after = 1 + [span.span_id for span in spans].index(inner[0].parent_span_id or ROOT_ID)
    spans[after:after] = inner


def _share(
    trajectory: Trajectory, session: str, spans: list[Span], references: References
) -> Iterator[Span]:
    root, is_continued = spans[0], bool(trajectory.continued_trajectory_ref)
    own_id = trajectory.trajectory_id or trajectory.session_id or ROOT_ID
    if _parent_session(trajectory):
        root.attributes = root.resource = None
        _as_subagent(spans, own_id, ROOT_ID)
    elif _is_continuation(trajectory):
        renamed(spans, f"{own_id}@{root.started_ns}" if is_continued else _LAST_PART, None)
    else:
        renamed(spans, trajectory.trajectory_id or ROOT_ID, None)
    if is_continued or root.span_id == _LAST_PART:
        root.ended_ns = root.ended_ns or root.started_ns
        # A part's totals may be its own, or those of the run so far.
        root.input_tokens = root.output_tokens = root.cache_read_tokens = root.cost_usd = None
    if is_continued:
        root.answer, root.status = None, "ok"
        yield Span(session, _LAST_PART, kind="agent", status="open")
    for caller, reference in _not_embedded(trajectory, references):
        if _names(session, reference):
            agent_id = reference.trajectory_id or reference.session_id or ""
            yield from awaited_agent(session, agent_id, caller.span_id)
    for each in (spans, *_subagents(trajectory, root, references)):
        yield from loosened(each, session)
