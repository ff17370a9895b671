"""A run's steps as a tree on a timeline, and the places where it went wrong."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from evalhouse.analyse.metrics import direction
from evalhouse.core.config.rubric import Criterion
from evalhouse.core.runs import InspectedRun
from evalhouse.core.runs.tree import Node, Note, run_tree


class Remark(NamedTuple):
    """A note, and whether it speaks against the run."""

    note: Note
    is_bad: bool


@dataclass(frozen=True)
class Placed:
    """A step, numbered from 1. `start` and `length` are shares of the run, None without times."""

    number: int
    node: Node
    remarks: list[Remark]
    start: float | None
    length: float

    @property
    def has_failed(self) -> bool:
        return self.node.step.status == "error" or any(each.is_bad for each in self.remarks)


class Failure(NamedTuple):
    """What went wrong at a step, or with None in the whole run. `text` is the first reason."""

    step: Placed | None
    names: list[str]
    text: str | None


@dataclass(frozen=True)
class Timeline:
    """`remarks` are those on the whole run. `length_ms` is None if no step has a time."""

    steps: list[Placed]
    remarks: list[Remark]
    length_ms: float | None

    @property
    def failures(self) -> list[Failure]:
        """In the order of the steps, and then those of the whole run."""
        found = [_failure(each, each.remarks) for each in self.steps if each.has_failed]
        return [each for each in (*found, _failure(None, self.remarks)) if each.names]


def timeline(
    run: InspectedRun, starts_ms: Mapping[str, float], rubric: Mapping[str, Criterion]
) -> Timeline:
    """`starts_ms` has the start of each span that has one, by its id."""
    tree = run_tree(run)
    zero = min(starts_ms.values(), default=0)
    ends = (starts_ms[s.span_id] + (s.latency_ms or 0) for s in run.spans if s.span_id in starts_ms)
    whole = max(ends, default=zero) - zero

    def placed(number: int, node: Node) -> Placed:
        remarks, span = [Remark(n, _is_bad(n, rubric)) for n in node.notes], node.step.span
        if not (whole > 0 and span and span.span_id in starts_ms):
            return Placed(number, node, remarks, None, 0)
        start = starts_ms[span.span_id] - zero
        return Placed(number, node, remarks, start / whole, max(span.latency_ms or 0, 0) / whole)

    return Timeline(
        [placed(n, _with_answer(node, run)) for n, node in enumerate(tree.nodes, 1)],
        [Remark(note, _is_bad(note, rubric)) for note in tree.notes],
        whole if whole > 0 else None,
    )


def _with_answer(node: Node, run: InspectedRun) -> Node:
    """The answer's grades stand at its span, which may record no more than the question."""
    is_answer = node.step.span_id == (run.answer_span_id or run.root_span_id)
    lacks_it = is_answer and node.step.is_wrapper and not (node.said or node.step.output)
    return replace(node, said=run.final_output) if lacks_it else node


def _failure(placed: Placed | None, remarks: list[Remark]) -> Failure:
    found = [(_name(note), note.text) for note, is_bad in remarks if is_bad]
    if placed and (step := placed.node.step).status == "error":
        found.insert(0, (f"{step.name or step.kind} failed", step.error))
    names = list(dict.fromkeys(name for name, _ in found))
    return Failure(placed, names, next((text for _, text in found if text), None))


def _name(note: Note) -> str:
    if note.kind == "outcome":
        return f"{note.name} is {note.score:g}"
    return note.name if note.kind == "grade" else f"{note.name} ({note.kind})"


def _is_bad(note: Note, rubric: Mapping[str, Criterion]) -> bool:
    """A score is bad in the lower half of its scale."""
    if note.kind in ("grade", "feedback"):
        return note.verdict in ("fail", "error", "negative")
    if note.kind == "outcome":
        return (direction(f"outcome.{note.name}"), note.score) in (("higher", 0), ("lower", 1))
    criterion = rubric.get(note.name)
    return bool(criterion and note.score is not None and note.score < sum(criterion.scale) / 2)
