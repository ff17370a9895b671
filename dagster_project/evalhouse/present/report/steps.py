"""A run beside the baseline's run of the same task, around the span that matters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from evalhouse.analyse.diffs.alignment import Key, align
from evalhouse.core.runs import InspectedRun, load_runs
from evalhouse.core.runs.tree import run_tree
from evalhouse.core.runs.values import RunSummary, Span
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.steps import UNPUBLISHED_STEPS

STEPS_BEFORE, STEPS_AFTER = 7, 4


class Pointer(NamedTuple):
    """Two runs to show, and the span to look at. A step that was left out is in the baseline."""

    run_id: str
    span_id: str | None
    baseline_run_id: str | None
    baseline_span_id: str | None = None


@dataclass(frozen=True)
class Step:
    span: Span
    said: str | None
    """A model's own words."""

    @property
    def is_plumbing(self) -> bool:
        is_silent = self.span.kind in ("agent", "model", "other") and not self.said
        return is_silent and self.span.status == "ok"


@dataclass(frozen=True)
class Line:
    baseline: Step | None
    candidate: Step | None
    is_marked: bool


@dataclass(frozen=True)
class SideBySide:
    """`earlier` and `later` count the lines that are left out. `lacking` says whose steps are."""

    baseline: RunSummary | None
    candidate: RunSummary
    lines: list[Line]
    earlier: int
    later: int
    lacking: str | None = None


def side_by_side(db: Connection, pointers: Sequence[Pointer]) -> dict[Pointer, SideBySide]:
    wanted = [run for each in pointers for run in (each.run_id, each.baseline_run_id) if run]
    runs = load_runs(db, wanted, steps_only=True) if wanted else {}
    return {each: _shown(runs, each) for each in pointers}


def _shown(runs: dict[str, InspectedRun], pointer: Pointer) -> SideBySide:
    """Beside a run whose steps are not published, the other's would all look new."""
    baseline, candidate = runs.get(pointer.baseline_run_id or ""), runs[pointer.run_id]
    why = f"steps are no longer published. They are {UNPUBLISHED_STEPS}."
    if not candidate.has_steps:
        summary = baseline.summary if baseline else None
        return SideBySide(summary, candidate.summary, [], 0, 0, f"The candidate's {why}")
    if baseline and not baseline.has_steps:
        return replace(_lined_up(None, candidate, pointer), lacking=f"The baseline's {why}")
    return _lined_up(baseline, candidate, pointer)


def _lined_up(
    baseline: InspectedRun | None, candidate: InspectedRun, pointer: Pointer
) -> SideBySide:
    old, new = _steps(baseline) if baseline else [], _steps(candidate)
    # Silent model calls are all alike, and would pull the steps that matter out of line.
    if not any(step.span.span_id == pointer.span_id and step.is_plumbing for step in new):
        old, new = ([step for step in side if not step.is_plumbing] for side in (old, new))
    lines = []
    for i, j in align([_key(step) for step in old], [_key(step) for step in new]):
        left, right = None if i is None else old[i], None if j is None else new[j]
        is_marked = (
            right is not None and right.span.span_id == pointer.span_id
            if pointer.span_id
            else left is not None and left.span.span_id == pointer.baseline_span_id
        )
        if is_marked or not all(step.is_plumbing for step in (left, right) if step):
            lines.append(Line(left, right, is_marked))
    focus = next((n for n, line in enumerate(lines) if line.is_marked), len(lines))
    start, end = max(focus - STEPS_BEFORE, 0), focus + STEPS_AFTER + 1
    summary = baseline.summary if baseline else None
    return SideBySide(summary, candidate.summary, lines[start:end], start, len(lines[end:]))


def _steps(run: InspectedRun) -> list[Step]:
    said = {m.span_id: m.content for m in run.messages if m.role == "assistant" and m.content}
    return [
        Step(node.span, said.get(node.span.span_id) if node.span.kind == "model" else None)
        for node in run_tree(run).nodes
    ]


def _key(step: Step) -> Key:
    span = step.span
    if span.kind == "model":
        return Key(span.kind, "text" if step.said else "", None, span.status)
    return Key(span.kind, span.name or "", span.input, span.status)
