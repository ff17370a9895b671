"""Measures what second chances added to a version's success, so that no pass rests on them.

A retry under the same id hides the attempt before it, and running only the failed tasks again
raises a mean even if every run is kept. A task's *fair* score counts its superseded attempts too,
and no more of its first attempts than any task had that never failed.
"""

from evalhouse.analyse.gates.evidence import Evidence, RetriedTask
from evalhouse.analyse.metrics import SUCCESS_METRICS, stored_name
from evalhouse.analyse.pairing.selection import IS_REPLACED
from evalhouse.core.storage.connections import Connection
from evalhouse.readers.tables.cells import WORD_VALUES

_UNEVEN = """
select agent_version
from (
    select agent_version, count(*) as attempts, count(superseded_by) as superseded
    from agent_runs
    where origin in ('suite', 'superseded') and task_id is not null
    group by agent_version, task_id
)
group by agent_version
having min(attempts) < max(attempts) or max(superseded) > 0
"""

# A superseded attempt has no metrics, so its values come from its grades and its own outcomes.
_GAINS = f"""
with judged as (
    select run_id, agent_version, task_id, prompt_version, model_name
    from eval_records
    where origin = 'suite' and agent_version in ($baseline, $candidate)
        and is_task_retired is not true and not {IS_REPLACED}
),

earlier as (
    select attempts.run_id, attempts.outcomes::map(varchar, varchar) as outcomes
    from agent_runs as attempts
    inner join judged on attempts.superseded_by = judged.run_id
    where (attempts.prompt_version != judged.prompt_version) is not true
        and (attempts.model_name != judged.model_name) is not true
),

metrics as (
    select unnest($metrics::varchar[]) as metric
),

measured as (
    select run_id, metric, value from run_metrics semi join judged using (run_id)
    union all
    select run_id, 'grade.task', min(case verdict when 'pass' then 1 when 'fail' then 0 end)
    from run_grades
    semi join earlier using (run_id)
    where dimension = 'task'
    group by run_id
    union all
    select run_id, 'outcome.' || key, coalesce(try_cast(value as double), word_value)
    from (select run_id, unnest(map_entries(outcomes), max_depth := 2) from earlier)
    left join (select unnest($words::varchar[]) as word, unnest($values::double[]) as word_value)
        on lower(value) = word
),

attempts as (
    select
        run_id,
        agent_version,
        task_id,
        metric,
        superseded_by is null as is_judged,
        coalesce(value, if(terminal_state = 'error' or trace_status != 'ok', 0, null)) as score,
        row_number() over (task order by started_at, is_judged, load_order, run_id) as nth,
        min(score) over task >= 1 as has_never_failed,
    from agent_runs
    semi join (select run_id from judged union all select run_id from earlier) using (run_id)
    cross join metrics
    left join measured using (run_id, metric)
    where task_id is not null
    window task as (partition by agent_version, task_id, metric)
),

gains as (
    select
        task_id,
        metric,
        agent_version = $candidate as is_candidate,
        round(avg(score) filter (is_judged) - avg(score) filter (is_fair), 9) as gain,
    from (
        select
            *,
            (nth > max(nth) filter (has_never_failed) over (partition by agent_version, metric))
                is not true as is_fair,
        from attempts
    )
    group by all
    having gain != 0
),

cohorts as (
    select task_id, list_sort(list(distinct [cohort, cohort_value])) as cohorts
    from (from judged semi join gains using (task_id))
    inner join run_cohorts using (run_id)
    where cohort != 'day'
    group by task_id
)

select
    task_id,
    metric,
    coalesce(max(gain) filter (not is_candidate), 0),
    coalesce(max(gain) filter (is_candidate), 0),
    coalesce(any_value(cohorts), []),
from gains
left join cohorts using (task_id)
group by task_id, metric
order by task_id, metric
"""


def versions_with_retries(db: Connection) -> set[str]:
    """The versions with a superseded attempt, or with more attempts at some tasks than others."""
    return {version for (version,) in db.execute(_UNEVEN).fetchall()}


def retried_tasks(db: Connection, evidence: Evidence) -> list[RetriedTask]:
    """The tasks whose score on a gated measure of success is not their fair one."""
    gated = {stored_name(rule.metric) for rule in evidence.rules if rule.scope.origin == "suite"}
    asked = {
        "baseline": evidence.baseline,
        "candidate": evidence.candidate,
        "metrics": sorted(gated.intersection(SUCCESS_METRICS)),
        "words": list(WORD_VALUES),
        "values": list(WORD_VALUES.values()),
    }
    return [
        RetriedTask(task, metric, before, after, [(name, value) for name, value in cohorts])
        for task, metric, before, after, cohorts in db.execute(_GAINS, asked).fetchall()
    ]
