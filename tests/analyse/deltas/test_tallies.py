"""A long production version is analysed from tallies, which give what its runs give."""

import random
from datetime import timedelta
from unittest import mock

import pytest

from evalhouse.analyse.deltas.deltas import deltas
from evalhouse.analyse.deltas.tallies import lots, writing
from evalhouse.analyse.deltas.tallies.table import TABLE
from tests.analyse.deltas.test_update import RESULTS, Nights, edit_at_random
from tests.support.production import TODAY


def in_lots_of(runs):
    return mock.patch.object(lots, "LOT_RUNS", runs)


def check_night(nights, lot_runs):
    with in_lots_of(lot_runs):
        nights.build()
    from_runs = nights.connect()
    nights.update(from_runs)
    assert nights.db.sql(f"from {TABLE}").fetchall()
    assert not from_runs.sql(f"from {TABLE}").fetchall()
    for table in RESULTS:
        query = f"from {table} order by all"
        assert nights.db.sql(query).fetchall() == from_runs.sql(query).fetchall(), table


def add_day(nights, rng, version, days_ago, runs, **metrics):
    for _ in range(runs):
        started_at = TODAY - timedelta(days=days_ago, hours=rng.uniform(2, 20))
        has_crashed = rng.random() < 0.05
        values = {
            "latency_ms": rng.expovariate(0.01),
            "cost_usd": rng.randrange(1, 4) / 10,
            "input_tokens": rng.randrange(100),
            "retried": rng.randrange(2),
            "outcome.success": None if has_crashed else rng.randrange(2),
        }
        nights.add(
            version,
            None,
            values | metrics,
            [("day", str(started_at.date())), ("kind", rng.choice("aaaaaaab"))],
            run_id=(run_id := f"{rng.random()}"),
            started_at=started_at,
            has_crashed=has_crashed,
            # Some conversations go on for days.
            conversation_id=f"{days_ago // 2} {rng.randrange(400)}" if version == "v1" else None,
        )
        nights.batch.add(run_id)


@pytest.fixture
def months():
    nights, rng = Nights(), random.Random(0)
    for days_ago in range(2, 8):
        add_day(nights, rng, "v1", days_ago, 300)
    for days_ago in range(2, 5):
        add_day(nights, rng, "v2", days_ago, 300)
    return nights


def test_tallies_give_every_digit_that_the_runs_give(months, monkeypatch):
    monkeypatch.setattr(writing, "RUNS_AT_ONCE", 1000)
    check_night(months, 300)
    add_day(months, random.Random(1), "v1", 0, 20)
    months.remove(months.rows["eval_records"][900]["run_id"])
    check_night(months, 300)
    with in_lots_of(300):
        on_the_spot = deltas(months.db, [("v2", "v1")], months.release)
    assert on_the_spot == deltas(months.db, [("v2", "v1")], months.release)


def test_a_night_reads_only_the_lots_that_it_touches(months):
    with in_lots_of(300):
        months.build()
        for row in months.rows["run_metrics"]:  # No batch names these, so only a reading sees it.
            row["value"] = 1000 if row["metric"] == "input_tokens" else row["value"]
        add_day(months, random.Random(1), "v1", 1, 5)
        months.build()
    of_tokens = f"from {TABLE} where metric = 'input_tokens' and cohort = 'all'"
    [(again, in_all)] = months.db.sql(
        f"select sum(runs * (highest = 1000)::integer), sum(runs) {of_tokens} "
        "and agent_version = 'v1'"
    ).fetchall()
    assert again < in_all / 2


def test_earlier_crashes_fail_once_most_runs_are_measured():
    nights, rng = Nights(), random.Random(0)
    add_day(nights, rng, "v2", 9, 100, **{"outcome.success": None})
    add_day(nights, rng, "v2", 7, 50)
    measured = "select measured from eval_aggregates where metric = 'outcome.success' "
    measured += "and cohort = 'day' order by cohort_value limit 1"
    check_night(nights, 40)
    assert nights.db.sql(measured).fetchall() == [(0,)]
    add_day(nights, rng, "v2", 5, 100)
    check_night(nights, 40)
    assert nights.db.sql(measured).fetchall() > [(0,)]


@pytest.mark.parametrize("seed", range(2))
def test_any_series_of_nights_equals_one_build_from_the_runs(seed):
    nights, rng = Nights(), random.Random(seed)
    for edits in (60, 3, 3):
        for _ in range(edits):
            edit_at_random(nights, rng)
        check_night(nights, 1)
