"""A run's steps as a tree on a timeline, and the places where it went wrong."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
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
    """Something that went wrong. `step` is None if it is about the whole run."""

    step: Placed | None
    kind: str
    name: str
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
        found: list[Failure] = []
        for placed in self.steps:
            step = placed.node.step
            if step.status == "error":
                found.append(Failure(placed, "error", step.name or step.kind, step.error))
            found += _failures(placed, placed.remarks)
        return [*found, *_failures(None, self.remarks)]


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
        [placed(*each) for each in enumerate(tree.nodes, 1)],
        [Remark(note, _is_bad(note, rubric)) for note in tree.notes],
        whole if whole > 0 else None,
    )


def _failures(step: Placed | None, remarks: list[Remark]) -> Iterator[Failure]:
    return (Failure(step, note.kind, note.name, note.text) for note, is_bad in remarks if is_bad)


def _is_bad(note: Note, rubric: Mapping[str, Criterion]) -> bool:
    """A score is bad in the lower half of its scale."""
    if note.kind in ("grade", "feedback"):
        return note.verdict in ("fail", "error", "negative")
    if note.kind == "outcome":
        return (direction(f"outcome.{note.name}"), note.score) in (("higher", 0), ("lower", 1))
    criterion = rubric.get(note.name)
    return bool(criterion and note.score is not None and note.score < sum(criterion.scale) / 2)
