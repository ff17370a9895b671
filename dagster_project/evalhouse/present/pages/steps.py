"""A run beside the baseline's run of the same task, around the span that matters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

from evalhouse.analyse.diffs.alignment import Key, align
from evalhouse.core.runs import InspectedRun, load_runs
from evalhouse.core.runs.steps import Step, earlier_steps, story
from evalhouse.core.runs.tree import Node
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
        [node for node in _told(run) if not _is_silent(node)] for run in (baseline, candidate)
    )
    pairs = _pairs(old, new)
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
    old, new = _told(baseline) if baseline else [], _told(candidate)
    meant = _meant(candidate, new, pointer.span_id)
    if baseline and not pointer.span_id:
        meant = _meant(baseline, old, pointer.baseline_span_id)
    # Silent model calls are all alike, and would pull the steps that matter out of line.
    if not any(map(_is_silent, meant)):
        old, new = ([node for node in side if not _is_silent(node)] for side in (old, new))
    marked, lines = set(map(id, meant)), []
    for pair in _pairs(old, new):
        is_marked = not marked.isdisjoint(map(id, pair))
        if is_marked or not all(_is_silent(node) for node in pair if node):
            lines.append(Line(*pair, is_marked))
    focus = next((n for n, line in enumerate(lines) if line.is_marked), len(lines))
    start, end = max(focus - STEPS_BEFORE, 0), focus + STEPS_AFTER + 1
    return SideBySide(baseline, candidate, lines[start:end], start, len(lines[end:]))


def _told(run: InspectedRun) -> list[Node]:
    """The run's story after the opening question, which a page shows above it, and its end."""
    steps = [
        step
        for step in (*earlier_steps(run), *story(run))
        if step.kind != "system" and (step.kind, step.span_id) != ("agent", run.root_span_id)
    ]
    if steps and (steps[0].kind, steps[0].text) == ("user", run.input):
        del steps[0]
    if run.error or not run.final_output:
        steps.append(Step("end", run.root_span_id, name=run.terminal_state, error=run.error))
    return [Node(0, step, [], step.text) for step in steps]


def _meant(run: InspectedRun, nodes: list[Node], span_id: str | None) -> list[Node]:
    """The steps that a span stands for: what the agent did in it, never what it was told."""
    own = [node for node in nodes if span_id and node.step.span_id == span_id]
    for kind in ("tool", "end", "answer", "assistant"):
        if found := [node for node in own if node.step.kind == kind]:
            return found if kind == "tool" else found[-1:]
    acts = [node for node in own if node.step.kind != "user"]
    return acts or (nodes[-1:] if span_id == run.root_span_id else own[-1:])


def _pairs(old: list[Node], new: list[Node]) -> list[tuple[Node | None, Node | None]]:
    return [
        (None if i is None else old[i], None if j is None else new[j])
        for i, j in align([_key(node) for node in old], [_key(node) for node in new])
    ]


def _is_silent(node: Node) -> bool:
    return node.step.is_wrapper and not node.step.flag


def _key(node: Node) -> Key:
    step = node.step
    if step.kind == "model":
        return Key(step.kind, "", None, step.status)
    return Key(step.kind, step.name or "", step.input, step.flag or step.status)
