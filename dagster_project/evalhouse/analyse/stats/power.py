"""What a suite of a given size can decide. Both formulas treat tasks as independent."""

import math
from statistics import NormalDist

from evalhouse.analyse.stats.intervals import TAIL

POWER = 0.8


def tasks_needed(*, variance: float, gain: float, margin: float, reach: float) -> int | None:
    """The tasks, in all, that give an 80% chance to clear `margin`.

    `variance` and `gain` are those of the tasks' differences, with better as positive, and `reach`
    is `paired.largest_change`. None when the drop is at least the margin: no size would pass.
    """
    room = gain + margin
    if room <= 0:
        return None
    return math.ceil(_z_squared(TAIL) * variance / room**2 + 3 * reach / room)


def smallest_detectable_drop(
    *, variance: float, tasks: int, reach: float, threshold: float = TAIL
) -> float:
    """The drop that has an 80% chance of a p at or below `threshold`. A smaller one may be missed.

    It takes the hardest kind to see, where a few tasks fall by the whole of `reach`. A drop d then
    adds d (reach - d) to the variance, and this solves tasks d^2 = z^2 (variance + d (reach - d)).
    """
    z2 = _z_squared(threshold)
    root = math.sqrt((z2 * reach) ** 2 + 4 * (tasks + z2) * z2 * variance)
    return min(reach, (z2 * reach + root) / (2 * (tasks + z2)))


def _z_squared(threshold: float) -> float:
    normal = NormalDist()
    return (normal.inv_cdf(1 - threshold) + normal.inv_cdf(POWER)) ** 2
