"""Margins with `fixed_suite: true`."""

import msgspec
import numpy as np
import pytest

from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.wording import gate_text, reason_text
from evalhouse.analyse.stats.fixed_suite import Noise
from evalhouse.analyse.stats.intervals import TAIL, Rounds
from tests.analyse.gates.building import CRASH, UNGRADED, evidence, judge, tasks

FIXED = {"margin": 0.05, "fixed_suite": True}


def steady(trials, *, failing=0):
    return tasks((failing, [0] * trials), (50 - failing, [1] * trials))


def flaky(trials):
    """Ten tasks pass every other time, and five of them in each round."""
    turns = [n % 2 for n in range(trials + 1)]
    return tasks((5, turns[:-1]), (5, turns[1:]), (40, [1] * trials))


def row_of(baseline, candidate, gate=FIXED, **options):
    [row] = judge(baseline, candidate, gate, **options).rows
    return row


def test_trials_clear_a_margin_that_fifty_tasks_alone_cannot():
    usual = row_of(steady(2), steady(2), {"margin": 0.05})
    assert usual.verdict == "review"
    assert "fixed_suite: true" in reason_text(usual)
    row = row_of(steady(2), steady(2))
    assert row.verdict == "pass"
    assert gate_text(row) == "outcome.success within 5 points on these tasks"


def test_the_interval_is_the_one_worked_out_by_hand():
    row = row_of(flaky(20), flaky(4))
    baseline = 10 * (20 / 19 / 4) / 20 / 50**2 + 1.5 / 1000**2
    candidate = 10 * (4 / 3 / 4) / 4 / 50**2 + 1.5 / 200**2
    half = 2.6 * (baseline + candidate) ** 0.5
    assert (row.ci_low, row.ci_high) == pytest.approx((-half, half))


def test_a_review_says_how_many_trials_would_settle_it_and_they_do():
    row = row_of(flaky(20), flaky(2))
    assert (row.verdict, row.repeats.may_decide) == ("review", True)
    assert "more trials of each task would decide" in reason_text(row)
    assert row_of(flaky(20), flaky(2 + row.repeats.more_needed)).verdict == "pass"


@pytest.mark.parametrize(("failing", "verdict"), [(2, "pass"), (3, "block")])
def test_tasks_that_break_count_against_the_margin(failing, verdict):
    assert row_of(steady(20), steady(20, failing=failing)).verdict == verdict


def test_one_trial_answers_the_wider_question_and_says_so():
    row = row_of(steady(20), steady(1))
    assert (row.verdict, row.repeats.more_needed) == ("review", 1)
    assert "tasks like these" in reason_text(row)


def test_a_lucky_first_round_is_no_pass():
    assert row_of(flaky(20), tasks((2, 0), (48, 1)), {"margin": 0.05}).verdict == "pass"
    row = row_of(flaky(20), tasks((2, 0), (48, 1)))
    assert (row.verdict, row.repeats.may_decide) == ("review", True)
    assert row_of(tasks((2000, [1, 1])), tasks((2000, 1))).verdict == "pass"


@pytest.mark.parametrize("baseline", [flaky(1), flaky(2)])
def test_a_noisy_baseline_is_named_as_the_cause(baseline):
    row = row_of(baseline, flaky(4))
    assert (row.verdict, row.repeats.may_decide) == ("review", False)
    assert "the baseline's own noise" in reason_text(row)


@pytest.mark.parametrize("rest", [[1, 1, UNGRADED, UNGRADED], [1, 1], [1, 1, CRASH, CRASH], None])
def test_what_is_missing_or_crashed_never_helps(rest):
    assert row_of(steady(20), tasks((44, [1] * 4), (6, rest))).verdict != "pass"


def test_more_trials_are_not_asked_for_where_only_gaps_hold_the_row():
    row = row_of(steady(20), tasks((44, [1] * 4), (6, [UNGRADED] * 4)))
    assert (row.verdict, row.repeats.may_decide) == ("review", False)


def test_a_cohort_that_breaks_blocks_although_the_whole_holds():
    others = tasks((90, [1] * 8), prefix="a")
    baseline, candidate = (tasks((2, [n] * 8), (8, [1] * 8), prefix="b") for n in (1, 0))
    rows = judge(others | baseline, others | candidate, FIXED).rows
    assert {row.part[1]: row.verdict for row in rows} == {"b": "block", "all": "pass"}


def test_a_cost_is_compared_too():
    gate, before = {"margin": "10%", "fixed_suite": True}, tasks((50, [1.0, 1.02]))
    assert row_of(before, before, gate, metric="cost_usd").verdict == "pass"
    assert row_of(before, tasks((50, [1.3, 1.32])), gate, metric="cost_usd").verdict == "block"


@pytest.mark.parametrize(("first", "wanted"), [(steady(2), 4), (flaky(2), 20)])
def test_a_first_version_passes_and_wants_the_trials_that_its_flakiness_needs(first, wanted):
    row = row_of(None, first)
    assert (row.verdict, row.repeats.wanted_as_baseline) == ("pass", wanted)


def test_a_first_version_needs_something_to_set_the_bar_with():
    assert row_of(None, steady(2, failing=50)).verdict == "block"
    assert row_of(None, tasks((50, [UNGRADED]))).verdict == "review"


def test_a_named_baseline_without_runs_is_no_first_version():
    named = msgspec.structs.replace(evidence(None, steady(4), FIXED), baseline="v0")
    assert rule_on(named).verdict == "review"


def test_only_a_steady_version_can_be_a_baseline_with_few_trials():
    assert judge(steady(4), steady(2), FIXED).can_be_baseline
    assert not judge(flaky(20), flaky(8), FIXED).can_be_baseline
    assert judge(flaky(8), flaky(8), FIXED).can_be_baseline


def test_a_task_with_one_trial_among_many_is_not_taken_for_steady():
    noise = Noise.of(np.ones(5), np.array([0, 0, 1, 1, 2]), reach=1)
    assert noise.seen == pytest.approx(0.25 / 9)


def test_the_boundary_pays_for_a_look_after_each_of_a_thousand_rounds():
    trials = np.arange(1, 1001)
    walks = np.random.default_rng(0).standard_normal((4000, 1000)).cumsum(axis=1) / trials**0.5
    is_over = (walks > [Rounds(1, int(t)).boundary(TAIL) for t in trials])[:, 1:]
    assert 0.015 < is_over[:, :19].any(axis=1).mean() < is_over.any(axis=1).mean() < 0.04


@pytest.mark.parametrize("gate", [{"min": 0.9}, {"margin": 0.1, "origin": "production"}])
def test_fixed_suite_needs_a_margin_on_the_suite(gate):
    with pytest.raises(msgspec.ValidationError, match="fixed_suite"):
        evidence(None, steady(1), gate | {"fixed_suite": True})


def test_fixed_suite_is_refused_on_what_is_no_mean():
    row = row_of(steady(2), steady(2), metric="outcome.success.pass^2")
    assert (row.verdict, "compares means" in reason_text(row)) == ("review", True)
