"""The watch's arithmetic, on simulated days."""

from copy import deepcopy
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from benchmarks.incidents import A_PAIR, A_SLICE, ANOTHER_SLICE, HARD, World, explained, watch
from evalhouse.analyse.incidents.change import past_of, t_score
from evalhouse.analyse.incidents.sums import moments, summarise
from evalhouse.analyse.pairing.selection import ALL

OUTAGE, SECOND = (A_SLICE, 0.6), (ANOTHER_SLICE, 0.6)


@cache
def usual_days():
    world = World([1])
    return world, [world.next_day() for _ in range(20)]


def days_of(*stretches, **mix):
    """20 usual days, and then each stretch: its length and its faults."""
    world, days = deepcopy(usual_days())
    return days + [world.next_day(*faults, **mix) for n, *faults in stretches for _ in range(n)]


def spans(days):
    return [(each.first, each.last, each.status) for each in watch(days, 0)[1]]


@given(st.integers(0, 1000))
def test_sums_give_the_mean_and_its_variance_by_conversation(seed):
    rng = np.random.default_rng(seed)
    conversations = np.sort(rng.integers(0, 8, 40))
    values = rng.normal(size=8)[conversations] + rng.normal(size=40)
    values[rng.integers(0, 40, 5)] = np.nan
    members = {("a", "1"): np.arange(0, 40, 2), ("b", "1"): np.arange(0, 40, 3)}
    summary = summarise(values[:, None], conversations, members)
    found, own = moments(summary.sums[:, 1, 0]), values[::2]
    residuals = np.bincount(conversations[::2], np.nan_to_num(own - np.nanmean(own)))
    assert found.mean == pytest.approx(np.nanmean(own))
    assert found.spread == pytest.approx(max((residuals**2).sum() / found.runs, np.nanvar(own)))
    shared = values[::6]
    assert summary.pair_sums.ravel() == pytest.approx(
        [np.isfinite(shared).sum(), np.nansum(shared)]
    )


def test_a_rate_of_independent_runs_on_like_days_gets_the_g_test():
    def sums(failures):
        return summarise((np.arange(100) < failures)[:, None] * 1.0, np.arange(100), {}).sums[
            ..., 0
        ]

    past = past_of(np.stack([sums(10)] * 7, axis=1))
    expected = chi2_contingency([[70, 630], [30, 70]], correction=False, lambda_=0).statistic
    assert t_score(past, moments(sums(30)), np.ones(1), "rate") ** 2 == pytest.approx(expected)


def test_each_outage_is_one_incident_and_does_not_hide_the_next():
    days = days_of((4, OUTAGE), (9,), (2, OUTAGE), (3,))
    assert spans(days) == [(20, 23, "recovered"), (33, 34, "recovered")]


def test_a_change_that_lasts_stays_open_until_it_is_the_usual_level():
    days = days_of((45, OUTAGE))
    assert spans(days[:45]) == [(20, 44, "open")]
    assert spans(days) == [(20, 47, "settled")]


@pytest.mark.parametrize(
    ("first", "length", "second", "groups"),
    [
        (OUTAGE, 4, SECOND, [A_SLICE, ANOTHER_SLICE]),
        (OUTAGE, 1, SECOND, [A_SLICE, ANOTHER_SLICE]),
        (OUTAGE, 4, ((), 0.3), [A_SLICE, (ALL,)]),
        (((), 0.2), 4, SECOND, [(ALL,), ANOTHER_SLICE]),
        (((), 0.15), 5, ((), 0.6), [(ALL,), (ALL,)]),
    ],
)
def test_a_second_fault_is_an_incident_with_its_own_cause_and_end(first, length, second, groups):
    days = days_of((length, first), (3, first, second), (4, first))
    history, episodes = watch(days, 0)
    start = 20 + length
    assert spans(days) == [(20, start + 6, "open"), (start, start + 2, "recovered")]
    found = [explained(days, history, each) for each in episodes]
    assert [each.group for each in found] == groups
    assert [e.after - e.before for e in found] == pytest.approx([first[1], second[1]], abs=0.12)


def test_an_incident_ends_though_a_later_one_lasts():
    days = days_of((3, OUTAGE), (2, OUTAGE, SECOND), (4, SECOND))
    assert spans(days) == [(20, 24, "recovered"), (23, 28, "open")]


def test_a_fault_just_after_another_does_not_take_over_its_incident():
    days = days_of((2, OUTAGE), (1,), (3, SECOND))
    assert spans(days) == [(20, 21, "recovered"), (23, 25, "open")]


def test_a_fault_that_begins_late_in_a_day_is_one_incident():
    assert spans(days_of((1, ((), 0.15)), (5, ((), 0.7)))) == [(20, 25, "open")]


def test_a_bad_release_that_is_rolled_out_is_one_incident():
    def day(released):
        runs = np.arange(2000)
        failed = np.where(runs < released, runs % 10 < 6, runs % 10 < 1)
        members = {("agent_version", "v1"): runs[released:], ("channel", "chat"): runs[::3]}
        members["agent_version", "v2"] = runs[:released]
        return summarise(failed[:, None] * 1.0, runs, members)

    days = [day(released) for released in [0] * 20 + [100] * 3 + [1000, 1000, 2000]]
    assert spans(days) == [(20, 25, "open")]


def test_a_change_for_the_better_is_no_incident():
    assert spans(days_of((20, ((), 0.4)), (10,))[20:]) == []


def test_one_long_conversation_is_no_incident():
    def day(failing_turns):
        values = np.r_[np.arange(60) % 10 == 0, np.ones(failing_turns)][:, None]
        conversations = np.r_[np.arange(60), np.full(failing_turns, 60)]
        return summarise(values, conversations, {})

    assert spans([day(0)] * 30 + [day(200)]) == []


@pytest.mark.parametrize(
    ("change", "group", "is_mix_shift"),
    [
        ((A_SLICE, 0.5), A_SLICE, False),
        ((A_PAIR, 0.5), A_PAIR, False),
        (((), 0.3), (("all", "all"),), False),
        (((), 0), (HARD,), True),
    ],
)
def test_a_change_is_explained_by_what_caused_it(change, group, is_mix_shift):
    days = days_of((7, change), hard_weight=50 if is_mix_shift else 1)
    history, [episode] = watch(days, 0)
    found = explained(days, history, episode)
    assert (found.group, found.is_mix_shift) == (group, is_mix_shift)
    assert is_mix_shift or found.ci_low < change[1] < found.ci_high


def test_faults_that_begin_together_are_one_incident_until_both_have_ended():
    days = days_of((3, OUTAGE, (ANOTHER_SLICE, 0.45)), (4, (ANOTHER_SLICE, 0.45)), (3,))
    assert spans(days) == [(20, 26, "recovered")]
