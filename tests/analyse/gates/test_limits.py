import pytest

from evalhouse.analyse.gates.wording import reason_text
from tests.analyse.gates.building import CRASH, UNGRADED, UNSEEN, judge, tasks


@pytest.mark.parametrize(("passes", "verdict"), [(90, "pass"), (89, "block")])
def test_a_committed_rate_is_met_at_exactly_its_value(passes, verdict):
    assert judge(None, tasks((passes, 1), (100 - passes, 0)), {"min": 0.9}).verdict == verdict


def test_a_rate_stands_beside_its_wilson_interval():
    [row] = judge(None, tasks((17, 1), (3, 0)), {"min": 0.8}).rows
    assert (row.ci_low, row.ci_high) == pytest.approx((0.640, 0.948), abs=5e-4)


def test_one_failed_trial_in_thousands_fails_a_min_of_one():
    [row] = judge(None, tasks((1, [1, 1, 0]), (4000, [1, 1, 1])), {"min": 1}).rows
    assert (row.verdict, row.failed_runs) == ("block", ("v2-t0000-2",))


def test_a_near_miss_is_not_rounded_up_to_the_limit():
    [row] = judge(None, tasks((8999, 1), (1001, 0)), {"min": 0.9}).rows
    assert reason_text(row).startswith("89.99%")


@pytest.mark.parametrize("scope", [{"task": "t0000"}, {"each": "task"}])
def test_a_task_with_a_floor_blocks_although_the_overall_rate_is_met(scope):
    runs = tasks((1, [0, 0, 0]), (49, [1, 1, 1]))
    assert judge(None, runs, {"min": 0.9}).verdict == "pass"
    first = judge(None, runs, {"min": 0.9}, {"min": 0.5} | scope).rows[0]
    assert first.verdict == "block"
    assert "t0000" in (first.rule.scope.task, first.part[1])


def test_a_gate_on_each_task_names_a_few_and_counts_the_rest():
    rows = judge(None, tasks((30, UNGRADED), (25, 0), (5, 1)), {"min": 0.5, "each": "task"}).rows
    assert [row.verdict for row in rows] == ["block"] * 21
    assert reason_text(rows[-1]) == "35 more do not pass."


@pytest.mark.parametrize(
    ("scope", "verdict"),
    [
        ({}, "pass"),
        ({"each": "cohort"}, "block"),
        ({"each": "letter"}, "block"),
        ({"cohort": {"letter": "a"}}, "pass"),
        ({"cohort": {"letter": "b"}}, "block"),
        ({"set": "golden"}, "block"),
        ({"set": "golden", "cohort": {"letter": "a"}}, "pass"),
    ],
)
def test_a_scope_picks_the_tasks(scope, verdict):
    runs = tasks((95, 1), prefix="a") | tasks((5, 0), prefix="b")
    ruling = judge(None, runs, {"min": 0.9} | scope, current=["a0000", "b0000"])
    assert ruling.verdict == verdict


@pytest.mark.parametrize(
    ("scope", "nearest"),
    [
        ({"set": "goldn"}, "golden"),
        ({"task": "t000"}, "t000"),
        ({"each": "leter"}, "letter"),
        ({"cohort": {"leter": "t"}}, "letter"),
    ],
)
def test_a_scope_that_holds_nothing_never_passes(scope, nearest):
    [row] = judge(None, tasks((5, 1)), {"min": 0} | scope, current=["t0000"]).rows
    assert row.verdict == "review"
    assert f"Did you mean '{nearest}" in reason_text(row)


def test_two_graded_runs_of_four_give_their_rate_and_its_bounds():
    [row] = judge(None, tasks((1, 1), (1, 0), (2, UNGRADED)), {"min": 0.5}).rows
    assert (row.candidate_mean, row.tasks, row.missing.ungraded_runs) == (0.5, 2, 2)
    assert (row.worst_case, row.best_case, row.verdict) == (0.25, 0.75, "review")


@pytest.mark.parametrize(("skipped", "verdict"), [(1, "pass"), (3, "review")])
def test_tasks_that_were_not_run_count_against_a_min(skipped, verdict):
    current = list(tasks((10, 1)))
    [row] = judge(None, tasks((10 - skipped, 1)), {"min": 0.9}, current=current).rows
    assert (row.verdict, row.missing.skipped_tasks) == (verdict, skipped)


def test_tasks_that_only_the_baseline_ran_count_against_a_min():
    assert judge(tasks((10, 1)), tasks((5, 1)), {"min": 0.9}).verdict == "review"


def test_a_crash_is_a_failure_and_not_a_gap():
    [row] = judge(None, tasks((8, 1), (2, CRASH)), {"min": 0.9}).rows
    assert (row.verdict, row.candidate_mean, row.missing.crashed_runs) == ("block", 0.8, 2)


def test_lost_trials_are_gaps():
    [row] = judge(None, tasks((5, [1, 1]), (5, [1, None])), {"min": 0.9}).rows
    assert (row.verdict, row.missing.ungraded_runs, row.worst_case) == ("review", 5, 0.75)


def test_one_task_with_extra_trials_makes_no_gaps_in_the_others():
    assert judge(None, tasks((1, [1] * 5), (9, 1)), {"min": 1}).verdict == "pass"


def test_a_grader_owes_nothing_on_tasks_that_it_does_not_apply_to():
    runs = tasks((5, 1), (5, UNSEEN))
    assert judge(None, runs, {"min": 1}, metric="grade.ideal", current=runs).verdict == "pass"
    assert judge(None, runs, {"min": 1}, metric="grade.task", current=runs).verdict == "review"


def test_a_gap_in_an_unbounded_metric_needs_a_cap():
    runs = tasks((9, 1.0), (1, UNSEEN))
    gates = [{"max": 2}, {"max": 2, "cap": 5}, {"max": 2, "cap": 50}, {"max": 0.5}]
    verdicts = [judge(None, runs, gate, metric="cost_usd").verdict for gate in gates]
    assert verdicts == ["review", "pass", "review", "block"]


def test_a_quantile_can_have_a_max():
    runs = tasks((90, 100), (10, 5000))
    assert judge(None, runs, {"max": 1000}, metric="latency_ms.p50").verdict == "pass"
    assert judge(None, runs, {"max": 1000}, metric="latency_ms.p95").verdict == "block"


def test_pass_hat_k_can_have_a_min():
    runs = tasks((3, [1] * 8 + [0] * 2))
    [row] = judge(None, runs, {"min": 0.5}, metric="outcome.success.pass^4").rows
    assert (row.verdict, row.candidate_mean) == ("block", pytest.approx(1 / 3))
    assert judge(None, runs, {"min": 0}, metric="outcome.success.pass^11").verdict == "review"


@pytest.mark.parametrize(
    ("gates", "verdict"),
    [
        ([], "block"),
        ([{"min": 0.9}], "pass"),
        ([{"max": 1}], "block"),
        ([{"min": 0.5, "cohort": {"letter": "a"}}], "block"),
        ([{"min": 0.5, "cohort": {"letter": "b"}}], "pass"),
    ],
)
def test_one_policy_failure_blocks_unless_another_min_covers_its_task(gates, verdict):
    runs = tasks((20, 1), prefix="a") | tasks((9, 1), (1, 0), prefix="b")
    assert judge(None, runs, *gates, metric="grade.policy").verdict == verdict


def test_a_policy_grader_that_failed_holds_the_release():
    assert judge(None, tasks((9, 1), (1, UNGRADED)), metric="grade.policy").verdict == "review"


def test_a_version_without_suite_runs_never_passes():
    [row] = judge(None, None).rows
    assert row.verdict == "review"
    assert "no suite runs" in reason_text(row)


def test_repeating_a_tasks_latency_does_not_narrow_the_interval_of_the_median():
    def width(trials):
        runs = {f"t{task}": [float(task)] * trials for task in range(40)}
        [row] = judge(None, runs, {"max": 100}, metric="latency_ms.p50").rows
        return row.ci_high - row.ci_low

    assert width(9) > 0.9 * width(1)
