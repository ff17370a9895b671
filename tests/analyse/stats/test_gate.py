import numpy as np
import pytest

from evalhouse.analyse.stats.gate import GateCell, Reason, decide, strictest
from evalhouse.analyse.stats.intervals import exact_p
from evalhouse.analyse.stats.paired import paired_mean
from evalhouse.analyse.stats.power import smallest_detectable_drop, tasks_needed

RATE = (0.0, 1.0)
COHORT = {"is_overall": False, "must_clear": False}


def change(*counts):
    """From the numbers of tasks that went up, went down and stayed."""
    return paired_mean(np.repeat([0, 1, 1], counts), np.repeat([1, 0, 1], counts), bounds=RATE)


def cell(*counts, margin=0.05, **options):
    statistic = change(*counts)
    return GateCell(worst=statistic, best=statistic, margin=margin, **options)


def reason(*cells):
    return decide(cells, seed=0)[0].reason


def test_a_cohorts_regression_blocks_though_the_overall_mean_hides_it():
    decisions = decide([cell(12, 12, 476), cell(0, 12, 28, **COHORT)], seed=0)
    verdicts = [each.reason.verdict for each in decisions]
    assert verdicts == ["pass", "block"]
    assert strictest(verdicts) == "block"


@pytest.mark.parametrize(
    ("others", "expected"),
    [(0, Reason.HARM), (4, Reason.SUSPECTED_HARM), (19, Reason.NO_HARM_SHOWN)],
)
def test_the_same_drop_counts_for_less_among_more_cohorts(others, expected):
    assert reason(cell(0, 5, 25, **COHORT), *[cell(0, 0, 30, **COHORT)] * others) == expected


def test_cohorts_do_not_dilute_an_overall_cell():
    assert reason(cell(0, 5, 25), *[cell(0, 0, 30, **COHORT)] * 19) == Reason.HARM


def test_a_small_cohort_holds_the_release_only_if_it_must_clear_the_margin():
    assert reason(cell(0, 0, 10, **COHORT)) == Reason.NO_HARM_SHOWN
    assert reason(cell(0, 0, 10, is_overall=False)) == Reason.MARGIN_NOT_CLEARED


def test_a_certain_drop_blocks_from_exactly_the_margin():
    assert reason(cell(0, 10, 990)) == Reason.MARGIN_CLEARED
    assert reason(cell(0, 49, 951)) == Reason.MARGIN_NOT_CLEARED
    assert reason(cell(0, 50, 950)) == Reason.HARM


def test_a_rise_is_the_harm_when_lower_is_better():
    assert reason(cell(14, 0, 86, is_higher_better=False)) == Reason.HARM
    assert reason(cell(0, 14, 86, is_higher_better=False)) == Reason.MARGIN_CLEARED


def test_doubled_latency_blocks_even_among_many_cohorts():
    before = np.random.default_rng(0).lognormal(0, 0.3, 200)
    slower = paired_mean(before, 2 * before, bounds=None)
    slow = GateCell(worst=slower, best=slower, margin=0.1, is_higher_better=False, **COHORT)
    assert reason(slow, *[cell(0, 0, 30, **COHORT)] * 299) == Reason.HARM


def test_nothing_to_measure_never_passes():
    assert strictest(decide([], seed=0)) == "review"
    assert reason(GateCell(worst=None, best=None, margin=0.05, **COHORT)) == Reason.NO_EVIDENCE
    assert reason(GateCell(worst=None, best=change(0, 30, 70), margin=0.05)) == Reason.HARM


def test_tasks_needed():
    assert tasks_needed(variance=0.1, gain=0, margin=0.05, reach=1) == 374
    assert tasks_needed(variance=0, gain=0, margin=0.05, reach=1) == 60
    assert tasks_needed(variance=0.1, gain=-0.05, margin=0.05, reach=1) is None


@pytest.mark.parametrize(("tasks", "noise"), [(50, 0), (200, 0.1), (1000, 0.2)])
def test_the_smallest_detectable_drop_is_caught_about_four_times_in_five(tasks, noise):
    drop = smallest_detectable_drop(variance=noise, tasks=tasks, reach=1)
    chances = [noise / 2, noise / 2 + drop, 1 - noise - drop]
    suites = np.random.default_rng(0).multinomial(tasks, chances, 1000)
    assert 0.75 < np.mean([exact_p(up, down) <= 0.025 for up, down, _ in suites]) < 0.88
