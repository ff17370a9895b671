"""Counts the attempts that a side made at each task, and those that it should have made."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from evalhouse.analyse.pairing.tasks import Pairing
from evalhouse.core.arrays import Ints, Mask
from evalhouse.core.numbering import distinct, number_values


class Attempts:
    """One side's attempts, from the task and the trial number of each of its runs.

    Attributes:
        found: For each task, its distinct trial numbers, or its runs if the side numbers none.
        usual: How many attempts a task of this side normally has.
    """

    def __init__(self, pairing: Pairing, tasks: Ints, trials: Sequence[str | None]) -> None:
        names = pa.array(trials, pa.large_string())
        pairs = tasks[np.asarray(names.is_valid())] * len(names) + number_values(names.drop_null())
        numbered_tasks, numbers = np.divmod(distinct(pairs), len(names))
        self._is_numbered = len(numbers) > 0
        self.found = pairing.count(numbered_tasks if self._is_numbered else tasks)
        counts = self.found[self.found > 0]
        # What a quarter of the tasks reach, so that a few reruns do not raise it. Every task may
        # have lost a different trial, so the trial numbers that most tasks have count too.
        reached = int(np.quantile(counts, 0.75, method="higher"))
        self.usual = max(reached, int((np.bincount(numbers) > len(counts) / 2).sum()))

    def absent(self, other: "Attempts | None", is_named: Mask) -> Ints:
        """How many fewer attempts than usual each task has, if it has any.

        A task with equally few on the `other` side is taken to be planned that way. Runs without
        a trial number also pile up over nights, so they are owed only as far as the other side
        has them, and only on tasks with an explicit id.
        """
        others = other.found if other else 0
        owed = np.where(self.found == others, self.found, self.usual)
        if not self._is_numbered:
            owed = np.minimum(owed, others) * is_named
        return np.where(self.found == 0, 0, (owed - self.found).clip(0))
