"""A run as a tree of steps, with what was said about each step beside it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from evalhouse.core.runs.values import InspectedRun, Span, ToolCall


@dataclass(frozen=True, slots=True)
class Note:
    """A grade, label, judgment, feedback signal or outcome.

    Attributes:
        by: A grade's dimension, a label's reviewer or a judgment's judge version.
        verdict: A grade's verdict, a label's severity, or `negative` for such feedback.
    """

    kind: Literal["grade", "label", "judgment", "feedback", "outcome"]
    name: str
    span_id: str | None
    score: float | None
    by: str | None = None
    verdict: str | None = None
    text: str | None = None


@dataclass(frozen=True, slots=True)
class Node:
    """A span, at its depth in the tree."""

    depth: int
    span: Span
    notes: list[Note]


@dataclass(frozen=True, slots=True)
class RunTree:
    """`nodes` has each parent before its children. `notes` are those that name no known span."""

    nodes: list[Node]
    notes: list[Note]


def run_tree(run: InspectedRun) -> RunTree:
    span_ids = {span.span_id for span in run.spans}
    notes: defaultdict[str | None, list[Note]] = defaultdict(list)
    for note in _notes(run):
        notes[note.span_id if note.span_id in span_ids else None].append(note)
    tool_span_ids = {span.span_id for span in run.spans if span.kind == "tool"}
    requests = defaultdict(list)
    for call in run.tool_calls:
        if call.span_id not in tool_span_ids:
            requests[call.span_id].append(call)
    nodes = []
    for depth, span in _depth_first(run.spans):
        nodes.append(Node(depth, span, notes[span.span_id]))
        nodes += (Node(depth + 1, _as_span(call, span), []) for call in requests[span.span_id])
    return RunTree(nodes, notes[None])


def _depth_first(spans: list[Span]) -> Iterator[tuple[int, Span]]:
    """Every span once. One whose parent is missing, or that lies on a cycle, starts a tree."""
    children = defaultdict(list)
    for span in spans:
        children[span.parent_span_id].append(span)
    unseen = {span.span_id for span in spans}
    tops = [span for span in spans if span.parent_span_id not in unseen]
    stack = [(0, span) for span in reversed(tops + spans)]
    while stack:
        depth, span = stack.pop()
        if span.span_id in unseen:
            unseen.remove(span.span_id)
            yield depth, span
            stack += ((depth + 1, child) for child in reversed(children[span.span_id]))


def _as_span(call: ToolCall, asker: Span) -> Span:
    """A call that has no span of its own is known by the id of the span that asked for it."""
    return replace(
        asker,
        kind="tool",
        name=call.tool_name,
        status=call.tool_call_status,
        error=call.error,
        input=call.arguments,
        output=call.result,
        latency_ms=None,
        model_name=None,
        input_tokens=None,
        output_tokens=None,
        cost_usd=None,
    )


def _notes(run: InspectedRun) -> Iterator[Note]:
    for g in sorted(run.grades, key=lambda grade: grade.verdict not in ("fail", "error")):
        yield Note("grade", g.grader, g.evidence_span_id, g.score, g.dimension, g.verdict, g.reason)
    for label in run.labels:
        by = f"{label.reviewer}, adjudicated" if label.adjudicated else label.reviewer
        yield Note(
            "label", label.criterion, label.span_id, label.score, by, label.severity, label.note
        )
    for j in run.judgments:
        yield Note("judgment", j.criterion, j.span_id, j.score, j.judge_version, text=j.reason)
    for f in run.feedback:
        verdict = "negative" if f.is_negative else None
        yield Note("feedback", f.signal, f.span_id, f.value, verdict=verdict, text=f.text)
    for outcome in run.outcomes:
        yield Note("outcome", outcome.name, None, outcome.value)
