"""Takes text that is past its age out of the raw and derived tables, once it has been graded.

dbt has just derived the due traces, so tonight's tables hold all that must be kept of them. The
derived tables are then changed in place, to what dbt will make of the raw ones from now on.
"""

from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection, open_working
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.feedback.expired import keep_signals, silence_signals
from evalhouse.enrich.graders.expired import keep_grades
from evalhouse.pipeline.cluster.exchange import gather_scratch, open_shard, take_own_traces
from evalhouse.pipeline.cluster.workers import on_shards
from evalhouse.pipeline.removal import purge
from evalhouse.pipeline.removal.ages import DUE_RECORDS, define_deadlines
from evalhouse.pipeline.removal.expiry_steps import RUN_RECORDS, expire_steps, list_records
from evalhouse.pipeline.removal.places import (
    EXPIRED_RUNS,
    clear,
    raw_remark_places,
    record_places,
    run_places,
)

_ANY_KEPT = "from raw.kept_runs limit 1"
_TONIGHT = f"""
create temp view run_records as from {RUN_RECORDS};

create temp view expiring_runs as
select run_id, record_id, run_records.trace_id, fields, is_named_by_input
from run_records
inner join {DUE_RECORDS} using (record_id)
"""
_KEEP_RUNS = f"""
insert into raw.kept_runs by name
select record_id, trace_id, []::varchar[] as expired_fields, []::varchar[] as naming_keys
from {DUE_RECORDS}
anti join raw.kept_runs using (record_id)
where record_id is not null;

update raw.kept_runs
set
    expired_fields = list_sort(expired_fields || due.fields),
    naming_keys = list_sort(list_distinct(
        naming_keys || ['work_id', 'receipt_id']
        || (select list(distinct key) from scratch.settings.field_keys)
    ))
from {DUE_RECORDS} as due
where kept_runs.record_id = due.record_id;

update raw.kept_runs
set naming_input = input
from expiring_runs
inner join agent_runs using (run_id)
where
    kept_runs.record_id = expiring_runs.record_id
    and list_contains(fields, 'messages')
    and is_named_by_input
"""
# Every expired trace of tonight is gone over again, since it may have gained a late span.
_EXPIRING = """
create temp table expired_runs as
select run_id, record_id, kept.expired_fields as fields, naming_keys, input as run_input
from run_records
inner join raw.kept_runs as kept using (record_id)
inner join agent_runs using (run_id)
qualify row_number() over (partition by run_id order by record_id) = 1;

create temp table expiring_remarks as
select run_id as id, list_intersect(kept.expired_fields, (select list(field) from ages)) as fields
from agent_runs
left join expired_runs using (run_id)
inner join raw.kept_runs as kept on coalesce(expired_runs.record_id, kept_as) = kept.record_id
union all
select run_id, [field] from stray_deadlines where due_at <= now();

create temp table expiring_replies as
with silenced as (
    select id from expiring_remarks where list_has_any(fields, ['messages', 'notes'])
)

select distinct request_key, ['notes'] as fields
from raw.judge_replies
anti join (
    from raw.judge_requests
    where run_id not in (from silenced) and other_run_id not in (from silenced)
) using (request_key)
where exists (from silenced)
"""
# A run that is only regraded gets new reasons, which may not stay either.
_WITH_REGRADED = f"""
create or replace table {EXPIRED_RUNS} as
from expired_runs
union all
select run_id, record_id, kept.expired_fields, naming_keys, input
from agent_runs
inner join raw.kept_runs as kept on kept_as = record_id
semi join {CHANGED_RUNS} using (run_id)
anti join expired_runs using (run_id)
"""


def expire_text(workspace: Workspace) -> int:
    """Returns how many raw rows lost text. The storage is rewritten when the build is published.

    What is kept is committed before any text goes. If the build dies in between, the next one
    derives every run, and so goes over every expired trace again.
    """
    with open_working(workspace) as db:
        if not (workspace.config.retention.ages or db.execute(_ANY_KEPT).fetchall()):
            return 0
    on_shards(workspace, _list_shard_records)
    with open_working(workspace) as db:
        if workspace.shards:
            gather_scratch(db, workspace, "run_records")
        else:
            list_records(db)
        count = _keep_and_expire_records(db, workspace)
        if not workspace.shards:
            return count + expire_steps(db, workspace)
    return count + sum(on_shards(workspace, _expire_shard_steps))


def _keep_and_expire_records(db: Connection, workspace: Workspace) -> int:
    define_deadlines(db, workspace.config.retention)
    db.execute(_TONIGHT)

    db.begin()
    keep_grades(db)
    keep_signals(db)
    db.execute(_KEEP_RUNS)
    db.execute(_EXPIRING)
    count = clear(db, workspace, raw_remark_places())
    if count or db.execute(f"from {DUE_RECORDS} limit 1").fetchall():
        purge.announce(workspace)
    db.commit()

    db.execute(_WITH_REGRADED)
    clear(db, workspace, [*run_places(), *record_places()])
    silence_signals(db)
    return count


def _list_shard_records(shard: Workspace) -> None:
    with open_working(shard) as db:
        list_records(db)


def _expire_shard_steps(shard: Workspace) -> int:
    with open_shard(shard) as db:
        take_own_traces(db, shard, "kept_runs")
        db.execute(
            f"create or replace table {EXPIRED_RUNS} as "
            "from home_scratch.expired_runs semi join agent_runs using (run_id)"
        )
        return expire_steps(db, shard)
