"""Pairs the two sides of a gate's evidence, and finds the tasks that a rule is about."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from evalhouse.analyse.gates.evidence import Evidence, Scope, Side, Task
from evalhouse.analyse.pairing.attempts import Attempts
from evalhouse.analyse.pairing.populations import Population
from evalhouse.analyse.pairing.selection import ALL, Cohort, Origin
from evalhouse.analyse.pairing.tasks import Pairing
from evalhouse.core.arrays import Ints
from evalhouse.core.errors import suggest
from evalhouse.core.numbering import number_texts, number_values

EDITED: Cohort = ("tasks", "edited between the runs")
"""Marks the candidate's runs of edited tasks. It is no cohort that a gate splits by."""
UNEDITED: Cohort = ("tasks", "not edited")
"""In a scope's cohorts: all other tasks."""


class Frame(Pairing):
    """The pairing of one origin's evidence, with tasks in the order of their ids.

    tasks/ takes part as if it had run each task once, so a task that no side ran is still owed.
    In production, each run is a task of its own, and so is each record that was rejected.

    Attributes:
        has_baseline: Whether a baseline is named, even one without runs.
        is_current: Whether each task is in tasks/ now.
        is_unreadable: Whether it stands for a rejected record.
        is_named: Whether it has an explicit id, so that any version can be expected to run it.
    """

    def __init__(self, evidence: Evidence, origin: Origin) -> None:
        self.has_baseline = evidence.baseline is not None
        self._unwatched = evidence.unwatched_cohorts
        self.baseline = evidence.side(evidence.baseline, origin)
        self.candidate = evidence.side(evidence.candidate, origin)
        self._sides = [side for side in (self.baseline, self.candidate) if side]
        current = evidence.tasks if origin == "suite" else _unreadable(evidence)
        ids = [[task.task_id for task in current], *(side.task_ids for side in self._sides)]
        units = [[t.cluster_id or t.task_id for t in current], *(s.units for s in self._sides)]
        cohorts = [_declared(current), *(dict(side.cohorts) for side in self._sides)]
        self._ids, numbers = number_texts(_joined(ids), evidence.task_order)
        ends = np.cumsum(list(map(len, ids)))[:-1]
        tasks = np.split(numbers, ends)
        clusters = tasks if units == ids else np.split(number_values(_joined(units)), ends)
        versions = ["", *(side.version for side in self._sides)]
        parts = zip(versions, tasks, clusters, cohorts, strict=True)
        super().__init__([Population(v, origin, t, u, _arrays(c, len(t))) for v, t, u, c in parts])
        self._tasks = dict(zip(versions[1:], tasks[1:], strict=True))
        self.is_current = self.count(tasks[0]) > 0
        self.is_unreadable = self.is_current & (origin == "production")
        self.is_current &= ~self.is_unreadable
        self.is_named = self.is_current.copy()
        for side in self._sides:
            self.is_named[self.tasks_run_by(side)[side.is_named]] = True

    @cached_property
    def ids(self) -> list[str]:
        return list(self._ids.to_pylist())

    def tasks_run_by(self, side: Side | None) -> Ints:
        """The task of each of the side's runs."""
        return self._tasks[side.version] if side else np.empty(0, dtype=np.intp)

    def members(self, scope: Scope) -> Ints:
        """The tasks in a scope."""
        members = np.arange(self.size) if scope.task is None else self._named(scope.task)
        for cohort in scope.cohorts:
            if cohort == UNEDITED:
                members = np.setdiff1d(members, self.by_cohort.get(EDITED, members[:0]))
            else:
                members = members[self.count(self._cohorts.get(cohort, members[:0]))[members] > 0]
        return members

    def cohorts(self, scope: Scope, members: Ints) -> Iterator[tuple[Cohort, Ints]]:
        """The cohorts into which the scope's `each` splits `members`, with their tasks."""
        is_member = self.count(members) > 0
        for cohort, tasks in self._cohorts.items():
            is_watched = scope.each == "cohort" and cohort[0] not in self._unwatched
            if (is_watched or scope.each == cohort[0]) and len(part := tasks[is_member[tasks]]):
                yield cohort, part

    def unknown_name(self, scope: Scope) -> str | None:
        """A sentence on the first task, cohort or value in `scope` that does not exist."""
        if scope.task is not None and not len(self._named(scope.task)):
            return f"There is no task '{scope.task}'. {suggest(scope.task, self.ids)}"
        cohorts = [cohort for cohort in scope.cohorts if cohort != UNEDITED]
        names = {name for name, _ in self._cohorts}
        wanted = [name for name, _ in cohorts if name != "set"]
        for name in [*wanted, *({scope.each} - {None, "task", "cohort"})]:
            if name and name not in names:
                return f"There is no cohort '{name}'. {suggest(name, names)}"
        for name, value in cohorts:
            if (name, value) not in self._cohorts:
                values = [v for n, v in self._cohorts if n == name]
                return f"There is no {name} '{value}'. {suggest(value, values)}"
        if UNEDITED in scope.cohorts and not len(self.members(scope)):
            return "Every task here was edited between the two sides' runs. Run the baseline again."
        return None

    @cached_property
    def absent_trials(self) -> dict[str, Ints]:
        """By version: how many trials of each task it should have run, and did not."""
        sides = {s.version: Attempts(self, self.tasks_run_by(s), s.trials) for s in self._sides}
        return {
            version: own.absent(
                next((a for a in sides.values() if a is not own), None), self.is_named
            )
            for version, own in sides.items()
        }

    @cached_property
    def _cohorts(self) -> dict[Cohort, Ints]:
        return {c: tasks for c, tasks in self.by_cohort.items() if c not in (ALL, EDITED)}

    def _named(self, task_id: str) -> Ints:
        number = self._ids.index(task_id).as_py()
        return np.array([number] if number >= 0 else [], dtype=np.intp)


def _unreadable(evidence: Evidence) -> list[Task]:
    """A task for each rejected production record. It may belong to any cohort that a gate names."""
    side = evidence.side(evidence.candidate, "production")
    named = {cohort for rule in evidence.rules for cohort in rule.scope.cohorts}
    cohorts = [cohort for cohort, _ in side.cohorts if cohort in named] if side else []
    numbers = range(1, evidence.unjudged.production_gaps + 1)
    return [Task(f"rejected record {number}", "", None, cohorts) for number in numbers]


def _declared(tasks: Sequence[Task]) -> dict[Cohort, list[int]]:
    """The positions of the tasks that tasks/ puts in each cohort."""
    positions = defaultdict(list)
    for position, task in enumerate(tasks):
        for cohort in task.cohorts:
            positions[cohort].append(position)
    return positions


def _arrays(cohorts: Mapping[Cohort, list[int]], size: int) -> dict[Cohort, Ints]:
    return {c: np.array(runs, np.intp) for c, runs in cohorts.items()} | {ALL: np.arange(size)}


def _joined(lists: Sequence[list[str]]) -> pa.Array:
    return pa.concat_arrays([pa.array(each, pa.large_string()) for each in lists])
