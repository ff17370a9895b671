"""Runs as arrays: a run is a number, a cohort a list of them, and a metric a column."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.core.arrays import Floats, Ints, Mask


@dataclass(frozen=True, eq=False)
class Population:
    """One version's runs of one origin.

    `task` and `unit` are indexed by run number, and may cover other populations' runs too.
    """

    version: str
    origin: str
    task: Ints
    unit: Ints
    """What is independent of the others: a task's cluster, or a conversation."""
    cohorts: dict[Cohort, Ints] = field(default_factory=dict)
    """The numbers of each cohort's runs, in ascending order."""

    @property
    def runs(self) -> Ints:
        return self.cohorts[ALL]

    def clusters(self, runs: Ints) -> Ints | None:
        """The units of some of the runs. None if no two of the population's runs share one."""
        return self.unit[runs] if self._shares_units else None

    @cached_property
    def _shares_units(self) -> bool:
        return bool(np.bincount(self.unit[self.runs]).max() > 1)


@dataclass(frozen=True, eq=False)
class Scores:
    """One metric by one scorer, indexed by run number."""

    scorer_version: str
    values: Floats
    """NaN where the run has no value."""
    is_attempted: Mask
    """True also where the grader or judge failed or abstained."""

    def measured(self, runs: Ints) -> Ints:
        """Those of the runs that have a value."""
        return runs if self._is_whole else runs[~np.isnan(self.values[runs])]

    @cached_property
    def _is_whole(self) -> bool:
        return not np.isnan(self.values).any()


def preferred(options: Sequence[Scores], populations: Sequence[Population]) -> Scores | None:
    """The first scorer among those that scored the most populations.

    None when the metric was never attempted on any of them.
    """

    def reach(scores: Scores) -> tuple[int, bool]:
        scored = sum(len(scores.measured(population.runs)) > 0 for population in populations)
        return scored, scored > 0 or any(scores.is_attempted[p.runs].any() for p in populations)

    best = max(options, key=reach, default=None)
    return best if best and reach(best)[1] else None
