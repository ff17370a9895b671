"""What the checks need to know of the raw tables, in a form that is published."""

import pyarrow as pa

from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import described, replace_table

_COUNT = pa.int64()
_KIND = (pa.string(), "The kind of input, such as traces or labels.")

_INPUT_LOADS = described(
    "One row per build that read files, and kind of input.",
    loaded_at=(pa.timestamp("us", tz="UTC"), "When the files were read."),
    kind=_KIND,
    file_count=(_COUNT, "Files that were new or had changed."),
    refused_file_count=(_COUNT, "New files of which nothing could be read."),
    record_count=(_COUNT, "New records. For traces, the runs whose latest span came then."),
    rejected_count=(_COUNT, "Rejections, beyond those of each file's reading before."),
    broken_count=(_COUNT, "Those of the runs that are incomplete or malformed now."),
)
_UNMATCHED_RECORDS = described(
    "One row per kind of input and run id that it names, where no such run has arrived.",
    kind=_KIND,
    run_id=(pa.string(), "The id as the input gives it."),
    record_count=(_COUNT, "The records that wait for the run."),
)

_LOADS = """
with last_files as (
    select trace_id, max(file_id) as file_id from raw.deliveries where not is_copy group by trace_id
),

records as (
    select file_id, trace_status != 'ok' as is_broken
    from agent_runs
    inner join last_files using (trace_id)
    union all select file_id, false from raw.labels
    union all select file_id, false from raw.judgments
    union all select file_id, false from raw.feedback
    union all select file_id, false from raw.outcomes
),

record_counts as (
    select file_id, count(*) as records, count_if(is_broken) as broken from records group by file_id
),

rejection_counts as (
    select file_id, count(*) as rejections from raw.rejections group by file_id
),

readings as (
    select
        loaded_at,
        kind,
        records,
        broken,
        greatest(coalesce(rejections, 0) - coalesce(lag(rejections) over same_path, 0), 0) as news,
        row_number() over same_path = 1
            and rejections > 0
            and file_id not in (select file_id from raw.copies)
            and file_id not in (select file_id from raw.deliveries)
            and records is null as is_refused,
    from raw.files
    left join record_counts using (file_id)
    left join rejection_counts using (file_id)
    where stamp is not null and kind != 'tasks'
    window same_path as (partition by path order by file_id)
)

select
    loaded_at,
    kind,
    count(*) as file_count,
    count(*) filter (is_refused) as refused_file_count,
    coalesce(sum(records), 0)::bigint as record_count,
    sum(news)::bigint as rejected_count,
    coalesce(sum(broken), 0)::bigint as broken_count,
from readings
group by all
order by all
"""
_UNMATCHED = """
with records as (
    select 'labels' as kind, run_id from human_labels
    union all select 'judgments', run_id from llm_judge_results
    union all select 'feedback', run_id from user_feedback_signals
    union all select 'outcomes', run_id from (select distinct run_id, name from raw.outcomes)
)

select kind, run_id, count(*) as record_count
from records
anti join agent_runs using (run_id)
group by all
order by all
"""


def write_tables(db: Connection) -> None:
    for name, query, schema in (
        ("input_loads", _LOADS, _INPUT_LOADS),
        ("unmatched_records", _UNMATCHED, _UNMATCHED_RECORDS),
    ):
        replace_table(db, name, db.sql(query).to_arrow_table().cast(schema))
