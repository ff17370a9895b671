"""Finds the production runs whose outcome is still to come. Bad news often comes last.

Few teams know the outcome of every run, so a run without one is not always awaited. That shows only
when clearly fewer of the candidate's runs have one than is usual.
"""

import math

import numpy as np

from evalhouse.analyse.gates.evidence import Rule, Side
from evalhouse.analyse.gates.sides import column_of, times_of
from evalhouse.analyse.periods.choosing import compared_periods, latest
from evalhouse.analyse.periods.period import window_length
from evalhouse.core.arrays import Ints, Mask

_MOST_RUNS = 0.5
"""An outcome that fewer runs get is taken to be a sample."""
_CLEARLY = 2.33
"""In standard errors: a one-sided chance of 1%."""


def awaited_runs(rule: Rule, baseline: Side | None, candidate: Side) -> Ints:
    """As many of the candidate's runs without a value as would usually have one, evenly spread.

    Runs after the last one with a value are left out, since neither good nor bad news of them has
    come. The usual share is the baseline's. For a level, it may also be that of the earlier half
    of the candidate's runs.
    """
    times, earlier_times = times_of(candidate), times_of(baseline)
    (is_known, is_asked), (was_known, was_asked) = _known(rule, candidate), _known(rule, baseline)
    last = np.fmax.reduce(np.append(times[is_known], earlier_times[was_known]), initial=np.nan)
    is_asked, was_asked = is_asked & ~(times > last), was_asked & ~(earlier_times > last)
    window = window_length(rule.window)
    if rule.is_comparison:
        periods = compared_periods(earlier_times, times, window)
        usual, period = (
            [was_known[was_asked & periods.baseline.holds(earlier_times)]],
            periods.candidate,
        )
    else:
        is_timed = is_asked & ~np.isnan(times)
        in_order = is_known[is_timed][np.argsort(times[is_timed], kind="stable")]
        usual, period = (
            [was_known[was_asked], in_order[: len(in_order) // 2]],
            latest(times, window),
        )
    is_asked &= period.holds(times)
    lacking = np.flatnonzero(is_asked & ~is_known)
    count = max(_shortfall(is_known[is_asked], each) for each in usual)
    return lacking[np.arange(count) * len(lacking) // max(count, 1)]


def _known(rule: Rule, side: Side | None) -> tuple[Mask, Mask]:
    """Which runs have a value, and which are finished runs in the rule's scope."""
    is_known = ~np.isnan(column_of(side, rule.metric)[0])
    is_asked = np.ones(len(is_known), dtype=bool)
    if side:
        is_asked[side.unfinished] = False
        is_asked[side.has_crashed] = False
        for cohort in rule.scope.cohorts:
            is_asked &= np.isin(np.arange(len(is_asked)), dict(side.cohorts).get(cohort, []))
    return is_known, is_asked


def _shortfall(is_known: Mask, usual: Mask) -> int:
    """How many more runs would have a value at the usual share, unless chance explains it."""
    if not (len(is_known) and len(usual)) or usual.mean() < _MOST_RUNS:
        return 0
    share, lack = np.append(is_known, usual).mean(), float(usual.mean() - is_known.mean())
    error = math.sqrt(share * (1 - share) * (1 / len(is_known) + 1 / len(usual)))
    return round(lack * len(is_known)) if lack > _CLEARLY * error else 0
