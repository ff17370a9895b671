"""Takes text that is past its age out of the raw and derived tables, once it has been graded.

Traces that are due join the batch, so this build has just graded them with their text. Expiry
keeps those results (`keeping`), and then clears the raw and published columns that `places` lists.
"""

from evalhouse.core.storage.changes import CHANGED_RUNS, RUN_ALIASES
from evalhouse.core.storage.connections import Connection, open_working
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.feedback.expired import SETTLED_RUNS
from evalhouse.pipeline.cluster.exchange import gather_scratch, open_shard, take_own_traces
from evalhouse.pipeline.cluster.workers import on_shards
from evalhouse.pipeline.removal import purge
from evalhouse.pipeline.removal.ages import DUE_RECORDS, confirm_due_records
from evalhouse.pipeline.removal.expiry_steps import RUN_RECORDS, expire_steps, list_records
from evalhouse.pipeline.removal.keeping import keep_results
from evalhouse.pipeline.removal.places import (
    EXPIRED_RUNS,
    clear,
    raw_remark_places,
    record_places,
    run_places,
)
from evalhouse.pipeline.step_store import step_store

_ANY_KEPT = "from raw.kept_runs limit 1"
_TONIGHT = f"""
create temp view run_records as from {RUN_RECORDS};

create temp view expiring_runs as
select run_id, record_id, run_records.trace_id, fields, is_named_by_input
from run_records
inner join {DUE_RECORDS} using (record_id)
"""
# The traces of one run expire together, with the first that is due.
_WITH_WHOLE_RUNS = f"""
create temp table due_together as
select record_id, run_records.trace_id, list(distinct field) as fields
from (select distinct run_id, unnest(fields) as field from expiring_runs)
semi join (from agent_runs where len(trace_ids) > 1) using (run_id)
inner join run_records using (run_id)
left join raw.kept_runs using (record_id)
where list_contains(expired_fields, field) is not true
group by all;

delete from {DUE_RECORDS} where record_id in (select record_id from due_together);

insert into {DUE_RECORDS} by name from due_together
"""
_NOTE_UNPUBLISHED = f"""
insert into raw.unpublished
select null, trace_id from {DUE_RECORDS}
union
select run_id, null from stray_deadlines where due_at <= now()
"""
# Rebuilt runs that expired on earlier nights are cleared again, since a late span may have come.
_EXPIRING = f"""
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

insert into expiring_remarks
select alias, fields from {RUN_ALIASES} inner join expiring_remarks on run_id = id;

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
# An expired run that was only regraded has new reasons, which must be cleared too.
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
    """Expire what is due. Returns how many raw rows lost text; publishing rewrites the files.

    What is kept is committed before any text goes. If the build dies after that, the next one
    finds these traces in `raw.unpublished`, and goes over them again.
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
    count += sum(on_shards(workspace, _expire_shard_steps))
    with open_working(workspace) as db:
        step_store(workspace).show_all(db)  # the shards have written new files
    return count


def _keep_and_expire_records(db: Connection, workspace: Workspace) -> int:
    confirm_due_records(db, workspace.config.retention)
    db.execute(_TONIGHT)
    db.execute(_WITH_WHOLE_RUNS)

    db.begin()
    db.execute(_NOTE_UNPUBLISHED)
    keep_results(db)
    db.execute(_EXPIRING)
    count = clear(db, workspace, raw_remark_places())
    if count or db.execute(f"from {DUE_RECORDS} limit 1").fetchall():
        purge.announce(workspace)
    db.commit()

    db.execute(_WITH_REGRADED)
    clear(db, workspace, run_places())
    db.execute(SETTLED_RUNS)  # it finds them by `kept_as`, which has just been set
    clear(db, workspace, record_places())
    return count


def _list_shard_records(shard: Workspace) -> None:
    with open_working(shard) as db:
        list_records(db)


def _expire_shard_steps(shard: Workspace) -> int:
    with open_shard(shard) as db:
        take_own_traces(db, shard, "kept_runs")
        # A trace may lie here and be part of a run in another shard.
        db.execute(f"create or replace table {RUN_RECORDS} as from home_scratch.run_records")
        db.execute(
            f"create or replace table {EXPIRED_RUNS} as "
            "from home_scratch.expired_runs semi join agent_runs using (run_id)"
        )
        count = expire_steps(db, shard)
        clear(db, shard, run_places())  # the shard's own copy, which the next regrading reads
        return count
