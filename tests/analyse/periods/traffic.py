"""Production traffic written by hand: a version is a list of (time, value)."""

import numpy as np

from evalhouse.analyse.periods.period import DAY

START = 20_000 * DAY  # midnight of 2024-10-04


def traffic(first, last, rate=1.0, *, a_day=200):
    """Evenly spaced runs from day `first` up to day `last`, of which `rate` succeed."""
    count = round((last - first) * a_day)
    successes = np.diff(np.floor(np.arange(count + 1) * rate + 1e-9))
    times = START + np.round((first + (np.arange(count) + 0.5) / a_day) * DAY)
    return list(zip(times.tolist(), successes.tolist(), strict=True))


def strays(*days, value=1.0):
    """One run at each of these times, in days. None is a run without a time."""
    return [(np.nan if day is None else START + round(day * DAY), value) for day in days]


def times_of(runs):
    return np.array([time for time, _ in runs])


WITH_OUTAGE = traffic(0, 2, 0.9) + traffic(2, 5, 0.4) + traffic(5, 10, 0.9)
CANARY = traffic(8, 10, 0.8)
