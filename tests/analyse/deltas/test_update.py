import random
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from evalhouse.analyse.changes import TOUCHED_TASKS, begin_analysis, find_changes
from evalhouse.analyse.deltas.deltas import deltas
from evalhouse.analyse.deltas.update import update_analysis
from evalhouse.core.config.release import Gate
from evalhouse.core.versions import default_pairs
from tests.analyse.deltas.conftest import Warehouse

RESULTS = ["eval_aggregates", "paired_deltas", "production_summaries", "metric_catalog"]
INPUTS = ["eval_records", "run_cohorts", "run_metrics"]
NOW = datetime.now(UTC)


class Nights(Warehouse):
    """Builds upon its former results, with the runs that it was told of as the batch."""

    def __init__(self):
        super().__init__()
        self.db, self.batch, self.is_built = self.connect(), set(), False
        self.prefer("quality", "new", "old")

    def put(self, run_id, version, task, day, metrics, **columns):
        self.remove(run_id)
        cohorts = [("day", day), ("kind", columns.pop("kind", "a"))]
        self.add(version, task, metrics, cohorts, run_id=run_id, **columns)

    def remove(self, run_id):
        self.batch.add(run_id)
        for table in INPUTS:
            self.rows[table] = [row for row in self.rows[table] if row["run_id"] != run_id]

    def build(self):
        """The slices computed and kept, of the aggregates and then of the deltas."""
        db = self.db
        db.execute("detach database if exists scratch; attach ':memory:' as scratch")
        begin_analysis(db, has_results=self.is_built, has_same_config=True)
        self.fill(db)
        batch = pa.table({"run_id": pa.array(self.batch, pa.string())})
        db.from_arrow(batch).create("scratch.main.changed_runs")
        work = self.update(db)
        changes = find_changes(db, self.release)
        self.touched = changes.touched | changes.settled
        db.execute(
            "create or replace table build_info as "
            "select now() as started_at, ? as seed, ?::double as settle_hours",
            [self.release.seed, self.release.settle_hours],
        )
        self.batch, self.is_built = set(), True
        return [(each.slices_computed, each.slices_kept) for each in work.values()]

    def update(self, db):
        return update_analysis(db, default_pairs(db, self.release.baseline), self.release)

    def night(self):
        """Builds, and checks every digit against a build from nothing."""
        work, fresh = self.build(), self.connect()
        self.update(fresh)
        for table in RESULTS:
            query = f"from {table} order by all"
            assert self.db.sql(query).fetchall() == fresh.sql(query).fetchall(), table
        return work


@pytest.fixture
def nights():
    """Two versions in each origin, with three days of two runs each: 16 slices, and 2 pairs."""
    nights = Nights()
    for version in ("v1", "v2"):
        for day in "123":
            for run, task in enumerate([None, None, f"a{day}", f"b{day}"]):
                metrics = {"grade.task": run % 2, "latency_ms": 10.1 * run + int(day)}
                nights.put(f"{version}-{day}-{run}", version, task, day, metrics)
    assert nights.build() == [(16, 0), (2, 0)]
    return nights


def test_a_night_without_news_computes_nothing(nights):
    assert nights.night() == [(0, 16), (0, 2)]
    assert nights.touched == set()


def test_closed_days_and_the_runs_of_closed_versions_are_not_analysed_again(nights):
    of_v1 = "from run_metrics where run_id like 'v1-%'"
    before = nights.db.sql("from eval_aggregates where cohort = 'day' order by all").fetchall()
    [baseline] = nights.deltas(origin="production", cohort="all", metric="latency_ms")
    for row in nights.rows["run_metrics"]:  # No batch names these, so only a reading would see it.
        row["value"] += 1000 * (row["metric"] == "latency_ms")
    nights.put("new", "v2", None, "4", {"grade.task": 1, "latency_ms": 5})
    assert nights.build() == [(2, 15), (1, 1)]
    assert nights.db.sql(f"select max(value) {of_v1}").fetchall()[0][0] > 1000
    days = "from eval_aggregates where cohort = 'day' and cohort_value != '4' order by all"
    assert nights.db.sql(days).fetchall() == before
    means = nights.db.sql(
        "select baseline_mean, candidate_mean > 500 from paired_deltas "
        "where origin = 'production' and cohort = 'all' and metric = 'latency_ms'"
    )
    assert means.fetchall() == [(baseline["baseline_mean"], True)]


def test_a_late_label_reopens_its_day_alone(nights):
    nights.put("v1-2-0", "v1", None, "2", {"grade.task": 1, "latency_ms": 2})
    assert nights.night() == [(2, 14), (1, 1)]
    assert nights.touched == {("production", "v1")}


def test_a_run_that_moves_reopens_where_it_was_and_where_it_is(nights):
    nights.put("v1-2-0", "v2", None, "3", {"grade.task": 0, "latency_ms": 2})
    assert nights.night() == [(4, 12), (1, 1)]
    assert nights.touched == {("production", "v1"), ("production", "v2")}


def test_a_run_that_moves_to_another_task_touches_both(nights):
    nights.put("v1-2-2", "v1", "b2", "2", {"grade.task": 0, "latency_ms": 2})
    nights.night()
    touched = nights.db.sql(f"from {TOUCHED_TASKS} order by all").fetchall()
    assert touched == [("suite", "v1", "a2"), ("suite", "v1", "b2")]


def test_a_new_version_on_the_same_tasks_reopens_no_other(nights):
    nights.put("crash", "v1", "a1", "1", {}, has_crashed=True)
    nights.build()
    nights.put("new", "v3", "a1", "4", {"grade.task": 1, "latency_ms": 5})
    assert nights.night() == [(2, 16), (2, 2)]


def test_a_crash_fails_once_another_version_measures_its_task(nights):
    nights.put("crash", "v1", "c", "1", {}, has_crashed=True)
    nights.put("other", "v1", "d", "1", {"outcome.success": 1})
    nights.build()
    nights.put("new", "v3", "c", "4", {"outcome.success": 1})
    assert nights.night()[0] == (4, 14)
    assert nights.touched == {("suite", "v1"), ("suite", "v3")}


@pytest.mark.parametrize(
    ("task", "before", "tonight"),
    [
        ("a", {("judge.quality", "old"): 1}, {("judge.quality", "new"): 0}),
        ("a", {"outcome.success": 1}, {"outcome.success": 0}),
        (None, {"outcome.success": 1}, {}),
        (None, {"outcome.stars": 1}, {"outcome.stars": 5}),
    ],
    ids=["the judge shown", "the k reported", "whether crashes fail", "the metric's bounds"],
)
def test_a_closed_day_reopens_when_another_day_changes(task, before, tonight):
    nights = Nights()
    nights.put("elsewhere", "v0", "z", "1", dict.fromkeys(tonight, 1))
    nights.put("crash", "v1", task, "1", {}, has_crashed=task is None)
    nights.put("old", "v1", task, "1", before)
    nights.build()
    day = "from eval_aggregates where agent_version = 'v1' and cohort_value = '1'"
    former = nights.db.sql(day).fetchall()
    for run_id in "ab":
        nights.put(run_id, "v1", task, "2", tonight)
    nights.night()
    assert nights.db.sql(day).fetchall() != former


def test_a_run_that_settles_reopens_only_its_pairs(nights):
    nights.put("young", "v2", None, "3", {"latency_ms": 1}, started_at=NOW - timedelta(minutes=30))
    nights.build()
    assert nights.night() == [(0, 16), (0, 2)]
    # As if the run had started, and the last build had run, an hour earlier.
    nights.rows["eval_records"][-1]["started_at"] -= timedelta(hours=1)
    nights.db.execute("update build_info set started_at = started_at - interval 1 hour")
    assert nights.night() == [(0, 16), (1, 1)]


@pytest.mark.parametrize(
    ("change", "work"),
    [
        ({"gates": (Gate(metric="grade.task", margin=0.2),)}, [(0, 16), (0, 2)]),
        ({"baseline": "v2"}, [(0, 16), (2, 2)]),
        ({"gates": (Gate(metric="latency_ms", margin=1, better="higher"),)}, [(16, 0), (2, 0)]),
        ({"seed": 1}, [(16, 0), (2, 0)]),
    ],
)
def test_a_change_to_release_reopens_what_it_bears_on(nights, change, work):
    nights.release = replace(nights.release, **change)
    assert nights.night() == work


def test_stored_sides_give_the_deltas_that_the_runs_give():
    nights, rng = Nights(), random.Random(0)
    for version in ("v1", "v2"):
        for run in range(1500):
            metrics = {"latency_ms": rng.expovariate(1), "grade.task": rng.randrange(2)}
            cohorts = [("kind", "rare" if run < 40 else "usual")]
            nights.add(version, None, metrics, cohorts, conversation_id=f"{version}{run // 2}")
    nights.build()
    nights.release = replace(nights.release, baseline="v2")
    assert nights.build()[1] == (1, 1)
    stored = nights.db.sql("from paired_deltas where baseline = 'v2'").to_arrow_table()
    assert stored.to_pylist() == deltas(nights.db, [("v2", "v1")], nights.release).to_pylist()
    assert None not in stored.filter(pc.field("cohort") == "all")["ci_low"].to_pylist()


def edit_at_random(nights, rng):
    run_id = str(rng.randrange(24))
    if rng.random() < 0.15:
        return nights.remove(run_id)
    usual = [0, 1, 1, None] * 4
    options = {
        "outcome.success": [*usual, 0.5, -1, float("inf")],
        "latency_ms": [rng.random()],
        ("judge.quality", "old"): usual,
        ("judge.quality", "new"): [*usual, 3],
        ("grade.style", "2" if rng.random() < 0.1 else "1"): usual,
    }
    return nights.put(
        run_id,
        rng.choice(["v1", "v2", "v3"]),
        rng.choice([None, None, None, "a", "b", "c"]),
        rng.choice("123"),
        {key: rng.choice(values) for key, values in options.items() if rng.random() < 0.45},
        kind=rng.choice("ab"),
        has_crashed=rng.random() < 0.3,
        is_task_retired=rng.random() < 0.1,
        cluster_id=rng.choice([None] * 8 + ["x", "y"]),
        conversation_id=rng.choice([None, "c", "d"]),
        started_at=NOW - timedelta(hours=rng.choice([0.1, 2, 50])),
    )


@settings(max_examples=4)
@given(st.integers(0, 2**32))
def test_any_series_of_nights_equals_one_build(seed):
    nights, rng = Nights(), random.Random(seed)
    for _ in range(30):
        edit_at_random(nights, rng)
    nights.build()
    for _ in range(3):
        for _ in range(rng.choice([1, 1, 3])):
            edit_at_random(nights, rng)
        if rng.random() < 0.2:
            nights.release = replace(nights.release, settle_hours=rng.choice([0, 1, 24]))
        if rng.random() < 0.1:
            for row in nights.rows["judge_versions"]:
                row["preference"] = 3 - row["preference"]
        nights.night()
