"""`paired_deltas` and a gate, given the same runs, differ only where docs/statistics.md says."""

from random import Random

import pytest

from tests.analyse.deltas.conftest import Warehouse
from tests.analyse.gates.building import CRASH, SUCCESS, UNSEEN, judge, tasks

FIGURES = ("tasks", "baseline_mean", "candidate_mean", "delta", "ci_low", "ci_high")


def both(baseline, candidate, metric=SUCCESS, stored=SUCCESS, cluster_of=str, **gate):
    """The overall row of `paired_deltas`, and that of a margin."""
    warehouse = Warehouse()
    for version, side in (("v1", baseline), ("v2", candidate)):
        for task, trials in side.items():
            for value in trials if isinstance(trials, list) else [trials]:
                values = {} if isinstance(value, str) else {stored: value}
                columns = {"has_crashed": value == CRASH, "cluster_id": cluster_of(task)}
                warehouse.add(version, task, values, **columns)
    [compared] = warehouse.deltas(metric=metric, cohort="all")
    gate |= {"margin": 0.05, "each": "none"}
    [gated] = judge(baseline, candidate, gate, metric=metric, cluster_of=cluster_of).rows
    return compared, gated


@pytest.mark.parametrize("cluster_of", [str, lambda task: task[:-1]], ids=["tasks", "clusters"])
@pytest.mark.parametrize(
    ("metric", "stored"),
    [(SUCCESS, SUCCESS), (f"{SUCCESS}.pass^2", SUCCESS), ("latency_ms.p50", "latency_ms")],
)
def test_they_agree_to_the_last_bit_on_tasks_with_gaps_and_crashes(metric, stored, cluster_of):
    rng = Random(1)
    values = [0, 1, 1, 1, UNSEEN, CRASH] if stored == SUCCESS else [*range(200, 900, 70), UNSEEN]
    baseline, candidate = (
        {f"t{task:03}": rng.choices(values, k=3) for task in range(first, first + 90)}
        for first in (0, 5)
    )
    compared, gated = both(baseline, candidate, metric, stored, cluster_of)
    assert None not in (figures := [compared[name] for name in FIGURES])
    assert [getattr(gated, name) for name in FIGURES] == figures


def test_only_a_gate_scores_a_crash_on_a_metric_that_is_no_measure_of_success():
    runs = tasks((10, 2.0)), tasks((9, 2.0), (1, CRASH))
    compared, gated = both(*runs, "cost_usd", "cost_usd", cap=12)
    assert (compared["tasks"], compared["tasks_baseline_only"], compared["delta"]) == (9, 1, 0)
    assert (gated.tasks, gated.delta) == (10, 1)


def test_only_a_gate_fails_a_crash_on_a_task_that_no_run_measures():
    compared, gated = both(tasks((2, 1), (8, UNSEEN)), tasks((2, 1), (7, UNSEEN), (1, CRASH)))
    assert (compared["tasks"], compared["tasks_candidate_only"]) == (2, 0)
    assert (gated.tasks, gated.missing.unpaired_tasks) == (2, 1)
