"""A run as a tree of steps, with what was said about each step beside it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from evalhouse.core.runs.steps import Step, call_steps, span_step
from evalhouse.core.runs.values import InspectedRun, InspectedSpan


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
    """A step at its depth in the tree. `said` is what the model said, if it is a model call."""

    depth: int
    step: Step
    notes: list[Note]
    said: str | None = None


@dataclass(frozen=True, slots=True)
class RunTree:
    """`nodes` has each parent before its children. `notes` are those that name no known span."""

    nodes: list[Node]
    notes: list[Note]


def run_tree(run: InspectedRun) -> RunTree:
    """Nest the run's spans. A call without a span stands under the span that asked for it."""
    span_ids = {span.span_id for span in run.spans}
    notes: defaultdict[str | None, list[Note]] = defaultdict(list)
    for note in _notes(run):
        notes[note.span_id if note.span_id in span_ids else None].append(note)
    calls = defaultdict(list)
    for call in call_steps(run):
        calls[call.span_id].append(call)
    replies = {m.span_id: m.content for m in run.messages if m.role == "assistant" and m.content}
    nodes = []
    for depth, span in _depth_first(run.spans):
        own = calls[span.span_id]
        step = own.pop(0) if own and span.kind == "tool" else span_step(span)
        said = replies.get(span.span_id) if span.kind == "model" else None
        nodes.append(Node(depth, step, notes[span.span_id], said))
        nodes += (Node(depth + 1, call, []) for call in own)
    return RunTree(nodes, notes[None])


def _depth_first(spans: list[InspectedSpan]) -> Iterator[tuple[int, InspectedSpan]]:
    """Yield each span once, with its depth. One without a parent, or on a cycle, starts a tree."""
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
