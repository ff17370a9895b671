"""Bounds on a comparison with gaps, so that missing evidence never helps a candidate."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evalhouse.core.arrays import Floats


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
