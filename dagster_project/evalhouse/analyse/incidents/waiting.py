"""Outcomes that are observed days after their runs. Each is also watched as it stood after a wait.

Every day gets the same wait, so that days stay comparable. The sums are stored with the wait in
the place of a judge's version.
"""

from collections.abc import Collection
from datetime import date, datetime, timedelta

from evalhouse.analyse.incidents.closing import IS_WATCHED
from evalhouse.analyse.incidents.reading import Series
from evalhouse.analyse.incidents.slices import LEAST_REFERENCE_DAYS
from evalhouse.analyse.incidents.timeliness import IS_NEW, REPORTS, closed_at
from evalhouse.core.storage.connections import Connection

_WAITS = (1, 2, 3, 5, 7, 10, 14, 21, 30, 45, 60, 90)
"""In days. They are few, so that an outcome's wait seldom changes."""
_SHARE_AWAITED = 0.75
_WAITED = "waited "

_LATENESS = f"""
create or replace temp table lateness as
select
    'outcome.' || name as metric,
    part as day,
    ceil((epoch(observed_at) - epoch({{closed_at}})) / 86400) as days_late,
    count(*) as reports,
    bool_or({IS_NEW}) as has_new,
from (from {REPORTS} where observed_at is not null)
inner join (select run_id, started_at::date as part from agent_runs where {IS_WATCHED})
    using (run_id)
where days_late > 0
group by all
"""
# Each day of observation weighs the same, so that one backfill does not set the wait.
_NEEDED = f"""
with weighed as (
    select *, reports / sum(reports) over (partition by metric, day + days_late::integer) as weight
    from lateness
)

select metric, min(days_late) filter (share >= {_SHARE_AWAITED})
from (
    select
        *,
        sum(weight) over (partition by metric order by days_late)
        / sum(weight) over (partition by metric) as share
    from weighed
)
group by metric
having count(distinct day) >= {LEAST_REFERENCE_DAYS}
"""
# A day is due once, when its wait is over, and again if a report from within the wait comes later.
_DUE = """
with summed as (
    select day, scorer from raw.day_sums where metric = $metric and cohort = 'all'
),

reported as (from lateness where metric = $metric and days_late <= $wait)

select day from raw.watched_days
where
    day < $closed_before::date
    and day in (select day from summed union select day from reported)
    and (
        day not in (select day from summed where scorer = $scorer)
        or day in (select day from reported where has_new)
    )
"""


def waited_days(series: Series) -> int:
    is_waited = series.metric.startswith("outcome.") and series.scorer
    return int(series.scorer.removeprefix(_WAITED)) if is_waited else 0


def waited_series(db: Connection, series: Collection[Series], settle_hours: float) -> list[Series]:
    """A series for each outcome that has come late on enough days to be tested."""
    db.execute(_LATENESS.format(closed_at=closed_at(settle_hours)))
    needed = dict(db.execute(_NEEDED).fetchall())
    waits = {
        metric: next((wait for wait in _WAITS if wait >= days), _WAITS[-1])
        for metric, days in needed.items()
    }
    return [s._replace(scorer=f"{_WAITED}{waits[s.metric]}") for s in series if s.metric in waits]


def due_days(db: Connection, series: Series, closed_before: datetime) -> list[date]:
    """The days to sum for one of `waited_series`, after deleting its sums under another wait."""
    db.execute(
        "delete from raw.day_sums "
        "where metric = $metric and scorer != '' and (scorer, scale) != ($scorer, $scale)",
        series._asdict(),
    )
    wait = waited_days(series)
    asked = {"metric": series.metric, "scorer": series.scorer, "wait": wait}
    rows = db.execute(_DUE, asked | {"closed_before": closed_before - timedelta(wait)}).fetchall()
    return sorted(day for (day,) in rows)
