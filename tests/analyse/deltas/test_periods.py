from datetime import UTC, datetime, timedelta

import pytest

from evalhouse.analyse.deltas.deltas import deltas
from evalhouse.analyse.periods.period import DAY, Period, Periods, instant
from tests.analyse.deltas.test_update import Nights
from tests.analyse.periods.traffic import CANARY, START, WITH_OUTAGE, traffic


def add(warehouse, version, runs):
    for time, value in runs:
        warehouse.add(version, None, {"outcome.success": value}, started_at=instant(time))


@pytest.mark.parametrize(
    ("candidate", "period", "start"),
    [(CANARY, "concurrent", 8), (traffic(10, 12, 0.8), "adjacent", 10)],
)
def test_an_outage_of_the_baseline_does_not_flatter_the_candidate(
    warehouse, candidate, period, start
):
    add(warehouse, "v1", WITH_OUTAGE)
    add(warehouse, "v2", candidate)
    [row] = warehouse.deltas()
    assert (row["period"], row["candidate_runs"]) == (period, 400)
    assert row["delta"] == pytest.approx(-0.1, abs=0.002)
    assert row["candidate_from"].date() == instant(START + start * DAY).date()


def test_any_two_periods_can_be_compared_also_of_one_version(warehouse):
    add(warehouse, "v1", WITH_OUTAGE)
    before, after = (Period(((START + day * DAY, START + (day + 1) * DAY),)) for day in (1, 2))
    over = Periods("chosen", before, after)
    [row] = deltas(warehouse.connect(), [("v1", "v1")], warehouse.release, over=over).to_pylist()
    assert (row["baseline_mean"], row["candidate_mean"]) == pytest.approx((0.9, 0.4))


def test_runs_of_a_clock_far_ahead_count_as_runs_without_a_time(warehouse):
    add(warehouse, "v1", traffic(0, 1, a_day=5))
    ahead = datetime.now(UTC) + timedelta(days=400)
    warehouse.add("v2", None, {"outcome.success": 0}, started_at=ahead)
    [row] = warehouse.deltas()
    assert (row["period"], row["delta"], row["candidate_from"]) == ("untimed", -1, None)


def test_a_closed_baseline_is_summarised_again_when_its_period_grows():
    nights, sizes = Nights(), []
    add(nights, "v1", traffic(0, 2, 0.5, a_day=24))
    nights.build()
    for day in (2, 3, 4):
        for time, value in traffic(day, day + 1, 0.75, a_day=24):
            metrics = {"outcome.success": value}
            nights.put(str(time), "v2", None, str(day), metrics, started_at=instant(time))
        nights.night()
        sizes += nights.db.sql("select max(baseline_runs) from paired_deltas").fetchall()[0]
    assert sizes == [24, 48, 48]
