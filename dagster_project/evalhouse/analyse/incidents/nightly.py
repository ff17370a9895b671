"""A build's work on incidents: sum the days that have closed, test them, and write the table."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import asdict, replace
from datetime import date
from functools import partial

import pyarrow as pa

from evalhouse.analyse.changes import is_incremental
from evalhouse.analyse.incidents.closing import closed_before
from evalhouse.analyse.incidents.days import choose_days, update_days, update_waited_days
from evalhouse.analyse.incidents.reading import SLICES, Series, harm_of, series_of
from evalhouse.analyse.incidents.slices import CRASHED, LEAST_REFERENCE_DAYS, Slice
from evalhouse.analyse.incidents.table import SCHEMA, TABLE, Incident, read_incidents
from evalhouse.analyse.incidents.timeliness import on_time_values
from evalhouse.analyse.incidents.waiting import waited_series
from evalhouse.analyse.metrics import Metric, catalog
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.core.config.privacy import EXPIRED, expired_name
from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import replace_table
from evalhouse.core.workspace import Workspace

_EXAMPLES = 5
_SAME_START_DAYS = 3
_HIDDEN = EXPIRED.replace("]", ":")

_WORST = f"""
with inside as (
    select run
    from ({SLICES})
    where list_contains($slices::varchar[][], [cohort, cohort_value])
    group by run
    having count(distinct (cohort, cohort_value)) = len($slices::varchar[][])
),

measured as (
    select run_id, value from {{values}}
    where metric = $metric and $scorer in ('', scorer_version)
    union all
    select run_id, has_crashed::double from watched_runs where $metric = '{CRASHED}'
)

select run_id
from measured inner join watched_runs using (run_id)
where $harm * (value - $usual) > 0 and (run in (from inside) or len($slices::varchar[][]) = 0)
order by $harm * value desc, md5(run_id)
limit {_EXAMPLES}
"""
_DAYS_OF_BATCH = f"""
select distinct started_at::date from eval_records semi join {CHANGED_RUNS} using (run_id)
"""
_VALUES_OF = """
select distinct cohort_value from run_cohorts
semi join (from eval_records where started_at >= $first::date and started_at < $last::date + 1)
    using (run_id)
where cohort = $cohort
"""


def update_incidents(
    db: Connection, workspace: Workspace, *, basis: str, private: Collection[str]
) -> dict[str, int]:
    """Write `incidents`, and return some counts of the work.

    Args:
        basis: A hash of the code and config that give runs their values and slices.
        private: The cohorts whose values are summed under their expired names. The table takes
            each name from the runs on every build, so it goes when theirs does.
    """
    release = workspace.config.release
    metrics = catalog(db, release.directions)
    [(now,)] = db.execute("select started_at from scratch.settings.build").fetchall()
    stored_as = partial(_stored_as, workspace.key, private)
    changed = update_days(
        db,
        series_of(metrics),
        closed_before=closed_before(release, now),
        settle_hours=release.settle_hours,
        basis=f"{basis} {release.settle_hours:g}",
        doubts_all=not is_incremental(db),
        stored_as=stored_as,
    )
    directed = [each for each in series_of(metrics) if harm_of(each.metric, metrics)]
    waited = waited_series(db, directed, release.settle_hours)
    awaited: set[date] = set()
    for series in waited:
        awaited |= update_waited_days(
            db,
            series,
            closed_before=closed_before(release, now),
            settle_hours=release.settle_hours,
            stored_as=stored_as,
        )
    former = {each.incident_id: each for each in read_incidents(db) if is_incremental(db)}
    # A build that failed may have summed a late run's day already.
    touched = changed | {day for (day,) in db.execute(_DAYS_OF_BATCH).fetchall()}
    incidents = []
    for found in _found(db, metrics, waited, private):
        incident = _named(db, found, private, stored_as)
        known = former.get(incident.incident_id)
        days = incident.first_days
        if known and touched.isdisjoint(days) and _shown_by(known) == _shown_by(incident):
            examples = known.example_run_ids
        else:
            examples = _examples(db, incident, release.settle_hours)
        incidents.append(replace(incident, example_run_ids=examples))
    replace_table(db, TABLE, pa.Table.from_pylist(list(map(asdict, incidents)), SCHEMA))
    still_open = sum(each.status == "open" for each in incidents)
    return {
        "rows": len(incidents),
        "open": still_open,
        "days_read": len(changed),
        "days_awaited": len(awaited),
    }


def _found(
    db: Connection, metrics: Mapping[str, Metric], waited: list[Series], private: Collection[str]
) -> list[Incident]:
    """Every incident, with the stored names of its slices and no examples."""
    if not db.execute(f"from raw.watched_days offset {LEAST_REFERENCE_DAYS}").fetchall():
        return []  # and SciPy need not be imported
    from evalhouse.analyse.incidents.history import incidents_of, series_by_day

    harms = {each: harm for each in series_of(metrics) if (harm := harm_of(each.metric, metrics))}
    tested = series_by_day(db, harms)
    found = [
        i for each, harm in harms.items() for i in incidents_of(db, each, harm, tested, private)
    ]
    for each in waited:
        late = incidents_of(db, each, harms[each._replace(scorer="")], tested, private)
        found += [one for one in late if not any(_is_same(one, other) for other in found)]
    return [
        replace(each, also_changed=[*each.also_changed, *dict.fromkeys(_beside(each, found))])
        for each in found
    ]


def _is_same(late: Incident, other: Incident) -> bool:
    """Whether the outcomes that came on time had shown it already."""
    return (
        late.metric == other.metric
        and abs((late.started_on - other.started_on).days) <= _SAME_START_DAYS
    )


def _beside(incident: Incident, others: list[Incident]) -> Iterator[str]:
    for other in others:
        if (
            other.metric != incident.metric
            and abs((other.started_on - incident.started_on).days) < 2
        ):
            yield f"{other.metric} {'rose' if other.delta > 0 else 'fell'}"


def _stored_as(key: bytes, private: Collection[str], each: Slice) -> Slice:
    cohort, value = each
    is_plain = cohort not in private or value.startswith(_HIDDEN)
    return each if is_plain else (cohort, expired_name(key, value))


def _named(
    db: Connection,
    incident: Incident,
    private: Collection[str],
    stored_as: Callable[[Slice], Slice],
) -> Incident:
    """The incident with each private value as the runs of its first days have it now."""
    days = incident.first_days

    def name_of(cohort: str | None, stored: str) -> str:
        if cohort is None or cohort not in private:
            return stored
        rows = db.execute(_VALUES_OF, {"cohort": cohort, "first": days[0], "last": days[-1]})
        names = (name for (name,) in rows.fetchall() if name != stored)
        return next((name for name in names if stored_as((cohort, name))[1] == stored), stored)

    value = name_of(incident.cohort, incident.cohort_value)
    other = incident.other_value and name_of(incident.other_cohort, incident.other_value)
    return replace(incident, cohort_value=value, other_value=other)


def _shown_by(incident: Incident) -> tuple[object, ...]:
    return incident.slices, incident.first_days


def _examples(db: Connection, incident: Incident, settle_hours: float) -> list[str]:
    choose_days(db, incident.first_days)
    asked = {
        "slices": [list(each) for each in incident.slices if each != ALL],
        "metric": incident.metric,
        "scorer": incident.scorer_version,
        "harm": 1 if incident.delta > 0 else -1,
        "usual": incident.before,
    }
    query = _WORST.replace("{values}", on_time_values(settle_hours, incident.waited_days))
    return [run_id for (run_id,) in db.execute(query, asked).fetchall()]
