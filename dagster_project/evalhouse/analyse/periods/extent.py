"""When one version's data begins and ends. A few stray runs, or a wrong clock, move neither."""

import numpy as np

from evalhouse.analyse.periods.period import DAY
from evalhouse.core.arrays import Floats

# A day is thin if it has less than this share of a usual day's runs, and fewer than this many.
_THIN_SHARE, _THIN_RUNS = 0.25, 100


def timed(times: Floats) -> Floats:
    """The known times, in order."""
    return np.sort(times[~np.isnan(times)])


def is_mostly_timed(times: Floats) -> bool:
    return 2 * int(np.isnan(times).sum()) < len(times)


def data_end(ordered: Floats, window: float = DAY) -> float:
    """The last of some ordered times that ends a day, or a shorter window, which is not thin."""
    earlier = np.searchsorted(ordered, ordered - min(window, DAY), side="right")
    runs = np.searchsorted(ordered, ordered, side="right") - earlier
    return float(ordered[runs >= min(_THIN_SHARE * float(np.median(runs)), _THIN_RUNS)][-1])


def data_start(ordered: Floats) -> float:
    return -data_end(-ordered[::-1])


def window_start(ordered: Floats, window: float) -> float:
    """Where the last `window` of data begins. Stray runs after its end belong to it."""
    return max(data_end(ordered, window) - window + 1, float(ordered[0]))


def latest_day_starts(ordered: Floats) -> list[float]:
    """Each time from which runs can be said to be those of the latest day, the earliest first.

    These are the last 24 hours and the last UTC date, with and without stray runs, and the strays.
    """
    end = data_end(ordered)
    starts = {start for t in (end, float(ordered[-1])) for start in (t - DAY + 1, t - t % DAY)}
    return sorted({*starts, end - end % DAY + DAY})
