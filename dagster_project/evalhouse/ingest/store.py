"""Appends the workers' Parquet files to the raw tables, leaving out what is already there."""

import glob
from pathlib import Path

from evalhouse.core.config.privacy import EXPIRED
from evalhouse.core.records import SPAN_PREFIX
from evalhouse.core.storage.connections import Connection, quote
from evalhouse.ingest.reruns import without_erased
from evalhouse.ingest.schemas import MESSAGES, RECORD_TABLES, SPANS, RawTable
from evalhouse.ingest.tombstones import load_tombstones

# Equal runs without ids in one file are repeats of a task, not copies.
_NUMBER_UNNAMED_RUNS = """
create or replace temp table repeats as
select
    file_id,
    record_number,
    row_number() over (partition by file_id, digest order by record_number) as occurrence,
from parquet_rows
where is_unnamed and position = 0
qualify occurrence > 1;

create or replace temp view named_rows as
select
    parquet_rows.* exclude (is_unnamed) replace (
        concat_ws('-', trace_id, occurrence) as trace_id,
        coalesce(md5(occurrence::varchar || digest::varchar)::uuid, digest) as digest
    ),
from parquet_rows
left join repeats using (file_id, record_number);
"""

# Most content is new and arrives once. Setting apart the rest keeps every later join small.
_FIND_FAMILIAR = """
create or replace temp table familiar as
select digest, true as is_known from incoming semi join {table} using (digest) where {is_first_row}
union all
select digest, false from incoming where {is_first_row} group by digest having count(*) > 1;

create or replace temp table familiar_records as
select file_id, record_number, digest, hash(({key})) as key_hash
from incoming
semi join familiar using (digest)
where {is_first_row}
"""

# A record is stored if its content is new, or if an edit made it its file's last word on its key
# again, or put a new record above it. Known content from a path that has not delivered it
# before is noted as a copy. So is a contested key's, which shows that its file still holds it.
_CLASSIFY = """
create or replace temp table arrivals as
with reread_files as (
    select files.file_id, earlier.file_id as earlier_file_id
    from files
    inner join files as earlier on files.path = earlier.path and earlier.file_id < $first_file_id
    where files.file_id >= $first_file_id
),

reread as not materialized (
    select key_hash from familiar_records semi join reread_files using (file_id)
),

-- Only a key with several contents can have been edited. Its hash finds those at little cost.
contested as (
    select key_hash
    from (
        select hash(({key})) as key_hash, digest from incoming
        union all
        select hash(({key})), digest from {table}
    )
    where key_hash in (select key_hash from reread)
    group by key_hash
    having min(digest) != max(digest)
),

rivals as (
    select file_id, record_number, digest, ({key}) as key
    from {table}
    where hash(({key})) in (from contested)
),

last_before as (
    select reread_files.file_id, key, arg_max(digest, (said.file_id, record_number)) as digest
    from (
        from rivals
        union all by name
        select copies.*, key from copies inner join rivals using (digest)
    ) as said
    inner join reread_files on said.file_id = reread_files.earlier_file_id
    group by all
),

last_now as (
    select
        file_id,
        ({key}) as key,
        arg_max(digest, record_number) as digest,
        bool_or(digest not in (select digest from familiar where is_known)) as has_new_rival,
    from incoming
    where file_id in (select file_id from reread_files) and hash(({key})) in (from contested)
    group by all
),

to_store as (
    select last_now.file_id, last_now.digest
    from last_now
    inner join last_before using (file_id, key)
    where last_now.digest != last_before.digest or has_new_rival
    union all
    select min(file_id), digest
    from familiar_records
    semi join (from familiar where not is_known) using (digest)
    anti join (from familiar where is_known) using (digest)
    group by digest
),

delivered_before as (
    select reread_files.file_id, said.digest
    from (select file_id, digest from {table} union all select file_id, digest from copies) as said
    inner join reread_files on said.file_id = reread_files.earlier_file_id
)

select file_id, digest, max(record_number) as record_number, true as is_stored
from familiar_records
semi join to_store using (file_id, digest)
group by all
union all
select file_id, digest, max(record_number), false
from (
    from familiar_records anti join delivered_before using (file_id, digest)
    union all
    from familiar_records semi join contested using (key_hash)
)
anti join to_store using (file_id, digest)
group by all
"""

_APPEND_RECORDS = """
insert into copies by name select * exclude (is_stored) from arrivals where not is_stored;

delete from familiar_records
where (file_id, record_number) in (select file_id, record_number from arrivals where is_stored);

insert into {table} by name
from incoming
anti join familiar_records using (file_id, record_number);
"""

# Once text has been removed, a file that is read again must not bring it back. Only a new span
# brings in a message, and it also restores one that had expired with all its earlier runs.
_WANT_MESSAGES = """
create or replace temp table wanted_messages as
select distinct unnest(list_concat(input_message_ids, output_message_ids)) as message_id
from spans
where file_id >= $first_file_id
"""
_DELETE_EXPIRED_MESSAGES = f"""
delete from messages
where
    message_id in (select message_id from wanted_messages semi join parquet_rows using (message_id))
    and (content = '{EXPIRED}' or contains(tool_calls, '{EXPIRED}'))
"""

# Choosing rows by their place keeps the text out of the aggregation.
_APPEND_MESSAGES = """
insert into messages by name
select parquet_rows.* exclude (place)
from parquet_rows
semi join (
    select min(place) as place from parquet_rows anti join messages using (message_id)
    where {is_wanted}
    group by message_id
) using (place)
"""

_NAME_RUNS = f"""
update {{table}}
set run_id = owners.trace_id
from (
    select '{SPAN_PREFIX}' || span_id as run_id, min(trace_id) as trace_id
    from spans
    where span_id in (
        select run_id[{len(SPAN_PREFIX) + 1}:] from {{table}} where run_id ^@ '{SPAN_PREFIX}'
    )
    group by span_id
    having min(trace_id) = max(trace_id)
) as owners
where {{table}}.run_id = owners.run_id
"""


def store(db: Connection, folder: Path, first_file_id: int) -> None:
    """Append the rows under `folder`, and to `deliveries` the summary of each run's new spans.

    The files of this load, from `first_file_id` on, must already be in `files`.
    """
    has_erasures = load_tombstones(db)
    for table in RECORD_TABLES:
        if _open_parquet(db, folder, table):
            _append(db, table, first_file_id, has_erasures=has_erasures)
    _find_runs_of_spans(db)
    place = ", (file_index::bigint << 32) + file_row_number as place"
    if _open_parquet(db, folder, MESSAGES, place):
        has_removals = has_erasures or bool(db.execute("from kept_runs limit 1").fetchall())
        if has_removals:
            db.execute(_WANT_MESSAGES, {"first_file_id": first_file_id})
            db.execute(_DELETE_EXPIRED_MESSAGES)
        is_wanted = "message_id in (from wanted_messages)" if has_removals else "true"
        db.execute(_APPEND_MESSAGES.format(is_wanted=is_wanted))
    db.execute(
        "insert into deliveries from deliveries_in_spans where file_id >= ?", [first_file_id]
    )


def _find_runs_of_spans(db: Connection) -> None:
    """Give each score that names only a span the id of its run, once that span has arrived."""
    for table in ("labels", "judgments", "feedback", "outcomes"):
        if db.execute(f"from {table} where run_id ^@ '{SPAN_PREFIX}' limit 1").fetchall():
            db.execute(_NAME_RUNS.format(table=table))


def _open_parquet(db: Connection, folder: Path, table: RawTable, extra_columns: str = "") -> bool:
    if not (folder / table.name).exists():
        return False
    files = quote(f"{glob.escape(str(folder / table.name))}/*.parquet")
    db.execute(
        f"create or replace temp view parquet_rows as select * {extra_columns} "
        f"from read_parquet({files}, hive_partitioning = false)"
    )
    return True


def _append(db: Connection, table: RawTable, first_file_id: int, *, has_erasures: bool) -> None:
    if table is SPANS:
        db.execute(_NUMBER_UNNAMED_RUNS)
    rows = "named_rows" if table is SPANS else "parquet_rows"
    if has_erasures:
        rows = without_erased(db, table, rows)
    db.execute(f"create or replace temp view incoming as from {rows}")
    if table.key is None:
        db.execute(f"insert into {table.name} by name from incoming")
        return
    is_first_row = "position = 0" if table is SPANS else "true"
    db.execute(_FIND_FAMILIAR.format(table=table.name, key=table.key, is_first_row=is_first_row))
    db.execute(_CLASSIFY.format(table=table.name, key=table.key), {"first_file_id": first_file_id})
    db.execute(_APPEND_RECORDS.format(table=table.name))
