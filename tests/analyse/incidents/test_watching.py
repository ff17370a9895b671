"""The watch's arithmetic, on simulated days."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from benchmarks.incidents import A_PAIR, A_SLICE, HARD, World, explained, watch
from evalhouse.analyse.incidents.change import past_of, t_score
from evalhouse.analyse.incidents.sums import moments, summarise


def days_of(*stretches):
    world = World([1])
    return [world.next_day(*change) for length, *change in stretches for _ in range(length)]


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
    days = days_of((20,), (4, A_SLICE, 0.6), (9,), (2, A_SLICE, 0.6), (3,))
    assert spans(days) == [(20, 23, "recovered"), (33, 34, "recovered")]


def test_a_change_that_lasts_stays_open_until_it_is_the_usual_level():
    days = days_of((20,), (45, A_SLICE, 0.5))
    assert spans(days[:45]) == [(20, 44, "open")]
    assert spans(days) == [(20, 47, "settled")]


def test_a_change_for_the_better_is_no_incident():
    assert spans(days_of((20, (), 0.4), (10,))) == []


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
        (((), 0, 50), (HARD,), True),
    ],
)
def test_a_change_is_explained_by_what_caused_it(change, group, is_mix_shift):
    days = days_of((30,), (7, *change))
    history, [episode] = watch(days, 0)
    found = explained(days, history, episode)
    assert (found.group, found.is_mix_shift) == (group, is_mix_shift)
    assert is_mix_shift or found.ci_low < change[1] < found.ci_high
