"""A run beside the baseline's run of the same task, around the span that matters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from evalhouse.analyse.diffs.alignment import Key, align
from evalhouse.core.runs import InspectedRun, load_runs
from evalhouse.core.runs.tree import Node, run_tree
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.steps import UNPUBLISHED_STEPS

STEPS_BEFORE, STEPS_AFTER = 7, 4
_MOST_LINES = 200


class Pointer(NamedTuple):
    """Two runs to show, and the span to look at. A step that was left out is in the baseline."""

    run_id: str
    span_id: str | None
    baseline_run_id: str | None
    baseline_span_id: str | None = None


@dataclass(frozen=True)
class Line:
    baseline: Node | None
    candidate: Node | None
    is_marked: bool


@dataclass(frozen=True)
class SideBySide:
    """Two runs, line by line.

    Attributes:
        earlier: How many lines are left out before `lines`, as `later` counts those after.
        lacking: Says so if a run's steps are not published.
    """

    baseline: InspectedRun | None
    candidate: InspectedRun
    lines: list[Line]
    earlier: int
    later: int
    lacking: str | None = None


def side_by_side(db: Connection, pointers: Sequence[Pointer]) -> dict[Pointer, SideBySide]:
    wanted = [run for each in pointers for run in (each.run_id, each.baseline_run_id) if run]
    runs = load_runs(db, wanted, steps_only=True) if wanted else {}
    return {each: _shown(runs, each) for each in pointers}


def at_first_difference(baseline: InspectedRun, candidate: InspectedRun) -> SideBySide:
    """Two whole runs, marked at the first step that differs, or else at the first other words."""
    old, new = (
        [node for node in run_tree(run).nodes if not _is_silent(node)]
        for run in (baseline, candidate)
    )
    pairs = [
        (None if i is None else old[i], None if j is None else new[j])
        for i, j in align([_key(node) for node in old], [_key(node) for node in new])
    ]
    acts = (n for n, (a, b) in enumerate(pairs) if not (a and b) or _key(a) != _key(b))
    words = (n for n, (a, b) in enumerate(pairs) if a and b and a.said != b.said)
    first = next(chain(acts, words), None)
    lines = [Line(*pair, is_marked=n == first) for n, pair in enumerate(pairs)]
    start = max((first or 0) - _MOST_LINES // 2, 0)
    end = start + _MOST_LINES
    return SideBySide(baseline, candidate, lines[start:end], start, len(lines[end:]))


def _shown(runs: dict[str, InspectedRun], pointer: Pointer) -> SideBySide:
    """Line up two runs. If the baseline's steps are not published, show the candidate alone."""
    baseline, candidate = runs.get(pointer.baseline_run_id or ""), runs[pointer.run_id]
    why = f"steps are no longer published. They are {UNPUBLISHED_STEPS}."
    if not candidate.has_steps:
        return SideBySide(baseline, candidate, [], 0, 0, f"The candidate's {why}")
    if baseline and not baseline.has_steps:
        return replace(_lined_up(None, candidate, pointer), lacking=f"The baseline's {why}")
    return _lined_up(baseline, candidate, pointer)


def _lined_up(
    baseline: InspectedRun | None, candidate: InspectedRun, pointer: Pointer
) -> SideBySide:
    old, new = run_tree(baseline).nodes if baseline else [], run_tree(candidate).nodes
    # Silent model calls are all alike, and would pull the steps that matter out of line.
    if not any(node.step.span_id == pointer.span_id and _is_silent(node) for node in new):
        old, new = ([node for node in side if not _is_silent(node)] for side in (old, new))
    lines = []
    for i, j in align([_key(node) for node in old], [_key(node) for node in new]):
        left, right = None if i is None else old[i], None if j is None else new[j]
        is_marked = (
            right is not None and right.step.span_id == pointer.span_id
            if pointer.span_id
            else left is not None and left.step.span_id == pointer.baseline_span_id
        )
        if is_marked or not all(_is_silent(node) for node in (left, right) if node):
            lines.append(Line(left, right, is_marked))
    focus = next((n for n, line in enumerate(lines) if line.is_marked), len(lines))
    start, end = max(focus - STEPS_BEFORE, 0), focus + STEPS_AFTER + 1
    return SideBySide(baseline, candidate, lines[start:end], start, len(lines[end:]))


def _is_silent(node: Node) -> bool:
    return node.step.is_wrapper and not (node.said or node.step.flag)


def _key(node: Node) -> Key:
    step = node.step
    if step.kind == "model":
        return Key(step.kind, "text" if node.said else "", None, step.status)
    return Key(step.kind, step.name or "", step.input, step.status)
