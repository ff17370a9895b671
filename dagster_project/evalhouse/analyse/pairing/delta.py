"""The paired delta: candidate minus baseline, on the tasks for which both have a value."""

from functools import cached_property

import numpy as np

from evalhouse.analyse.pairing.quantities import Quantity
from evalhouse.analyse.pairing.tasks import Pairing
from evalhouse.analyse.stats.intervals import Statistic
from evalhouse.analyse.stats.paired import paired_mean
from evalhouse.analyse.stats.quantiles import paired_quantile
from evalhouse.core.arrays import Floats, Ints


class PairedDelta:
    """A quantity's change on some of a pairing's tasks, from each side's `Quantity.by_task`.

    Attributes:
        before: The baseline's value on each task that is paired. `after` is the candidate's.
        baseline_only: How many tasks are left out because the candidate has no value.
        candidate_only: How many because the baseline has none.
    """

    def __init__(
        self, pairing: Pairing, quantity: Quantity, before: Floats, after: Floats, tasks: Ints
    ) -> None:
        self._quantity = quantity
        before, after = before[tasks], after[tasks]
        has_before, has_after = ~np.isnan(before), ~np.isnan(after)
        if not (is_paired := has_before & has_after).all():
            before, after, tasks = before[is_paired], after[is_paired], tasks[is_paired]
        self.before, self.after, self.tasks = before, after, tasks
        self._clusters = pairing.clusters(tasks)
        self.baseline_only = int(np.count_nonzero(has_before)) - len(tasks)
        self.candidate_only = int(np.count_nonzero(has_after)) - len(tasks)

    @property
    def levels(self) -> tuple[float | None, float | None]:
        """The baseline's and the candidate's level on the paired tasks."""
        return self._quantity.level(self.before), self._quantity.level(self.after)

    @cached_property
    def statistic(self) -> Statistic | None:
        """The delta, with what its interval needs. None if no task is paired."""
        before, after, quantity = self.before, self.after, self._quantity
        if not len(self.tasks):
            return None
        if quantity.q is None:
            return paired_mean(before, after, bounds=quantity.bounds, clusters=self._clusters)
        return paired_quantile(before, after, quantity.q, clusters=self._clusters)
