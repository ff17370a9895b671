"""Compares a candidate's paths through one task with its baseline's."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from evalhouse.analyse.diffs.alignment import Key, Pairing, align, distance
from evalhouse.analyse.diffs.paths import Path, PathStep
from evalhouse.analyse.diffs.variation import Variation, arguments_of

Change = Literal[
    "same", "added", "removed", "replaced", "moved", "early", "repeated", "retried", "changed"
]


class AlignedStep(NamedTuple):
    """One line of two paths side by side.

    Attributes:
        places: Of the two steps, in their paths.
        change: `replaced` is another step in this place, and `changed` the same step with other
            arguments, documents or status. A `moved` step has a line at both of its places.
            At its new place it is `early`, if the baseline has it after a later turn of the user.
        is_new: False for `same`, and for a difference that the baseline's own trials also show.
        arguments: The names of the arguments that changed.
    """

    baseline: PathStep | None
    candidate: PathStep | None
    places: Pairing
    change: Change
    is_new: bool
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class AlignedPaths:
    baseline_run_id: str
    candidate_run_id: str
    steps: list[AlignedStep]

    @property
    def divergence(self) -> AlignedStep | None:
        """The first new difference. Steps that a run never reached are put down to how it ended."""
        new = [step for step in self.steps if step.is_new]
        if new and new[-1] is self.steps[-1] and self._stops_at(new[0]):
            return new[-1]
        return new[0] if new else None

    def _stops_at(self, first: AlignedStep) -> bool:
        return all(step.candidate is None for step in self.steps[self.steps.index(first) : -1])


def compare_paths(baseline: Variation, candidates: Sequence[Path]) -> AlignedPaths:
    """Align the candidate's worst path that shows something new, or else its worst of all."""
    worst = None
    for path in sorted(candidates, key=lambda path: (-path.failures, -path.trials)):
        aligned = _Comparison(baseline, path).aligned()
        if aligned.divergence:
            return aligned
        worst = worst or aligned
    assert worst, "a task in common has a path on both sides"
    return worst


class _Comparison:
    def __init__(self, baseline: Variation, candidate: Path) -> None:
        self._baseline, self._candidate = baseline, candidate
        self._new = baseline.keys(candidate)
        self._nearest = min(
            baseline.best,
            key=lambda path: (distance(baseline.trials[path.run_id], self._new), -path.trials),
        )
        self._old = baseline.trials[self._nearest.run_id]
        self._is_known = self._new in baseline.trials.values()
        self._old_counts, self._new_counts = Counter(self._old), Counter(self._new)
        self._last_call = {key.name: j for j, key in enumerate(self._new) if key.kind == "tool"}
        self._first_place: dict[tuple[str | None, ...], int] = {}
        for j, step in enumerate(candidate.steps):
            self._first_place.setdefault(step[:-1], j)

    def aligned(self) -> AlignedPaths:
        pairs = align(self._old, self._new)
        moved = {
            self._new[j]
            for i, j in pairs
            if j is not None
            and (i is None or self._old[i] != self._new[j])
            and self._has_moved(self._new[j])
        }
        self._newly_placed = moved and self._baseline.newly_ordered(
            self._new, moved, self._nearest.run_id
        )
        steps = [self._line(i, j) for i, j in pairs]
        return AlignedPaths(self._nearest.run_id, self._candidate.run_id, steps)

    def _line(self, i: int | None, j: int | None) -> AlignedStep:
        old = None if i is None else self._nearest.steps[i]
        new = None if j is None else self._candidate.steps[j]
        if i is not None and j is not None and _is_same(self._old[i], self._new[j]):
            return AlignedStep(old, new, (i, j), "same", is_new=False)
        is_new = not self._is_known and (
            (i is not None and self._is_newly_missing(self._old[i]))
            or (j is not None and self._is_newly_present(self._new[j]))
        )
        if old and new:
            change: Change = "changed" if old.name == new.name else "replaced"
            arguments = changed_arguments(old, new, self._baseline.free_arguments)
            return AlignedStep(old, new, (i, j), change, is_new, arguments)
        if j is not None:
            return AlignedStep(None, new, (i, j), self._addition(j), is_new)
        assert i is not None
        return AlignedStep(
            old, None, (i, j), "moved" if self._has_moved(self._old[i]) else "removed", is_new
        )

    def _addition(self, j: int) -> Change:
        step = self._candidate.steps[j]
        if self._has_moved(self._new[j]):
            old_place = self._old.index(self._new[j])
            is_early = _turn_of(self._new, j) < _turn_of(self._old, old_place)
            return "early" if is_early else "moved"
        if step.kind == "tool" and step.status == "error" and self._last_call[step.name] > j:
            return "retried"
        return "repeated" if self._first_place[step[:-1]] < j else "added"

    def _has_moved(self, key: Key) -> bool:
        return self._old_counts[key] == self._new_counts[key]

    def _is_newly_present(self, key: Key) -> bool:
        if self._has_moved(key):
            return key in self._newly_placed
        return not self._baseline.has_as_many(key, self._new_counts[key])

    def _is_newly_missing(self, key: Key) -> bool:
        if self._has_moved(key):
            return key in self._newly_placed
        return not self._baseline.has_as_few(key, self._new_counts[key])


def changed_arguments(
    old: PathStep, new: PathStep, free: Collection[tuple[str, str]]
) -> tuple[str, ...]:
    """Name the arguments that only one call has, or that differ and are not `free`."""
    before, after = arguments_of(old), arguments_of(new)
    if old.name != new.name or before is None or after is None:
        return ()
    return tuple(
        name
        for name in sorted(before | after)
        if (name in before) != (name in after)
        or (before[name] != after[name] and (new.name, name) not in free)
    )


def _turn_of(keys: Sequence[Key], place: int) -> int:
    return sum(key.kind == "user" for key in keys[:place])


def _is_same(old: Key, new: Key) -> bool:
    """Whether two steps are equal. Arguments or documents that one lacks count as equal."""
    if old.kind != "end" and None in (old.detail, new.detail):
        return old._replace(detail=new.detail) == new
    return old == new
