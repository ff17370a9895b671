"""What is absent, rejected or outside the judged runs, on evidence written by hand."""

import pytest
from msgspec.structs import replace

from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.evidence import RetiredTask, RetriedTask, Stray, Unjudged
from evalhouse.analyse.gates.wording import broken_text, decision_text, ledger_text, reason_text
from tests.analyse.gates.building import CRASH, SUCCESS, UNSEEN, evidence, judge, tasks

POLICY = "grade.policy"


def with_unjudged(found, **unjudged):
    return rule_on(replace(found, unjudged=Unjudged(**unjudged)))


@pytest.mark.parametrize("lost", [None, [1, 1]])
def test_the_policy_gate_counts_an_absent_task_or_trial_as_a_gap(lost):
    whole = tasks((10, [1, 1, 1]))
    found = evidence(None, whole | {"t0009": lost}, metric=POLICY, current=whole)
    assert rule_on(found).verdict == "review"
    as_once_stored = [replace(rule, counts_gaps=False) for rule in found.rules]
    assert rule_on(replace(found, rules=as_once_stored)).verdict == "pass"


def test_tasks_that_no_gate_asks_for_are_not_owed():
    ran, current = tasks((5, 1), prefix="a"), [*tasks((5, 1), prefix="a"), "b0"]
    gate = {"max": 1, "cohort": {"letter": "a"}}
    assert judge(None, ran, gate, metric=POLICY, current=current).verdict == "pass"
    assert judge(None, ran, {"max": 1}, metric=POLICY, current=current).verdict == "review"


@pytest.mark.parametrize(("floor", "verdict"), [(0.5, "review"), (0, "pass")])
def test_a_stray_violation_holds_the_release_unless_the_policy_is_lifted(floor, verdict):
    found = evidence(None, tasks((5, 1)), {"min": floor}, metric=POLICY)
    assert with_unjudged(found, violations=[Stray("orphaned", "lost")]).verdict == verdict


@pytest.mark.parametrize(
    ("gate", "failing", "verdict"),
    [
        ({"min": 0.9}, 5, "pass"),
        ({"min": 0.9}, 30, "review"),
        ({"min": 1}, 1, "review"),
        ({"min": 1, "each": "task"}, 1, "review"),
        ({"min": 1, "set": "golden"}, 30, "pass"),
        ({"margin": 0.05}, 1, "pass"),
        ({"margin": 0.05}, 30, "review"),
    ],
)
def test_a_pass_does_not_rest_on_retiring_tasks_that_failed(gate, failing, verdict):
    kept = tasks((200, 1))
    retired = [RetiredTask(f"r{n}", SUCCESS, 1.0, 0.0, []) for n in range(failing)]
    found = evidence(kept, kept, gate, current=kept)
    assert with_unjudged(found, retired_tasks=retired).verdict == verdict


@pytest.mark.parametrize(
    ("gate", "retried", "baseline_gain", "verdict"),
    [
        ({"min": 0.9}, 20, 0, "pass"),
        ({"min": 0.9}, 21, 1, "review"),
        ({"min": 1}, 1, 0, "review"),
        ({"margin": 0.05}, 1, 0, "pass"),
        ({"margin": 0.05}, 30, 0, "review"),
        ({"margin": 0.05}, 30, 1, "pass"),
    ],
)
def test_a_pass_does_not_rest_on_second_chances(gate, retried, baseline_gain, verdict):
    ran = tasks((200, 1))
    gains = [RetriedTask(task, SUCCESS, baseline_gain, 1, []) for task in list(ran)[:retried]]
    found = evidence(ran, ran, gate, current=ran)
    assert with_unjudged(found, retried_tasks=gains).verdict == verdict


def test_a_version_without_a_suite_gets_no_line_on_its_attempts():
    found = evidence(None, tasks((10, 1)), {"min": 0.9, "origin": "production"})
    assert ledger_text(rule_on(found)) is None


@pytest.mark.parametrize(
    ("gate", "rejected", "verdict"),
    [
        ({"min": 0.9}, 10, "pass"),
        ({"min": 0.9}, 100, "review"),
        ({"margin": 0.05}, 1, "pass"),
        ({"margin": 0.05}, 100, "review"),
        ({"max": 2, "metric": "latency_ms"}, 10, "pass"),
    ],
)
def test_in_production_a_rejected_record_is_one_bounded_gap(gate, rejected, verdict):
    runs, metric = tasks((800, 1)), gate.get("metric", SUCCESS)
    found = evidence(
        runs, runs, gate | {"origin": "production", "window": "forever"}, metric=metric
    )
    row = with_unjudged(found, production_gaps=rejected).rows[0]
    assert (row.verdict, row.missing.unreadable_records) == (verdict, rejected)


@pytest.mark.parametrize(
    ("unlabelled", "hung", "verdict"), [(0, 5, "pass"), (0, 60, "review"), (400, 60, "pass")]
)
def test_a_production_run_that_never_finished_is_a_gap(unlabelled, hung, verdict):
    runs = tasks((hung + unlabelled, UNSEEN), (100, 1))
    found = evidence(None, runs, {"min": 0.9, "origin": "production", "window": "forever"})
    sides = [replace(found.sides[0], unfinished=list(range(hung)))]
    assert rule_on(replace(found, sides=sides)).verdict == verdict


def test_a_row_on_cohorts_names_the_worst_and_broken_tasks_are_listed():
    good = [1, 1, 1]
    baseline = tasks((40, good), prefix="a") | tasks((12, good), prefix="b")
    broken = {"b0000": [0, 0, 0], "b0001": [0, CRASH, 0], "b0002": [0, 1, 1], "b0003": [0, 1, 1]}
    found = judge(baseline, baseline | broken, {"margin": 0.3})
    [cohorts] = [row for row in found.rows if row.part[0] == "each"]
    assert reason_text(cohorts).endswith("The worst is letter=b: 100% → 77.8% on 12 tasks.")
    assert broken_text(found).endswith("always failing: b0000, b0001.")


def test_a_pass_says_so_if_no_gate_is_on_success():
    assert "None is on task success" not in decision_text(judge(None, tasks((5, 1)), {"min": 1}))
    found = judge(None, tasks((5, 1)), {"max": 2}, metric="latency_ms")
    assert decision_text(found) == "Passed 1 check. None is on task success."
