"""Where values lie in a chart."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

# Keeps the arithmetic finite, whatever a trace claims to have cost.
_FARTHEST = 1e18
_SMALLEST_SPAN = 1e-9


@dataclass(frozen=True)
class Axis:
    """A linear scale from the first of its round `ticks` to the last."""

    ticks: tuple[float, ...]

    def share(self, value: float) -> float:
        """How far along the axis the value lies, from 0 to 1. One beyond an end is at that end."""
        low, high = self.ticks[0], self.ticks[-1]
        return min(max((value - low) / (high - low), 0), 1)

    def covers(self, value: float) -> bool:
        return self.ticks[0] <= value <= self.ticks[-1]


def axis_over(values: Iterable[float | None], *, intervals: int = 4) -> Axis:
    """Covers the values with ticks at about `intervals` multiples of 1, 2 or 5."""
    known = [min(max(v, -_FARTHEST), _FARTHEST) for v in values if v is not None] or [0]
    low, high = min(known), max(known)
    if high - low < _SMALLEST_SPAN * max(abs(high), 1):
        low, high = (0, 1) if abs(high) < _SMALLEST_SPAN else sorted((0, high))
    rough = (high - low) / intervals
    power = 10.0 ** math.floor(math.log10(rough))
    step = power * next(each for each in (1, 2, 5, 10) if each * power >= rough * 0.999)
    # The slack keeps 0.30000000000000004 from claiming another tick.
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return Axis(tuple(float(f"{index * step:.14g}") for index in range(first, last + 1)))


def spaced(count: int, most: int) -> list[int]:
    """At most `most` of `count` positions, evenly apart and ending on the last: those to label."""
    return sorted(range(count - 1, -1, -max(math.ceil(count / most), 1)))


def unbroken(positions: Iterable[int]) -> list[list[int]]:
    """The stretches of consecutive positions. A line must not bridge a day without data."""
    stretches: list[list[int]] = []
    for position in sorted(positions):
        if stretches and stretches[-1][-1] == position - 1:
            stretches[-1].append(position)
        else:
            stretches.append([position])
    return stretches
