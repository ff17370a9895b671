"""Leaves out what became known of a run after its day had closed.

Older days have had longer to gather outcomes and feedback, so yesterday would differ from them.
"""

from datetime import date

from evalhouse.analyse.incidents.closing import IS_WATCHED
from evalhouse.core.storage.changes import RUN_ALIASES
from evalhouse.core.storage.connections import Connection

_ABOUT_RUNS = f"""(
select records.* replace (coalesce(aliases.run_id, records.run_id) as run_id)
from raw.{{}} as records
left join {RUN_ALIASES} as aliases on records.run_id = alias
)"""
REPORTS = _ABOUT_RUNS.format("outcomes")
"""The outcomes that came apart from their runs."""
IS_NEW = """file_id in (
select file_id from raw.files, scratch.settings.build
where if(
    after_file_id > 0,
    file_id > after_file_id,
    loaded_at = (select max(loaded_at) from raw.files)
)
)"""
"""Whether a record is new to this build. In a full refresh, those of the last load are."""

_DELAYED = f"""
select distinct part, family
from (
    select run_id, 'outcome.' as family, observed_at as known_at from {REPORTS} where {IS_NEW}
    union all
    select run_id, 'feedback.', created_at from {_ABOUT_RUNS.format("feedback")} where {IS_NEW}
)
inner join (select run_id, started_at::date as part from agent_runs where {IS_WATCHED})
    using (run_id)
where known_at < {{closed_at}}
"""

# An outcome is on time if it was observed before its day closed. Without a time of its own, it must
# have been loaded with its run, by the day's first night, or with the day's first of that outcome.
_ON_TIME = """(
with closings as not materialized (
    select run_id, part, {closed_at} as closed_at
    from watched_runs
),

first_nights as (
    select part, min(loaded_at) as first_night
    from (select distinct part, closed_at from closings)
    inner join (select distinct loaded_at from raw.files) on loaded_at >= closed_at
    group by part
),

reported as (
    select
        run_id, name, value, observed_at, closed_at, first_night, file_id, record_number,
        files.loaded_at, min(files.loaded_at) over (partition by part, name) as first_report,
    from {reports}
    inner join closings using (run_id)
    inner join raw.files as files using (file_id)
    left join first_nights using (part)
),

timed as materialized (
    select
        reported.*,
        json_extract_string(runs.outcomes, '/' || name) as stated,
        coalesce(
            observed_at < closed_at,
            reported.loaded_at <= greatest(runs.loaded_at, first_night, first_report)
        ) as is_on_time,
    from reported inner join agent_runs as runs using (run_id)
),

signals as materialized (
    select run_id, signal, source, is_negative, (created_at >= closed_at) is true as is_late
    from user_feedback_signals inner join closings using (run_id)
),

late as (
    select
        run_id,
        'outcome.' || name as metric,
        coalesce(
            arg_max(value, (coalesce(observed_at, loaded_at), file_id, record_number))
                filter (is_on_time),
            try_cast(any_value(stated) as double),
            try_cast(any_value(stated) as boolean)::double
        ) as value,
    from timed
    group by all
    having not bool_and(is_on_time)

    union all

    select run_id, 'feedback.negative', bool_or(is_negative) filter (not is_late)::double
    from signals
    group by run_id
    having bool_or(is_late)

    union all

    -- A late press of one button also gave its opposite a 0.
    select run_id, 'feedback.' || signal, null
    from (
        select run_id, signal from signals where is_late
        union
        select run_id, pressed.signal
        from (select distinct run_id from signals where is_late and source = 'event')
        cross join (select distinct signal from user_feedback_signals where source = 'event')
            as pressed
    )
    anti join (from signals where not is_late) using (run_id, signal)
    where signal != 'negative'
)

select run_id, metric, scorer_version, if(late.run_id is null, known.value, late.value) as value
from (from run_metrics semi join watched_runs using (run_id)) as known
left join late using (run_id, metric)
)"""


def closed_at(settle_hours: float) -> str:
    """An expression for the time at which the day `part` closes."""
    return f"part::timestamptz + to_seconds((24 + {float(settle_hours)}) * 3600)"


def newly_reported(db: Connection, settle_hours: float) -> list[tuple[date, str]]:
    """The days for which this build loaded what was on time, and how those metrics' names start."""
    return db.execute(_DELAYED.format(closed_at=closed_at(settle_hours))).fetchall()


def on_time_values(settle_hours: float, waited_days: int = 0) -> str:
    """A query for the chosen runs' rows of `run_metrics`, as they stood when their day closed."""
    return _ON_TIME.format(reports=REPORTS, closed_at=closed_at(settle_hours + 24 * waited_days))
