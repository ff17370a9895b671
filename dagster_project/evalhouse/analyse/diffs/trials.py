"""Some tasks' runs and steps as arrays, in which tasks that differ only in their values look alike.

A group is one version's runs of one task. Groups, runs and steps are known by their positions.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import starmap
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalhouse.analyse.diffs.paths import Path, PathStep
from evalhouse.analyse.diffs.suite import Suite
from evalhouse.analyse.metrics import direction
from evalhouse.analyse.pairing.selection import Pair
from evalhouse.analyse.stats.trials import is_beyond_noise
from evalhouse.core.arrays import Floats, Ints, Mask, is_pass_fail
from evalhouse.core.numbering import bounds_of, number_slices, number_values

# Sums of the same values in another order can differ in their last digit.
_ROUNDING = 1e-9
_NEVER_NOISE = ("grade.policy", "grade.instrumentation")
"""One such failure blocks a release, however many trials went well."""


class GroupPairs(NamedTuple):
    """The baseline's and the candidate's group of each of some comparisons."""

    old: Ints
    new: Ints


class Trials:
    """The runs of some whole tasks, with the path that each took.

    Attributes:
        first_runs: Offset of each group's first run; the last entry is the total.
        first_steps: Offset of each run's first step; the last entry is the total.
    """

    def __init__(self, suite: Suite, steps: pa.Table) -> None:
        self._suite, self.runs = suite, suite.runs
        self.steps = steps.select(PathStep._fields).combine_chunks()
        self._run_ids, self._step_columns = self.runs["run_id"], self.steps.columns
        self._versions = number_values(suite.runs["agent_version"])
        self.first_runs = bounds_of(suite.tasks, self._versions)
        self.first_steps = bounds_of(steps["run"].to_numpy())
        self._paths = number_slices(self._step_numbers(), self.first_steps)

    def group_pairs(self, pairs: Sequence[Pair]) -> GroupPairs:
        """The two groups of each task that both versions of a pair ran, pair after pair."""
        runs = self.first_runs[:-1]
        tasks, versions = self._suite.tasks[runs], self._versions[runs]
        names = self.runs["agent_version"].unique().to_pylist()
        groups = {name: np.flatnonzero(versions == number) for number, name in enumerate(names)}
        found = [np.empty((2, 0), dtype=np.intp)]
        for baseline, candidate in pairs:
            if baseline in groups and candidate in groups:
                old, new = groups[baseline], groups[candidate]
                _, i, j = np.intersect1d(tasks[old], tasks[new], True, return_indices=True)
                found.append(np.stack([old[i], new[j]]))
        return GroupPairs(*np.concatenate(found, axis=1))

    def worse_metrics(self, groups: GroupPairs) -> pa.ListArray:
        """For each comparison, the metrics that got worse by more than the task's own noise."""
        merits = self._suite.merits.items()
        rows, metrics = np.nonzero(np.column_stack([self._is_worse(groups, *m) for m in merits]))
        offsets = np.searchsorted(rows, np.arange(len(groups.old) + 1))
        return pa.ListArray.from_arrays(offsets, pa.array(self._suite.merits.keys()).take(metrics))

    def alike(self, groups: GroupPairs) -> list[Ints]:
        """Gathers the comparisons that are the same but for the values of arguments and documents.

        Two of those values are equal in one comparison if they are equal in the others.
        """
        trial_counts = np.diff(self.first_runs)
        # Failures only rank a group's trials.
        failures = self._suite.failures * np.repeat(trial_counts > 1, trial_counts)
        shapes = number_slices([self._paths, failures], self.first_runs)
        kinds = number_values(shapes[groups.old] * len(shapes) + shapes[groups.new])
        order = np.argsort(kinds, kind="stable")
        return np.split(order, bounds_of(kinds[order])[1:-1]) if len(order) else []

    def has_other_path(self, old: int, new: int) -> bool:
        """Whether the group `new` took a path that the group `old` did not."""
        known, taken = (self._paths[self._runs_of(group)].tolist() for group in (old, new))
        return not set(taken).issubset(known)

    def paths(self, group: int) -> dict[int, Path]:
        """The group's distinct paths, by which of its trials stands for each."""
        runs, by_path = self._runs_of(group), defaultdict(list)
        failures = self._suite.failures[runs].tolist()
        for trial, path in enumerate(self._paths[runs].tolist()):
            by_path[path].append(trial)
        by_worst = {max(trials, key=failures.__getitem__): trials for trials in by_path.values()}
        return {
            worst: Path(
                self._run_ids[runs.start + worst].as_py(),
                len(trials),
                sum(failures[trial] for trial in trials) / len(trials),
                self._steps_of(runs.start + worst),
            )
            for worst, trials in sorted(by_worst.items())
        }

    @cached_property
    def details(self) -> NDArray[np.object_]:
        """The detail of each step, such as its arguments."""
        details: NDArray[np.object_] = self.steps["detail"].to_numpy()
        return details

    def _runs_of(self, group: int) -> slice:
        return slice(*self.first_runs[group : group + 2].tolist())

    def _steps_of(self, run: int) -> list[PathStep]:
        start, end = self.first_steps[run : run + 2].tolist()
        columns = (each.slice(start, end - start).to_pylist() for each in self._step_columns)
        return list(map(PathStep, *columns))

    def _step_numbers(self) -> list[Ints]:
        """Each step's fields as numbers. Arguments and documents are numbered anew in each task."""
        kinds, names, statuses, details = (
            number_values(self.steps[name]) for name in ("kind", "name", "status", "detail")
        )
        is_own = np.isin(self.steps["kind"].unique().to_pylist(), ["tool", "retrieval"])[kinds]
        is_own &= self.steps["detail"].is_valid().to_numpy()
        tasks = np.repeat(self._suite.tasks, np.diff(self.first_steps))
        own = number_values(tasks * len(details) + details)
        bounds = bounds_of(tasks)
        own -= np.repeat(own[bounds[:-1]], np.diff(bounds))
        return [kinds, names, statuses, np.where(is_own, own, -1 - details)]

    def _is_worse(self, groups: GroupPairs, metric: str, merits: Floats) -> Mask:
        """Whether the mean fell. On a pass/fail metric, noise in the trials must not explain it."""
        is_measured, (old, new) = ~np.isnan(merits), groups
        totals = np.add.reduceat(np.nan_to_num(merits), self.first_runs[:-1])
        counts = np.add.reduceat(is_measured, self.first_runs[:-1], dtype=np.intp)
        means = totals / np.where(counts, counts, np.nan)
        is_worse: Mask = means[new] < means[old] - _ROUNDING
        sign = 1 if direction(metric) == "higher" else -1
        if metric not in _NEVER_NOISE and is_pass_fail(sign * merits[is_measured]):
            passes = totals.astype(np.intp) + (sign < 0) * counts
            tallies = np.column_stack([passes[old], counts[old], passes[new], counts[new]])
            is_worse[is_worse] = list(starmap(is_beyond_noise, tallies[is_worse].tolist()))
        return is_worse
