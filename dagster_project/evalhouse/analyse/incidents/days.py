"""Keeps the sums of each closed day in the raw tables, so that its runs are read once.

What a day's first night knew cannot be derived again, so a full refresh leaves the sums alone. A
day is summed anew only if its runs, what was known of them in time, or the config have changed.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from evalhouse.analyse.incidents.closing import IS_WATCHED
from evalhouse.analyse.incidents.reading import MOST_VALUES, Part, Series, choose_runs, read_parts
from evalhouse.analyse.incidents.slices import MISHAPS, Slice
from evalhouse.analyse.incidents.sums import FIELDS, summarise
from evalhouse.analyse.incidents.timeliness import newly_reported, on_time_values
from evalhouse.analyse.incidents.waiting import due_days, waited_days
from evalhouse.core.storage.changes import CHANGED_RUNS, REBUILT_RUNS
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.own import CUSTOM

RUNS_AT_ONCE = 250_000

_CLOSED = f"{IS_WATCHED} and started_at < $closed_before"
_OF_DAYS = f"""
select *, started_at::date as part
from eval_records
where
    {IS_WATCHED}
    and started_at >= $first::date and started_at < $last::date + 1
    and list_contains($days::date[], started_at::date)
"""
# Days that have just closed, those that a run has joined or left, and those of another config.
_DOUBTED = f"""
select started_at::date from agent_runs semi join {REBUILT_RUNS} using (run_id) where {_CLOSED}
union
select started_at::date from agent_runs
where {_CLOSED}
    and started_at >= (select coalesce(max(day) + 1, '1971-01-01') from raw.watched_days)
union
select day
from raw.watched_days
left join (
    select started_at::date as day, count(*) as runs from agent_runs where {_CLOSED} group by all
) using (day)
where $doubts_all or basis != $basis or run_count is distinct from runs
"""
_FINGERPRINTS = f"""
select
    started_at::date,
    count(*),
    bit_xor(hash(run_id, agent_version, span_count, latency_ms, terminal_state, outcomes)),
from agent_runs
where {_CLOSED} and started_at >= $first::date and list_contains($days::date[], started_at::date)
group by all
"""
_CHANGED_DAYS = f"""
select distinct started_at::date
from agent_runs semi join {CHANGED_RUNS} using (run_id)
where {IS_WATCHED}
"""
_UNSUMMED = """
select part, metric, if(starts_with(metric, 'judge.'), scorer_version, ''), max(value)
from {values} inner join watched_runs using (run_id)
where isfinite(value)
group by all
"""
_MISHAPS = f"""
select
    part as day, '{MISHAPS}' as metric, '' as scorer, 'rate' as scale,
    if(is_empty, 'returned an empty result', 'failed') as cohort,
    tool_name as cohort_value,
    count(distinct run)::double as runs,
    0::double as total,
from tool_calls inner join watched_runs using (run_id)
where (is_empty or tool_call_status = 'error') and tool_name is not null
group by part, cohort, tool_name
qualify row_number() over (partition by part, cohort order by runs desc, tool_name) <= {MOST_VALUES}
"""
_SUMMED = """
select day, metric, scorer, scale from raw.day_sums where cohort = 'all' and other_cohort is null
"""


def choose_days(db: Connection, days: Sequence[date]) -> None:
    choose_runs(db, _OF_DAYS, days=list(days), first=min(days), last=max(days))


def update_days(
    db: Connection,
    series: Sequence[Series],
    *,
    closed_before: datetime,
    settle_hours: float,
    basis: str,
    doubts_all: bool,
    stored_as: Callable[[Slice], Slice],
) -> set[date]:
    """Sum what is not summed yet. Returns the days whose sums have changed.

    Args:
        basis: A hash of the code and config that give runs their values and slices.
        doubts_all: Whether runs may have gone, as after an erasure.
    """
    limit, values = {"closed_before": closed_before}, on_time_values(settle_hours)
    found = db.execute(_DOUBTED, limit | {"basis": basis, "doubts_all": doubts_all}).fetchall()
    doubted = sorted(day for (day,) in found)
    asked = limit | {"days": doubted, "first": min(doubted, default=closed_before.date())}
    now = {day: (basis, *rest) for day, *rest in db.execute(_FINGERPRINTS, asked).fetchall()}
    stored = {day: (*rest,) for day, *rest in db.execute("from raw.watched_days").fetchall()}
    renewed = [day for day in doubted if now.get(day) != stored.get(day)]
    due = {day: set(series) for day in renewed if day in now}
    summed = sorted(stored.keys() - set(renewed))
    revalued = _without_custom_sums(db, series, summed)
    due |= _unsummed(db, series, values, summed)
    delayed = [each for each in newly_reported(db, settle_hours) if each[0] in summed]
    for day, family in [*delayed, *((day, CUSTOM) for day in revalued)]:
        due.setdefault(day, set()).update(s for s in series if s.metric.startswith(family))
    if not renewed and not due:
        return set()
    known = stored | now
    db.begin()
    for table in ("watched_days", "day_sums"):
        db.execute(f"delete from raw.{table} where list_contains(?::date[], day)", [renewed])
    db.commit()
    for days in _batches({day: known[day][1] for day in sorted(due)}):
        choose_days(db, days)
        parts = read_parts(db, series, values)
        rows = [_rows(day, parts[day], series, due[day], stored_as) for day in days if day in parts]
        rows.append(db.sql(_MISHAPS).to_arrow_table())
        _store(db, rows, [(day, *now[day]) for day in days if day in renewed])
    return {*renewed, *due}


def update_waited_days(
    db: Connection,
    series: Series,
    *,
    closed_before: datetime,
    settle_hours: float,
    stored_as: Callable[[Slice], Slice],
) -> set[date]:
    """Sum a late outcome on the days whose wait is over. Returns those days."""
    due, values = (
        due_days(db, series, closed_before),
        on_time_values(settle_hours, waited_days(series)),
    )
    sizes = dict(db.execute("select day, run_count from raw.watched_days").fetchall())
    for days in _batches({day: sizes[day] for day in due}):
        choose_days(db, days)
        parts = read_parts(db, [series._replace(scorer="")], values)
        _store(db, [_rows(day, parts[day], [series], {series}, stored_as) for day in days], [])
    return set(due)


def _without_custom_sums(db: Connection, series: Sequence[Series], days: list[date]) -> set[date]:
    """Delete the custom metrics' sums on each of these days that has a changed run.

    A model gives all its values anew in every build, so none can be told to have come late.
    """
    is_custom = f"starts_with(metric, '{CUSTOM}')"
    has_series = any(each.metric.startswith(CUSTOM) for each in series)
    if not (has_series or db.execute(f"from raw.day_sums where {is_custom} limit 1").fetchall()):
        return set()
    changed = {day for (day,) in db.execute(_CHANGED_DAYS).fetchall()}.intersection(days)
    delete = f"delete from raw.day_sums where {is_custom} and list_contains(?::date[], day)"
    db.execute(delete, [sorted(changed)])
    return changed


def _unsummed(
    db: Connection, series: Sequence[Series], values: str, days: list[date]
) -> dict[date, set[Series]]:
    """The series that a summed day has its first values of, or that are now averaged otherwise."""
    if not days:
        return {}
    by_name = {each[:2]: each for each in series}
    summed = {(day, Series(*rest)) for day, *rest in db.execute(_SUMMED).fetchall()}
    wanted = {(day, by_name.get(each[:2])) for day, each in summed}
    changed = f"from ({_OF_DAYS}) semi join {CHANGED_RUNS} using (run_id)"
    choose_runs(db, changed, days=days, first=days[0], last=days[-1])
    if db.execute("from watched_runs limit 1").fetchall():
        for day, metric, scorer, most in db.execute(_UNSUMMED.format(values=values)).fetchall():
            if (named := by_name.get((metric, scorer))) and (named.scale != "log" or most > 0):
                wanted.add((day, named))
    due: dict[date, set[Series]] = {}
    for day, each in wanted - summed:
        if each and day in days:
            due.setdefault(day, set()).add(each)
    return due


def _batches(sizes: dict[date, int]) -> Iterator[list[date]]:
    days: list[date] = []
    size = 0
    for day, runs in sizes.items():
        if days and size + runs > RUNS_AT_ONCE:
            yield days
            days, size = [], 0
        days.append(day)
        size += runs
    if days:
        yield days


def _rows(
    day: date,
    part: Part,
    series: Sequence[Series],
    due: set[Series],
    stored_as: Callable[[Slice], Slice],
) -> pa.Table:
    part = replace(part, members=_renamed(part, stored_as))
    summary = summarise(part.values, part.conversations, part.members)
    groups = [(*each, None, None) for each in summary.slices] + [a + b for a, b in summary.pairs]
    unknown = np.full((len(FIELDS) - 2, *summary.pair_sums.shape[1:]), np.nan)
    sums = np.hstack([summary.sums, np.vstack([summary.pair_sums, unknown])])
    group, place = np.nonzero((sums[0] > 0) & [each in due for each in series])

    def texts(names: Sequence[str], rows: Sequence[Any], places: Any) -> dict[str, pa.Array]:
        columns = (pa.array(each, pa.string()).take(places) for each in zip(*rows, strict=True))
        return dict(zip(names, columns, strict=True))

    return pa.table(
        {"day": pa.repeat(day, len(group))}
        | texts(Series._fields, series, place)
        | texts(("cohort", "cohort_value", "other_cohort", "other_value"), groups, group)
        | {
            n: pa.array(s[group, place], from_pandas=True)
            for n, s in zip(FIELDS, sums, strict=True)
        }
    )


def _renamed(part: Part, stored_as: Callable[[Slice], Slice]) -> dict[Slice, Any]:
    """An identifier that has expired in some of a day's runs is still one slice."""
    members: dict[Slice, Any] = {}
    for each, runs in part.members.items():
        name = stored_as(each)
        members[name] = np.union1d(members[name], runs) if name in members else runs
    return members


def _store(db: Connection, rows: list[pa.Table], days: list[tuple[Any, ...]]) -> None:
    db.register("new_sums", pa.concat_tables(rows, promote_options="default"))
    db.begin()
    db.execute(
        "delete from raw.day_sums "
        "where (day, metric, scorer) in (select distinct (day, metric, scorer) from new_sums)"
    )
    db.execute("insert into raw.day_sums by name from new_sums")
    if days:
        db.executemany("insert into raw.watched_days values (?, ?, ?, ?)", days)
    db.commit()
    db.unregister("new_sums")
