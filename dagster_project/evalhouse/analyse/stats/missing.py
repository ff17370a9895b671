"""Bounds on a comparison with gaps, so that missing evidence never helps a candidate."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evalhouse.core.arrays import Bounds, Floats

Pairs = tuple[Floats, Floats]
"""Each task's baseline and candidate mean."""


@dataclass(frozen=True)
class Trials:
    """One side's trials, with an entry for each planned task."""

    total: ArrayLike
    """The sum of the measured values."""
    measured: ArrayLike
    gaps: ArrayLike
    """Trials without a value. A task with no trial at all counts as one gap."""

    def filled(self, value: float) -> Floats:
        """Each task's mean, had every gap scored `value`."""
        measured = np.asarray(self.measured, dtype=np.float64)
        gaps = np.maximum(self.gaps, measured == 0)
        means: Floats = (np.asarray(self.total) + gaps * value) / (measured + gaps)
        return means


def worst_and_best(
    baseline: Trials, candidate: Trials, *, bounds: Bounds, is_higher_better: bool
) -> tuple[Pairs, Pairs]:
    """Manski's bounds: gaps scored against the candidate on both sides, then in its favour.

    For an unbounded metric, `bounds` are 0 and the cap that the user set.
    """
    bad, good = bounds if is_higher_better else bounds[::-1]
    return (
        (baseline.filled(good), candidate.filled(bad)),
        (baseline.filled(bad), candidate.filled(good)),
    )
