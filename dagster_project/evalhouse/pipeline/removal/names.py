"""Finds the names that a purge took out of the warehouse, and removes them from what else is kept.

It runs while the former warehouse is still published. A name that some run or task still has stays.
"""

from collections.abc import Collection, Iterable
from functools import partial

import pyarrow as pa

from evalhouse.analyse.gates.evidence import Evidence
from evalhouse.analyse.gates.forgetting import forget_names
from evalhouse.core.storage.connections import Connection, open_published, open_working
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.removal import purge
from evalhouse.pipeline.removal.identifiers import identifiers_of
from evalhouse.present.report.folder import remove_gate_files

# Evidence holds a conversation, and a task that its first message names, as a hash.
_NAMES = """
select distinct name
from (
    select unnest(
        trace_ids
        || [run_id, task_id, md5(task_id), cluster_id, tenant, conversation_id]
        || [md5('conversation ' || conversation_id), agent_version, prompt_version, model_name]
        || (environment ->> '$.*') || (tool_versions ->> '$.*')
        || if($is_erasure, list_filter(attributes ->> '$.*', lambda each: len(each) > 3), [])
    ) as name
    from agent_runs
    union all
    select cohort_value from run_cohorts
    union all
    select unnest([task_id, cluster_id] || (cohorts ->> '$.*') || sets) from tasks
    union all
    select reason from rejected_records where $is_erasure
)
where name is not null
"""
_TRAITS = "select distinct md5_number_lower('new_cohort' || cohort || '=' || cohort_value) as trait"
_TRAITS += " from run_cohorts"


def forget_lost_names(workspace: Workspace) -> None:
    """Clear past decisions, the sampler's memory and, after an erasure, the files of `gate`."""
    is_erasure = bool(purge.requested_hashes(workspace))
    if not is_erasure and not purge.may_expire_names(workspace):
        return
    with open_working(workspace) as db:
        db.execute(f"create temp table known as {_NAMES}", {"is_erasure": is_erasure})
        gone: set[str] = set()
        if workspace.published.exists():
            with open_published(workspace) as former:
                names = former.sql(_NAMES, params={"is_erasure": is_erasure}).to_arrow_table()
                db.register("former_traits", former.sql(_TRAITS).to_arrow_table())
            gone = _unknown(db, names["name"].combine_chunks())
            lost_traits = f"from former_traits except {_TRAITS}"
            db.execute(f"delete from raw.review_traits where trait in ({lost_traits})")
        personal = identifiers_of(workspace.config).cohorts
        forget_names(workspace.decisions, gone, partial(_gone_from, db, personal))
    if is_erasure:
        remove_gate_files(workspace.reports)


def _gone_from(db: Connection, personal_cohorts: Collection[str], evidence: Evidence) -> set[str]:
    """Names that only the evidence still has, as when a run was corrected before it was erased."""
    names: set[str] = set()
    for side in evidence.sides:
        erased = _unknown(db, side.run_ids)
        places = {place for place, run_id in enumerate(side.run_ids) if run_id in erased}
        names |= erased | {ids[place] for ids in (side.task_ids, side.units) for place in places}
        if side.origin == "production":
            names.update(side.units)
        names |= {
            value
            for (cohort, value), members in side.cohorts
            if cohort in personal_cohorts or not places.isdisjoint(members)
        }
    return _unknown(db, names)


def _unknown(db: Connection, names: Iterable[str]) -> set[str]:
    db.register("asked", pa.table({"name": pa.array(names, pa.string())}))
    return {name for (name,) in db.execute("from asked anti join known using (name)").fetchall()}
