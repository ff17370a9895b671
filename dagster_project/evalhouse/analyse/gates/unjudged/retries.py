"""Measures what second chances added to a version's success, so that no pass rests on them.

A retry under the same id hides the attempt before it, and running only the failed tasks again
raises a mean even if every run is kept. A task's *fair* score counts its superseded attempts too,
and its runs that were replaced on weak signs of new code. It counts no more of its first attempts
than any task had that never failed.
"""

from evalhouse.analyse.gates.evidence import Evidence, RetriedTask
from evalhouse.analyse.gates.unjudged.attempts import query_attempts
from evalhouse.analyse.metrics import SUCCESS_METRICS, stored_name
from evalhouse.analyse.pairing.selection import IS_REPLACED
from evalhouse.analyse.versions.notes import PERHAPS_OLD_CODE
from evalhouse.core.storage.connections import Connection

_UNEVEN = f"""
select agent_version
from (
    select agent_version, count(*) as attempts, count(superseded_by) as superseded
    from agent_runs
    where origin in ('suite', 'superseded') and task_id is not null
    group by agent_version, task_id
)
group by agent_version
having min(attempts) < max(attempts) or max(superseded) > 0
union
select agent_version from agent_runs where run_id in ({PERHAPS_OLD_CODE})
"""

_COUNTED = f"""
origin = 'suite' and task_id is not null and not is_task_retired
and (not {IS_REPLACED} or run_id in ({PERHAPS_OLD_CODE}))
"""

_GAINS = f"""
with numbered as (
    select
        *,
        superseded_by is null and not {IS_REPLACED} as is_judged,
        row_number() over (task order by started_at, superseded_by is null, load_order, run_id)
            as nth,
        min(score) over task >= 1 as has_never_failed,
    from attempts
    window task as (partition by is_candidate, task_id, metric)
),

gains as (
    select
        task_id,
        metric,
        is_candidate,
        round(avg(score) filter (is_judged) - avg(score) filter (is_fair), 9) as gain,
    from (
        select
            *,
            (nth > max(nth) filter (has_never_failed) over (partition by is_candidate, metric))
                is not true as is_fair,
        from numbered
    )
    group by all
    having gain != 0
)

select
    task_id,
    metric,
    coalesce(max(gain) filter (not is_candidate), 0),
    coalesce(max(gain) filter (is_candidate), 0),
    coalesce(any_value(cohorts), []),
from gains
left join task_cohorts using (task_id)
group by task_id, metric
order by task_id, metric
"""


def versions_with_retries(db: Connection) -> set[str]:
    """The versions whose fair scores may differ from those that the gates judge."""
    return {version for (version,) in db.execute(_UNEVEN).fetchall()}


def retried_tasks(db: Connection, evidence: Evidence) -> list[RetriedTask]:
    """The tasks whose score on a gated measure of success is not their fair one."""
    rules = [r for r in evidence.rules_on("suite") if stored_name(r.metric) in SUCCESS_METRICS]
    return [
        RetriedTask(task, metric, before, after, list(map(tuple, cohorts)))
        for task, metric, before, after, cohorts in query_attempts(
            db, evidence, rules, _COUNTED, _GAINS
        )
    ]
