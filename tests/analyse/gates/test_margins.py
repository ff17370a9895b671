import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.wording import reason_text
from tests.analyse.gates.building import CRASH, UNGRADED, UNSEEN, changed, evidence, judge, tasks

MARGIN = {"margin": 0.05}


def joined(*pairs):
    return [{k: v for pair in pairs for k, v in pair[side].items()} for side in (0, 1)]


@pytest.mark.parametrize(
    ("up", "down", "same", "low", "high", "tolerance", "verdict"),
    [
        (14, 2, 84, 0.0429, 0.2015, 0.007, "pass"),
        (0, 0, 20, -0.1332, 0.1328, 0.02, "review"),
        (0, 14, 186, -0.1108, -0.0353, 0.004, "block"),
        (10, 0, 0, 0.4295, 1.0, 0.05, "pass"),
    ],
)
def test_known_changes_get_their_known_verdicts(up, down, same, low, high, tolerance, verdict):
    [row] = judge(*changed(up=up, down=down, same=same), MARGIN).rows
    assert row.verdict == verdict
    assert row.delta == pytest.approx((up - down) / (up + down + same))
    assert (row.ci_low, row.ci_high) == pytest.approx((low, high), abs=tolerance)


@pytest.mark.parametrize("gap", [UNGRADED, UNSEEN, None])
def test_runs_without_a_grade_are_bounded(gap):
    lost = tasks((20, 1), prefix="u"), tasks((20, gap), prefix="u")
    runs = joined(changed(up=6, down=4, same=170), lost)
    [row] = judge(*runs, MARGIN | {"each": "none"}).rows
    assert (row.delta, row.worst_case, row.best_case) == pytest.approx((1 / 90, -0.09, 0.01))
    assert (row.ci_low, row.ci_high) == pytest.approx((-0.0261, 0.0496), abs=0.003)
    assert (row.verdict, row.more_tasks_needed) == ("review", None)
    assert row.missing.skipped_tasks + row.missing.ungraded_runs == 20


def test_crashes_can_block():
    [row] = judge(tasks((200, 1)), tasks((180, 1), (20, CRASH)), MARGIN).rows
    assert (row.verdict, row.delta) == ("block", pytest.approx(-0.1))


def test_gaps_on_the_baseline_do_not_flatter_the_candidate():
    runs = tasks((180, 1), (20, UNGRADED)), tasks((180, 1), (20, 0))
    [row] = judge(*runs, MARGIN).rows
    assert (row.verdict, row.missing.baseline_gaps) == ("review", 20)


def test_a_few_tasks_that_only_the_candidate_ran_are_counted_and_left_out():
    [row] = judge(tasks((100, 1)), tasks((100, 1), (20, 0)), MARGIN).rows
    assert (row.verdict, row.tasks, row.missing.unpaired_tasks) == ("pass", 100, 20)


def test_fewer_trials_by_choice_are_no_gaps():
    assert judge(tasks((100, [1, 1, 1])), tasks((100, 1)), MARGIN).verdict == "pass"


@pytest.mark.parametrize(("up", "down", "same"), [(0, 0, 20), (3, 4, 43), (1, 4, 25)])
def test_a_review_asks_for_enough_tasks_to_decide(up, down, same):
    [row] = judge(*changed(up=up, down=down, same=same), MARGIN).rows
    assert row.verdict == "review"
    assert f"About {row.more_tasks_needed:,} more tasks" in reason_text(row)
    times = 1 - (-row.more_tasks_needed // row.tasks)
    larger = changed(up=up * times, down=down * times, same=same * times)
    assert judge(*larger, MARGIN).verdict != "review"


def test_a_cohort_blocks_although_the_mean_hides_it():
    runs = joined(changed(up=20, same=480, prefix="a"), changed(down=20, same=30, prefix="b"))
    rows = judge(*runs, MARGIN).rows
    assert [(row.part, row.verdict) for row in rows] == [
        (("letter", "b"), "block"),
        (("all", "all"), "pass"),
    ]
    assert judge(*runs, MARGIN | {"each": "none"}).verdict == "pass"
    assert len(judge(*runs, MARGIN, MARGIN | {"each": "cohort"}).rows) == 2


def test_more_cohorts_take_more_evidence_to_block():
    harmed = changed(down=7, same=20, prefix="z")
    few = [changed(up=10, same=400, prefix="a")]
    many = [changed(up=1, same=20, prefix=letter) for letter in "abcdefghijklmnopqrst"]
    assert judge(*joined(harmed, *few), MARGIN).verdict == "block"
    assert judge(*joined(harmed, *many), MARGIN).verdict == "review"


def test_a_named_cohort_must_clear_the_margin_by_itself():
    runs = joined(changed(same=500, prefix="a"), changed(same=10, prefix="b"))
    assert judge(*runs, MARGIN).verdict == "pass"
    assert judge(*runs, MARGIN | {"cohort": {"letter": "b"}}).verdict == "review"


def test_variants_of_one_task_count_once():
    runs = changed(down=20, same=180)
    assert judge(*runs, MARGIN).verdict == "block"
    assert judge(*runs, MARGIN, cluster_of=lambda task: int(task[1:]) // 20).verdict == "review"


@pytest.mark.parametrize(("cost", "verdict"), [(2.1, "pass"), (2.3, "block"), (1.0, "pass")])
def test_a_percentage_is_of_the_baseline_and_knows_the_direction(cost, verdict):
    runs = tasks((300, 2.0)), tasks((300, cost))
    [row] = judge(*runs, {"margin": "10%"}, metric="cost_usd").rows
    assert (row.verdict, row.rule.better) == (verdict, "lower")


def test_better_sets_the_direction():
    runs = changed(up=30, same=170)
    verdicts = [
        judge(*runs, MARGIN | {"better": way}, metric="outcome.reopened").verdict
        for way in ("higher", "lower")
    ]
    assert verdicts == ["pass", "block"]


def test_unpriced_runs_hold_a_cost_gate_until_it_has_a_cap():
    runs = tasks((300, 2.0)), tasks((299, 2.0), (1, UNSEEN))
    [row] = judge(*runs, {"margin": "10%"}, metric="cost_usd").rows
    assert (row.verdict, "`cap`" in reason_text(row)) == ("review", True)
    assert judge(*runs, {"margin": "10%", "cap": 4}, metric="cost_usd").verdict == "pass"


def test_a_slower_tail_blocks_on_p95():
    before = {f"t{n:04}": 100.0 + n for n in range(400)}
    after = {task: value * (3 if value > 440 else 1) for task, value in before.items()}
    assert judge(before, after, {"margin": "20%"}, metric="latency_ms.p95").verdict == "block"
    assert judge(before, after, {"margin": "20%"}, metric="latency_ms.p50").verdict == "pass"


@pytest.mark.parametrize(("trials", "verdict"), [(2, "review"), (8, "block")])
def test_a_single_task_blocks_only_on_enough_trials(trials, verdict):
    runs = tasks((10, [1] * trials)), tasks((1, [0] * trials), (9, [1] * trials))
    [row] = judge(*runs, {"margin": 0.5, "each": "task"}).rows
    assert (row.part, row.verdict) == (("task", "t0000"), verdict)
    assert judge(*runs, {"margin": 0.5, "task": "t0001"}).verdict == "pass"


def test_production_runs_are_compared_unpaired():
    runs = tasks((164, 1), (36, 0)), tasks((132, 1), (68, 0), (50, UNSEEN))
    [row] = judge(*runs, MARGIN | {"origin": "production"}).rows
    assert (row.verdict, row.delta) == ("block", pytest.approx(-0.16))
    # 3.05 standard errors of 0.0478 each way, and Wilson's 0.007 more at the worse end.
    assert (row.ci_low, row.ci_high) == pytest.approx((-0.313, -0.014), abs=0.001)


def test_a_margin_without_a_baseline_never_passes():
    [row] = judge(None, tasks((100, 1)), MARGIN).rows
    assert (row.verdict, "baseline" in reason_text(row)) == ("review", True)


def test_without_gates_only_a_clear_drop_blocks():
    assert judge(*changed(down=10, same=40)).verdict == "block"
    [row] = judge(*changed(down=4, same=46)).rows
    assert row.verdict == "pass"
    assert 0.08 < row.detectable_drop < 0.3
    assert "could have missed a drop" in reason_text(row)


def test_without_gates_skipping_the_hard_tasks_does_not_pass():
    assert judge(tasks((50, 1)), tasks((40, 1))).verdict == "review"


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=1, max_size=30),
    st.sampled_from([{"min": 0.5}, {"margin": 0.4}, {"min": 0.5, "each": "task"}]),
    st.sampled_from([UNGRADED, UNSEEN, None]),
)
def test_losing_evidence_never_turns_a_verdict_into_a_pass_or_a_block(rows, gate, gap):
    before = {f"t{n:04}": int(row[0]) for n, row in enumerate(rows)}
    after = {f"t{n:04}": int(row[1]) for n, row in enumerate(rows)}
    lossy = {task: gap if row[2] else after[task] for task, row in zip(after, rows, strict=True)}
    lossy = {task: value for task, value in lossy.items() if value is not None}
    assert judge(before, lossy, gate).verdict in ("review", judge(before, after, gate).verdict)


def test_a_trial_that_every_task_lost_is_missing():
    baseline = tasks((300, [1, 1, 1]))
    candidate = tasks((100, [None, 1, 1]), (100, [1, None, 1]), (100, [1, 1, None]))
    ruling = judge(baseline, candidate, {"margin": 0.05})
    assert (ruling.verdict, ruling.rows[0].missing.ungraded_runs) == ("review", 300)


@pytest.mark.parametrize(
    ("baseline", "candidate", "absent"),
    [
        (tasks((200, [1] * 3)), tasks((30, 1), (170, [1] * 3)), 60),
        (tasks((200, 1)), tasks((100, 1), (100, [1] * 3)), 0),
        (tasks((200, [1] * 3)), tasks((200, 1)), 0),
    ],
)
def test_unnumbered_trials_are_owed_as_far_as_the_other_side_has_them(baseline, candidate, absent):
    numbered = evidence(baseline, candidate, {"margin": 0.05})
    sides = [replace(side, trials=[None] * len(side.trials)) for side in numbered.sides]
    ruling = rule_on(replace(numbered, sides=sides))
    assert ruling.rows[0].missing.ungraded_runs == absent
    assert ruling.verdict == ("review" if absent else "pass")


def test_a_percentage_of_zero_asks_for_an_absolute_margin():
    none = tasks((500, 0))
    [row] = judge(none, none, {"margin": "10%"}, metric="retry_count").rows
    assert (row.verdict, "Give an absolute margin" in reason_text(row)) == ("review", True)


def test_a_cohort_that_holds_every_planned_task_does_not_repeat_the_whole():
    baseline, candidate = changed(down=30, same=70)
    ruling = judge(baseline, candidate | tasks((5, 1), prefix="u"), {"margin": 0.05})
    assert [row.part for row in ruling.rows] == [("all", "all")]


def test_the_p95_of_small_cohorts_blocks_a_slowdown_and_not_noise():
    rng = np.random.default_rng(0)

    def verdict(slowdown):
        ids = [f"{letter}{n}" for letter in "abcdefghijkl" for n in range(20)]
        before = {task: rng.lognormal(6, 1) for task in ids}
        after = {task: rng.lognormal(6, 1) * (slowdown if task < "b" else 1) for task in ids}
        rows = judge(before, after, {"margin": "10%"}, metric="latency_ms.p95").rows
        return any(row.verdict == "block" and row.part != ("all", "all") for row in rows)

    assert sum(verdict(1) for _ in range(100)) <= 2
    assert verdict(100)
