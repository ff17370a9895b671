"""Lines populations up by task, and adds up each task's trials."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalhouse.analyse.pairing.populations import Population
from evalhouse.analyse.pairing.selection import Cohort
from evalhouse.core.arrays import Floats, Ints, group_sums
from evalhouse.core.numbering import distinct


@dataclass(frozen=True, eq=False)
class TaskScores:
    """One side's trials on one metric, with an entry for each task."""

    total: Floats
    """The sum of the measured trials' values."""
    measured: Ints

    def filled(self, gaps: Ints, value: float) -> "TaskScores":
        """The scores with `gaps` more trials of each task, all of which have this value."""
        return TaskScores(self.total + gaps * value, self.measured + gaps)


class Pairing:
    """The tasks that any of some populations has, numbered from 0 in one order for all of them.

    Attributes:
        units: The independent unit of each task: its cluster, or itself.
    """

    def __init__(self, populations: Sequence[Population]) -> None:
        self._populations = populations
        numbers = distinct(np.concatenate([each.task[each.runs] for each in populations]))
        self.size = len(numbers)
        self._places = np.zeros(numbers.max(initial=0) + 1, dtype=np.intp)
        self._places[numbers] = np.arange(self.size)
        self.units = np.empty(self.size, dtype=np.intp)
        for each in populations:  # Where they disagree on a task's unit, the last one counts.
            self.units[self.tasks_of(each, each.runs)] = each.unit[each.runs]
        self._shares_units = np.bincount(self.units).max(initial=0) > 1

    def tasks_of(self, population: Population, runs: Ints) -> Ints:
        """The task of each of some of a population's runs."""
        return self._places[population.task[runs]]

    def clusters(self, tasks: Ints) -> Ints | None:
        """The units of some distinct tasks. None if every task is a unit of its own."""
        return self.units[tasks] if self._shares_units else None

    def count(self, tasks: Ints) -> Ints:
        """How often each task occurs in `tasks`."""
        return np.bincount(tasks, minlength=self.size)

    def scores(self, tasks: Ints, values: Floats) -> TaskScores:
        """Add up measured runs, given the task and the value of each."""
        return TaskScores(group_sums(values, tasks, length=self.size), self.count(tasks))

    @cached_property
    def by_cohort(self) -> dict[Cohort, Ints]:
        """Each cohort's tasks: those with a run in it, in any population.

        A task therefore pairs even when only one version recorded the attribute.
        """
        found = defaultdict(list)
        for population in self._populations:
            for cohort, runs in population.cohorts.items():
                found[cohort].append(self.tasks_of(population, runs))
        return {cohort: distinct(np.concatenate(found[cohort])) for cohort in sorted(found)}
