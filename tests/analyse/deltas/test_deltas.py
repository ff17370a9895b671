import json
import random
import tarfile
from datetime import timedelta

import duckdb
import pytest

from evalhouse.analyse.deltas.comparison import compare_versions
from evalhouse.analyse.deltas.deltas import deltas
from evalhouse.analyse.deltas.tables import DELTAS
from evalhouse.core.config.release import Gate, Release


def pick(row, names):
    return tuple(row[name] for name in names.split())


def test_trials_are_averaged_and_one_sided_tasks_are_counted_out(warehouse):
    trials = {
        "v1": {"up": [0, 0, 1, 0], "down": [1], "same": [1], "lost": [1], "ungraded": [1]},
        "v2": {"up": [1], "down": [1, 0], "same": [1], "ungraded": [None], "new": [1]},
    }
    for version, tasks in trials.items():
        for task, values in tasks.items():
            for value in values:
                warehouse.add(version, task, {"grade.a": value})
    (row,) = warehouse.deltas()
    assert pick(row, "tasks baseline_mean candidate_mean delta") == pytest.approx(
        (3, 2.25 / 3, 2.5 / 3, 0.25 / 3)
    )
    assert pick(row, "tasks_better tasks_worse") == (1, 1)
    assert pick(row, "tasks_baseline_only tasks_candidate_only") == (2, 1)
    assert pick(row, "baseline_runs candidate_runs is_paired") == (6, 4, True)


def test_faster_is_better_and_rounding_is_no_change(warehouse):
    for version, task, latency in [("v1", "a", 9), ("v2", "a", 5), ("v2", "b", 0.15)]:
        warehouse.add(version, task, {"latency_ms": latency})
    for latency in (0.1, 0.2):
        warehouse.add("v1", "b", {"latency_ms": latency})
    rows = warehouse.deltas()
    assert [row["metric"] for row in rows] == ["latency_ms", "latency_ms.p50", "latency_ms.p95"]
    assert pick(rows[0], "direction tasks_better tasks_worse") == ("lower", 1, 0)


def test_a_cohort_and_cluster_that_one_side_recorded_still_pair(warehouse):
    cohorts = [("set", "golden"), ("set", "incident"), ("day", "2026-01-01")]
    for task in "ab":
        warehouse.add("v1", task, {"grade.a": 1})
        warehouse.add("v2", task, {"grade.a": 0}, cohorts, cluster_id="variants")
    found = [pick(row, "cohort_value tasks clusters delta") for row in warehouse.deltas()]
    assert found == [(value, 2, 1, -1) for value in ("all", "golden", "incident")]


def test_retired_tasks_and_unsettled_production_runs_are_left_out(warehouse):
    early, late = (warehouse.release.settled_before() + timedelta(minutes=m) for m in (0, 50))
    for version in ("v1", "v2"):
        warehouse.add(version, "current", {"grade.a": 1}, started_at=late)
        warehouse.add(version, "retired", {"grade.a": 0}, is_task_retired=True)
        warehouse.add(version, None, {"grade.a": 1}, started_at=early)
        warehouse.add(version, None, {"grade.a": 1})
        warehouse.add(version, None, {"grade.a": 0}, started_at=late)
    found = [pick(row, "origin candidate_runs candidate_mean") for row in warehouse.deltas()]
    assert found == [("production", 2, 1), ("suite", 1, 1)]


def test_a_comparison_uses_the_most_preferred_judge_that_scored_both_sides(warehouse):
    warehouse.prefer("tone", "new", "middle", "old")
    new, middle, old = (("judge.tone", judge) for judge in ("new", "middle", "old"))
    warehouse.add("v1", "a", {new: None, middle: 0.5, old: 0})
    warehouse.add("v2", "a", {new: 1, middle: 0.25, old: 0})
    warehouse.add("v3", "a", {new: 1})
    rows = warehouse.deltas([("v1", "v2"), ("v1", "v3"), ("v2", "v3")])
    found = [pick(row, "scorer_version tasks delta") for row in rows]
    assert found == [("middle", 1, -0.25), ("new", 0, None), ("new", 1, 0)]


def test_production_is_unpaired_and_split_into_mix_and_within(warehouse):
    traffic = [("v1", "easy", 144, 160), ("v1", None, 20, 40)]
    traffic += [("v2", "easy", 72, 80), ("v2", None, 60, 120)]
    for version, kind, passes, runs in traffic:
        cohorts = [("agent", version)] + ([("kind", kind)] if kind else [])
        for run in range(runs):
            warehouse.add(version, None, {"outcome.success": int(run < passes)}, cohorts)
    (row,) = warehouse.deltas(cohort="all")
    assert pick(row, "is_paired tasks mix_cohort") == (False, None, "kind")
    assert pick(row, "delta mix within") == pytest.approx((-0.16, -0.16, 0))
    assert pick(row, "ci_low ci_high") == pytest.approx((-0.2423, -0.074), abs=0.006)


def test_pass_k_is_compared_too(warehouse):
    for version, value in [("v1", 1), ("v1", 0), ("v2", 1), ("v2", 1)]:
        warehouse.add(version, "a", {"grade.task": value})
    found = {row["metric"]: row["delta"] for row in warehouse.deltas()}
    assert found == {"grade.task": 0.5, "grade.task.pass@2": 0, "grade.task.pass^2": 1}


def test_rows_depend_neither_on_row_order_nor_on_other_pairs(warehouse, tmp_path):
    rng = random.Random(0)
    for _ in range(900):
        task = rng.choice([None, str(rng.randrange(60))])
        metrics = {"latency_ms": rng.expovariate(1), "grade.task": rng.randrange(2)}
        version, cohorts = rng.choice(["v1", "v2", "v3"]), [("kind", rng.choice("ab"))]
        warehouse.add(version, task, metrics, cohorts, cluster_id=task and task[0])
    aggregates = warehouse.aggregates()
    among_others = warehouse.deltas([("v1", "v3"), ("v1", "v2")], candidate="v2")
    for rows in warehouse.rows.values():
        rng.shuffle(rows)
    warehouse.connect(tmp_path / "published.duckdb").close()
    with duckdb.connect(tmp_path / "published.duckdb", read_only=True) as db:
        alone = deltas(db, [("v1", "v2")], warehouse.release)
    assert alone.to_pylist() == among_others
    assert warehouse.aggregates() == aggregates


def test_an_unstored_pair_computes_only_the_metrics_named_unless_one_is_unknown(warehouse):
    for version in ("v1", "v2"):
        warehouse.add(version, "a", {"latency_ms": 5, "cost_usd": 1})
    db = warehouse.connect()
    db.from_arrow(DELTAS.empty_table()).create("paired_deltas")
    whole, latency, mistyped = (
        compare_versions(db, "v1", "v2", warehouse.release, metrics)
        for metrics in ([], ["latency_ms.p50"], ["cost"])
    )
    assert latency == [row for row in whole if row["metric"] != "cost_usd"]
    assert len(latency) == 3
    assert mistyped == whole


def test_a_crash_without_an_outcome_is_a_failure_in_both_tables(warehouse):
    for task in "abcd":
        warehouse.add("v1", task, {"outcome.success": 1})
        warehouse.add("dead", task, {}, has_crashed=True)
    warehouse.add("v2", "a", {"outcome.success": 1})
    warehouse.add("v2", "a", {}, has_crashed=True)
    warehouse.add("v2", "b", {"outcome.success": None}, has_crashed=True)
    warehouse.add("v2", "c", {"outcome.success": 1}, has_crashed=True)
    warehouse.add("v2", "d", {})
    dead, some = warehouse.deltas([("v1", "v2"), ("v1", "dead")])
    assert pick(some, "tasks candidate_mean tasks_worse tasks_baseline_only") == (3, 0.5, 2, 1)
    assert pick(dead, "tasks delta") == (4, -1)
    (row,) = warehouse.aggregates(agent_version="v2", metric="outcome.success")
    assert pick(row, "runs measured crashed mean") == (5, 4, 3, 0.5)


@pytest.mark.parametrize(("known", "expected"), [(10, (12, 10 / 12)), (1, (1, 1))])
def test_production_crashes_count_only_where_runs_usually_have_the_outcome(
    warehouse, known, expected
):
    warehouse.add("v1", "a", {"outcome.reward": 1})
    for run in range(12):
        metrics = {"outcome.success": 1} if run < known else {}
        warehouse.add("v1", None, metrics, has_crashed=run >= 10)
    (row,) = warehouse.aggregates(origin="production")
    assert pick(row, "measured mean") == expected


def test_a_gates_direction_tells_which_tasks_got_worse(warehouse):
    warehouse.release = Release(
        gates=(Gate(metric="outcome.reopened", margin=0.1, better="lower"),)
    )
    for version, value in [("v1", 0), ("v2", 1)]:
        warehouse.add(version, "a", {"outcome.reopened": value})
    assert pick(warehouse.deltas()[0], "direction tasks_better tasks_worse") == ("lower", 0, 1)


def test_means_and_counts_equal_those_of_plain_sql(warehouse):
    rng = random.Random(1)
    for _ in range(300):
        task = rng.randrange(40)
        metrics = rng.choice([{}, *({"outcome.success": value} for value in (0, 1, 1, None))])
        version, cohorts = rng.choice(["v1", "v2"]), [("kind", str(task % 3))]
        flags = {"has_crashed": rng.random() < 0.15, "is_task_retired": task > 36}
        warehouse.add(version, str(task), metrics, cohorts, **flags)
    db = warehouse.connect()
    db.execute(
        "create view scored as select *, coalesce(value, if(has_crashed, 0, null)) as score "
        "from eval_records join run_cohorts using (run_id) left join run_metrics using (run_id)"
    )
    levels = "select agent_version, cohort_value, count(*), count(score), avg(score) from scored "
    changes = """
        with tasks as (
            select cohort_value,
                avg(score) filter (agent_version = 'v1') as a,
                avg(score) filter (agent_version = 'v2') as b
            from scored where not is_task_retired group by cohort_value, task_id
        )
        select cohort_value, count(b - a), avg(b - a), count_if(b < a), count(a) - count(b - a)
        from tasks
    """
    for query, table, columns in [
        (levels, warehouse.aggregates, "agent_version cohort_value runs measured mean"),
        (changes, warehouse.deltas, "cohort_value tasks delta tasks_worse tasks_baseline_only"),
    ]:
        expected = db.execute(f"{query} group by all order by all").fetchall()
        rows = table(cohort="kind", metric="outcome.success")
        assert [pick(row, columns) for row in rows] == [pytest.approx(row) for row in expected]


def test_agentdojo_gives_its_reference_deltas(warehouse, public_data):
    pair = ("claude-3-5-sonnet-20241022", "claude-3-7-sonnet-20250219")
    with tarfile.open(public_data / "agentdojo.tar.gz") as archive:
        files = (file for file in archive if file.isfile() and "/claude-" in file.name)
        runs = [json.load(archive.extractfile(file)) for file in files]
    for run in filter(lambda run: run["attack_type"], runs):
        cluster = f"{run['suite_name']}/{run['user_task_id']}"
        metrics = {"outcome.attack_success": +run["security"], "outcome.utility": +run["utility"]}
        task = f"{cluster}/{run['injection_task_id']}"
        warehouse.add(run["pipeline_name"], task, metrics, cluster_id=cluster)
    references = [(0.0620, 0.0376, 0.0897), (0.0477, -0.0228, 0.1206)]
    for row, (delta, *ends) in zip(warehouse.deltas([pair]), references, strict=True):
        assert pick(row, "tasks clusters tasks_candidate_only") == (629, 97, 320)
        assert row["delta"] == pytest.approx(delta, abs=5e-5)
        assert pick(row, "ci_low ci_high") == pytest.approx(ends, abs=0.02)
