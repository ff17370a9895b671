"""Finds the runs that may be a version's suite attempts, and that no gate judges.

An *orphaned* run is a broken trace that names no task, a suite run that names no version, or a
violation that came with the suite in a trace of its own. A *superseded* attempt was replaced by a
retry under the same id. A *retired* run's task has left tasks/. A *replaced* run counts here only
if it breaks the policy, and its code may have been the same as the newest.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from evalhouse.analyse.gates.evidence import Stray
from evalhouse.analyse.versions.notes import OLD_CODE, PERHAPS_OLD_CODE
from evalhouse.core.storage.connections import Connection
from evalhouse.core.versions import UNKNOWN

# A run without a version may be that of any version with suite runs in its file. In a file that
# names no version, it may be that of any version whose suite was not run on other days.
_STRAYS = f"""
with orphans as (
    select run_id, agent_version, source_file, started_at
    from agent_runs
    where origin = 'production' and task_id is null and trace_status != 'ok'
),

nameless as (
    select run_id, source_file, started_at from orphans where agent_version = $unknown
    union all
    select run_id, source_file, started_at
    from agent_runs
    anti join (from tasks where is_retired) using (task_id)
    where agent_version = $unknown and (origin = 'suite' or task_id is not null)
),

named_runs as not materialized (
    from agent_runs where agent_version != $unknown
),

sittings as (
    select
        agent_version,
        min(started_at) - interval 1 day as earliest,
        max(started_at) + interval 1 day as latest,
        min(started_at) as began_at,
        min(load_order) as first_load,
    from named_runs
    where origin = 'suite'
    group by agent_version
),

-- A sub-agent or a tool server that lost the trace's context leaves a whole trace with no task.
detached as (
    select run_id, agent_version, source_file, started_at
    from agent_runs
    semi join (from run_grades where dimension = 'policy' and verdict = 'fail') using (run_id)
    where origin = 'production' and task_id is null and (attributes ->> 'origin') is null
),

suite_files as (
    select source_file, unnest(list(distinct agent_version) filter (origin = 'suite')) as version
    from agent_runs
    semi join detached using (source_file)
    group by source_file
    having 2 * count_if(origin = 'suite') >= count(*)
),

strays as (
    select agent_version, 'orphaned' as kind, run_id from orphans
    union
    select version, 'orphaned', run_id
    from detached
    inner join suite_files using (source_file)
    where agent_version in (version, $unknown)
    union
    select suite.agent_version, 'orphaned', detached.run_id
    from detached
    inner join (from named_runs where origin = 'suite') as suite
        on detached.agent_version = suite.agent_version
        and epoch_ms(detached.started_at) - epoch_ms(suite.started_at) between 0 and latency_ms
    union
    select files.agent_version, 'orphaned', run_id
    from nameless
    inner join (select distinct agent_version, source_file from named_runs where origin = 'suite')
        as files using (source_file)
    union
    select sittings.agent_version, 'orphaned', run_id
    from (from nameless anti join named_runs using (source_file))
    inner join sittings on (started_at between earliest and latest) is not false
    union
    select agent_version, 'retired', run_id
    from eval_records
    where origin = 'suite' and is_task_retired and run_id not in ({OLD_CODE})
    union
    select agent_version, 'superseded', run_id
    from agent_runs
    where origin = 'superseded' and task_id is not null and superseded_by not in ({OLD_CODE})
    union
    select agent_version, 'replaced', run_id
    from eval_records
    where run_id in ({PERHAPS_OLD_CODE}) and not is_task_retired and grade_policy = 0
),

violations as (
    select distinct run_id, true as is_violation
    from run_grades
    semi join strays using (run_id)
    where dimension = 'policy' and verdict = 'fail'
),

-- Failures that came after a version's suite may be a later sitting that forgot to give the name.
nameless_failures as (
    select run_id, started_at, load_order, true as has_failed
    from agent_runs
    semi join (
        from eval_records where agent_version = $unknown and 0 in (grade_task, outcome_success)
    ) using (run_id)
)

select
    agent_version,
    kind,
    count(*),
    list(run_id order by run_id) filter (is_violation),
    bool_or(has_failed and coalesce(started_at >= began_at, load_order >= first_load)),
from strays
left join violations using (run_id)
left join nameless_failures using (run_id)
left join sittings using (agent_version)
group by all
order by all
"""


@dataclass
class Strays:
    """One version's stray runs."""

    counts: Counter[str] = field(default_factory=Counter)
    """By kind, as in the ledger."""
    violations: list[Stray] = field(default_factory=list)
    may_have_declined: bool = False
    """Whether a run without a version failed its task after this version's suite began."""


def strays_by_version(db: Connection) -> defaultdict[str, Strays]:
    found = defaultdict[str, Strays](Strays)
    rows = db.execute(_STRAYS, {"unknown": UNKNOWN}).fetchall()
    for version, kind, count, runs, has_later_failure in rows:
        own = found[version]
        own.may_have_declined |= (
            bool(has_later_failure) and kind == "orphaned" and version != UNKNOWN
        )
        own.violations += (Stray(kind, run_id) for run_id in runs or ())
        if kind != "replaced":
            own.counts[kind] = count
    return found
