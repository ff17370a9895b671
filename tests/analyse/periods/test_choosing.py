import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalhouse.analyse.periods.choosing import compared_periods, latest
from evalhouse.analyse.periods.period import DAY, HOUR
from tests.analyse.periods.traffic import START, strays, times_of, traffic


def days_of(period, runs):
    """From when to when the period holds runs, in days."""
    held = (times_of(runs)[period.holds(times_of(runs))] - START) / DAY
    return pytest.approx((held.min(), held.max()), abs=0.06)


def batches(days, hour):
    return [(START + day * DAY + hour * HOUR + n * 1e6, 1) for day in days for n in range(100)]


@pytest.mark.parametrize(
    ("baseline", "candidate", "days"),
    [
        (traffic(0, 10), traffic(8, 10, a_day=20), (8, 10)),
        (traffic(0, 10), traffic(8.5, 14), (8.5, 10)),
        (traffic(0, 10), traffic(8, 10) + strays(0.5, 3.2, 3.3, 400), (8, 10)),
        (traffic(0, 10), traffic(0, 8, a_day=10) + traffic(8, 10), (8, 10)),
        (traffic(0, 10), traffic(8.7, 10) + strays(8.1), (8.7, 10)),
        (traffic(0, 10), traffic(8, 10) + strays(*[None] * 50), (8, 10)),
        (traffic(0, 0.5, a_day=2000), traffic(0.3, 0.5, a_day=1000), (0.3, 0.5)),
        (batches(range(10), 0), batches([8, 9], 1), (8, 9)),
    ],
    ids=["canary", "rollout", "strays", "trickle", "same day", "untimed", "hours", "batches"],
)
def test_versions_are_compared_while_both_ran(baseline, candidate, days):
    periods = compared_periods(times_of(baseline), times_of(candidate))
    assert (periods.kind, periods.baseline) == ("concurrent", periods.candidate)
    assert days_of(periods.baseline, baseline) == days


def test_the_days_on_which_a_canary_was_paused_are_left_out():
    baseline, candidate = times_of(traffic(0, 10)), times_of(traffic(0, 2) + traffic(8, 10))
    assert compared_periods(baseline, candidate).baseline.holds(baseline).sum() == 800


@pytest.mark.parametrize(
    ("baseline", "candidate", "before", "after"),
    [
        (traffic(0, 10), traffic(10, 12), (8, 10), (10, 12)),
        (traffic(0, 2), traffic(2, 12), (0, 2), (2, 4)),
        (traffic(0, 9.5), traffic(9.5, 12), (7, 9.5), (9.5, 12)),
        (traffic(0, 10), traffic(30, 32), (8, 10), (30, 32)),
        (traffic(0, 10) + strays(11.5, 90), traffic(10, 12) + strays(1, 400), (8, 10), (10, 12)),
        (traffic(0, 5.5) + traffic(7.5, 9), traffic(5.5, 7.5), (3.5, 5.5), (5.5, 7.5)),
        (traffic(10, 12), traffic(0, 10), (10, 12), (8, 10)),
    ],
    ids=["switch", "short baseline", "at noon", "pause", "strays", "rolled back", "older"],
)
def test_else_over_adjacent_periods_of_equal_length(baseline, candidate, before, after):
    periods = compared_periods(times_of(baseline), times_of(candidate))
    assert periods.kind == "adjacent"
    assert days_of(periods.baseline, baseline) == before
    assert days_of(periods.candidate, candidate) == after
    assert np.diff(periods.baseline.spans) == np.diff(periods.candidate.spans)


def test_a_window_keeps_the_end_of_the_overlap_or_the_time_around_the_switch():
    old, both, new = traffic(0, 20), traffic(5, 20), traffic(20, 40)
    assert days_of(compared_periods(times_of(old), times_of(both), DAY).baseline, old) == (19, 20)
    assert days_of(compared_periods(times_of(old), times_of(new), DAY).candidate, new) == (20, 21)


def test_strays_do_not_move_the_window():
    runs = traffic(0, 10) + strays(-300, 13, *[400] * 20)
    assert days_of(latest(times_of(runs), 7 * DAY), runs) == (3, 400)


def test_a_version_whose_runs_mostly_lack_a_time_is_taken_whole():
    timed, untimed = times_of(traffic(0, 10)), times_of(strays(1, None, None))
    periods = compared_periods(timed, untimed)
    assert periods.kind == "untimed"
    assert periods.baseline.holds(timed).all()
    assert latest(untimed, DAY).holds(untimed).all()


SOME_DAYS = st.lists(st.integers(0, 40).map(lambda n: n / 8), min_size=1, max_size=30)


@settings(max_examples=300)
@given(SOME_DAYS, SOME_DAYS, st.sampled_from([HOUR, DAY, np.inf]))
def test_any_times_give_periods_whatever_their_order(first, second, window):
    baseline, candidate = times_of(strays(*first)), times_of(strays(*second))
    periods = compared_periods(baseline, candidate, window)
    assert periods == compared_periods(baseline[::-1], candidate[::-1], window)
    assert periods.baseline.spans
    assert periods.candidate.holds(candidate).any()
    assert window < np.inf or periods.baseline.holds(baseline).any()
