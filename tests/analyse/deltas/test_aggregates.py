import gzip
import json

import pytest

from evalhouse.analyse.deltas.tables import AGGREGATES, DELTAS


def test_ungraded_runs_are_counted_but_are_not_zeros(warehouse):
    for task, metrics in enumerate([{"grade.a": 1}, {"grade.a": 0}, {"grade.a": None}, {}]):
        warehouse.add("v1", str(task), metrics)
    (row,) = warehouse.aggregates()
    assert (row["mean"], row["measured"], row["runs"], row["method"]) == (0.5, 2, 4, "Wilson")


def test_an_unmeasured_cohort_shows_only_where_the_version_has_the_metric(warehouse):
    warehouse.add("v1", "a", {"grade.a": 1}, [("day", "2026-01-01")])
    warehouse.add("v1", "b", {}, [("day", "2026-01-02")])
    warehouse.add("v2", "a", {})
    (row,) = warehouse.aggregates(cohort_value="2026-01-02")
    assert (row["runs"], row["measured"], row["mean"], row["ci_low"]) == (1, 0, None, None)
    assert warehouse.aggregates(agent_version="v2") == []


def test_suite_and_production_are_apart_and_have_their_own_units(warehouse):
    for run in range(6):
        warehouse.add("v1", f"t{run % 3}", {"grade.a": 1})
        warehouse.add("v1", None, {"grade.a": 0}, conversation_id=f"c{run % 2}")
    found = [(row["origin"], row["mean"], row["clusters"]) for row in warehouse.aggregates()]
    assert found == [("production", 0, 2), ("suite", 1, 3)]


def test_latency_has_quantiles_and_no_negative_end(warehouse):
    for latency in (1, 2, 3, 4, 1001):
        warehouse.add("v1", None, {"latency_ms": latency})
    rows = warehouse.aggregates()
    assert {row["metric"]: row["mean"] for row in rows} == pytest.approx(
        {"latency_ms": 202.2, "latency_ms.p50": 3, "latency_ms.p95": 801.6}
    )
    assert rows[0]["ci_low"] == 0


def test_values_that_are_not_finite_are_unmeasured(warehouse):
    for value in (1.0, float("inf"), float("nan")):
        warehouse.add("v1", None, {"outcome.x": value})
    (row,) = warehouse.aggregates()
    assert (row["mean"], row["measured"]) == (1, 1)


def test_each_version_shows_its_most_preferred_judge_alone(warehouse):
    warehouse.prefer("tone", "b", "c")
    warehouse.add("v1", "a", {("judge.tone", "b"): None, ("judge.tone", "c"): 0})
    warehouse.add("v2", "a", {("judge.tone", "b"): 1, ("judge.tone", "c"): 0})
    found = [(row["scorer_version"], row["mean"]) for row in warehouse.aggregates()]
    assert found == [("c", 0), ("b", 1)]


def test_pass_k_leaves_out_tasks_with_fewer_trials(warehouse):
    for task, value in [("a", 1), ("a", 1), ("a", 0), ("b", 1)]:
        warehouse.add("v1", task, {"outcome.success": value})
    (row,) = warehouse.aggregates(metric="outcome.success.pass^2")
    assert (row["mean"], row["measured"], row["runs"]) == (pytest.approx(1 / 3), 3, 4)


def test_tau_bench_gives_its_published_pass_k(warehouse, public_data):
    (path,) = (public_data / "tau-bench").glob("*.gz")
    for run in json.loads(gzip.decompress(path.read_bytes())):
        warehouse.add("v1", str(run["task_id"]), {"outcome.reward": run["reward"]})
    means = {row["metric"]: row["mean"] for row in warehouse.aggregates()}
    found = [means[f"outcome.reward.pass^{k}"] for k in (1, 2, 3, 4)]
    assert found == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)


def test_an_empty_warehouse_gives_empty_tables(warehouse):
    assert warehouse.aggregates() == warehouse.deltas() == warehouse.deltas(pairs=[]) == []


def test_every_column_is_described():
    assert all(field.metadata[b"description"] for field in [*AGGREGATES, *DELTAS])
