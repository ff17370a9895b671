"""Tells the records of an erased run from those of a new run that has taken its id.

A run is new if it starts after the erasure. A label, judgment, feedback event or outcome is about
the new run if that has arrived, the record is not one that was erased, and it is dated no earlier.
"""

from evalhouse.core.storage.connections import Connection
from evalhouse.ingest.schemas import SPANS, TASKS, RawTable
from evalhouse.ingest.tombstones import names_erased, naming_columns

# A span may belong to a trace that was still going on, so its root must be new as well.
_NEW_SPANS = """
create or replace temp table newcomers as
with suspects as (
    select
        file_id,
        record_number,
        trace_id,
        parent_span_id is null and part = '' as is_root,
        started_ns // 1000 > epoch_us(erased_at) as is_later,
    from {rows}
    inner join erasures on hash_of(trace_id) = run_hash
    where position = 0
)

select file_id, record_number
from suspects
where is_later and trace_id in (
    select trace_id from suspects where is_root and is_later
    union all
    select trace_id from spans
)
"""
_NEW_REMARKS = """
create or replace temp table newcomers as
select file_id, record_number
from {rows}
inner join erasures on hash_of(run_id) = run_hash
where
    not is_erased('record ' || digest)
    and ({time} <= erased_at) is not true
    and {are_present}
"""
_IS_PRESENT = """(
    not is_erased({id})
    or {id} in (select trace_id from spans union all select trace_id from deliveries)
)"""
_WITHHOLD = """
create or replace temp table withheld_records as
select distinct file_id, record_number
from {rows}
anti join newcomers using (file_id, record_number)
where {names_erased};

insert into withheld select file_id, count(*) from withheld_records group by file_id
"""


def without_erased(db: Connection, table: RawTable, rows: str) -> str:
    """SQL for those of the incoming `rows` that may be stored. `withheld` counts the others."""
    ids = naming_columns(db)[table.name]
    if table is TASKS:
        return f"(from {rows} where not ({names_erased(ids)}))"
    if table is SPANS:
        db.execute(_NEW_SPANS.format(rows=rows))
    else:
        [time] = (name for name in table.schema.names if name.endswith("_at"))
        are_present = " and ".join(_IS_PRESENT.format(id=each) for each in ids)
        db.execute(_NEW_REMARKS.format(rows=rows, time=time, are_present=are_present))
    db.execute(_WITHHOLD.format(rows=rows, names_erased=names_erased(ids)))
    return f"(from {rows} anti join withheld_records using (file_id, record_number))"
