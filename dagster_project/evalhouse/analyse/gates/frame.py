"""Lines two versions' runs up by task, together with the tasks that neither of them ran."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalhouse.analyse.gates.evidence import Evidence, Scope, Side
from evalhouse.analyse.pairing.selection import Cohort, Origin
from evalhouse.core.arrays import Ints
from evalhouse.core.errors import suggest
from evalhouse.core.numbering import number_values


class Frame:
    """Numbers the tasks of one origin. In production, each run is a task of its own.

    A task is in a cohort if tasks/ or any of its runs says so, as it is for `paired_deltas`.
    """

    def __init__(self, evidence: Evidence, origin: Origin) -> None:
        self.baseline = evidence.side(evidence.baseline, origin)
        self.candidate = evidence.side(evidence.candidate, origin)
        self._sides = [side for side in (self.baseline, self.candidate) if side]
        self._current = evidence.tasks if origin == "suite" else []
        named = [[task.task_id for task in self._current], *(s.task_ids for s in self._sides)]
        self._ids, numbers = _numbered(_texts(named))
        self._current_tasks, *by_side = np.split(numbers, np.cumsum(list(map(len, named)))[:-1])
        self._tasks_of = dict(zip((side.version for side in self._sides), by_side, strict=True))
        units = [[task.cluster_id or task.task_id for task in self._current]]
        units += (side.units for side in self._sides)
        self.units = np.arange(len(self)) if units == named else _last_mentioned(units, numbers)
        self.is_current = self.count(self._current_tasks) > 0
        self.is_named = self.is_current.copy()
        for side in self._sides:
            self.is_named[self.tasks_of(side)[side.is_named]] = True

    def __len__(self) -> int:
        return len(self._ids)

    @cached_property
    def ids(self) -> list[str]:
        return list(self._ids.to_pylist())

    def tasks_of(self, side: Side) -> Ints:
        """The task of each of the side's runs."""
        return self._tasks_of[side.version]

    def count(self, tasks: Ints) -> Ints:
        return np.bincount(tasks, minlength=len(self))

    def members(self, scope: Scope) -> Ints:
        members = np.arange(len(self))
        if scope.task is not None:
            members = self._named(scope.task)
        for cohort in scope.cohorts:
            members = members[self.count(self._cohorts.get(cohort, members[:0]))[members] > 0]
        return members

    def cohorts(self, scope: Scope, members: Ints) -> Iterator[tuple[Cohort, Ints]]:
        """The parts that `each` splits `members` into, unless it splits them into tasks."""
        is_member = self.count(members) > 0
        for cohort, tasks in self._cohorts.items():
            if scope.each in ("cohort", cohort[0]) and len(part := tasks[is_member[tasks]]):
                yield cohort, part

    def unknown_name(self, scope: Scope) -> str | None:
        """A sentence on the first name in `scope` that nothing has."""
        if scope.task is not None and not len(self._named(scope.task)):
            return f"There is no task '{scope.task}'. {suggest(scope.task, self.ids)}"
        names = {name for name, _ in self._cohorts}
        wanted = [name for name, _ in scope.cohorts if name != "set"]
        for name in [*wanted, *({scope.each} - {None, "task", "cohort"})]:
            if name and name not in names:
                return f"There is no cohort '{name}'. {suggest(name, names)}"
        for name, value in scope.cohorts:
            if (name, value) not in self._cohorts:
                values = [v for n, v in self._cohorts if n == name]
                return f"There is no {name} '{value}'. {suggest(value, values)}"
        return None

    @cached_property
    def absent_trials(self) -> dict[str, Ints]:
        """By version: how many fewer trials each task has than is usual on that side.

        A task with equally few trials on both sides is taken to be planned that way. Runs without
        a trial number also pile up over nights, so they are owed only as far as the other side
        has them.
        """
        counts = {side.version: self._trial_counts(side) for side in self._sides}
        absent = {}
        for side in self._sides:
            count = counts[side.version]
            other = next((c for version, c in counts.items() if version != side.version), 0)
            owed = np.where(count == other, count, self._usual_trials(side, count))
            if side.trials.count(None) == len(side.trials):
                owed = np.minimum(owed, other) * self.is_named
            absent[side.version] = np.where(count == 0, 0, (owed - count).clip(0))
        return absent

    def _trial_counts(self, side: Side) -> Ints:
        """Distinct trial numbers, or runs on a side that numbers none."""
        tasks, _ = self._numbered_trials[side.version]
        return self.count(tasks if len(tasks) else self.tasks_of(side))

    def _usual_trials(self, side: Side, count: Ints) -> int:
        """What a quarter of the tasks reach, so that a few reruns do not raise it.

        Every task may have lost a trial, so a number that most tasks have counts too.
        """
        tasks_by_number = np.bincount(self._numbered_trials[side.version][1])
        half = int(np.count_nonzero(count)) / 2
        common = int((tasks_by_number > half).sum())
        return max(common, int(np.quantile(count[count > 0], 0.75, method="higher")))

    @cached_property
    def _numbered_trials(self) -> dict[str, tuple[Ints, Ints]]:
        """By version: the task and the trial of each distinct pair of them."""
        found = {}
        for side in self._sides:
            trials = _texts([side.trials])
            tasks = self.tasks_of(side)[trials.is_valid().to_numpy()]
            pairs = _distinct(tasks * len(trials) + number_values(trials.drop_null()))
            found[side.version] = np.divmod(pairs, max(len(trials), 1))
        return found

    @cached_property
    def _cohorts(self) -> dict[Cohort, Ints]:
        declared: dict[Cohort, list[int]] = defaultdict(list)
        for task, number in zip(self._current, self._current_tasks.tolist(), strict=True):
            for cohort in task.cohorts:
                declared[cohort].append(number)
        members = defaultdict(list, {c: [np.array(tasks)] for c, tasks in declared.items()})
        for side in self._sides:
            for cohort, runs in side.cohorts:
                members[cohort].append(self.tasks_of(side)[runs])
        return {cohort: _distinct(np.concatenate(members[cohort])) for cohort in sorted(members)}

    def _named(self, task_id: str) -> Ints:
        number = self._ids.index(task_id).as_py()
        return np.array([number] if number >= 0 else [], dtype=np.intp)


def _texts(lists: Iterable[Sequence[str | None]]) -> pa.ChunkedArray:
    return pa.chunked_array([pa.array(each, pa.large_string()) for each in lists])


def _numbered(texts: pa.ChunkedArray) -> tuple[pa.Array, Ints]:
    """The distinct texts in order, and the place of each text among them."""
    encoded = texts.combine_chunks().dictionary_encode()
    order = np.asarray(pc.sort_indices(encoded.dictionary), dtype=np.intp)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return encoded.dictionary.take(order), places[encoded.indices.to_numpy()]


def _last_mentioned(units: list[list[str]], tasks: Ints) -> Ints:
    """The number of each task's unit, from mentions of both."""
    last = np.zeros(tasks.max() + 1, dtype=np.intp)
    np.maximum.at(last, tasks, np.arange(len(tasks)))
    return number_values(_texts(units).take(last))


def _distinct(numbers: Ints) -> Ints:
    """In order. Sorting is many times faster than the hash table in `np.unique`."""
    ordered = np.sort(numbers)
    return np.compress(np.diff(ordered, prepend=-1) != 0, ordered)
