"""Every task that got worse between two versions, with a run of each side that shows it."""

import pyarrow as pa

from evalhouse.analyse.diffs.comparison import compared
from evalhouse.analyse.pairing.selection import SUITE_RUNS
from evalhouse.core.storage.connections import Connection

# A task with no new step has no runs in trace_diffs. It gets the two that lie furthest apart, in
# the direction in which its first worse metric moved.
_REGRESSED = f"""
with regressed as (
    from compared_tasks where baseline = $baseline and candidate = $candidate and is_regressed
),

diverged as (
    from trace_diffs where baseline = $baseline and candidate = $candidate and is_regressed
),

trials as (
    select
        task_id,
        runs.run_id,
        agent_version = $candidate as is_candidate,
        if(worse_metrics[1] = 'crashed', has_crashed::int, value) as level,
    from (select run_id, task_id, agent_version {SUITE_RUNS}) as runs
    inner join regressed using (task_id)
    inner join (select run_id, has_crashed from eval_records) using (run_id)
    left join run_metrics on run_metrics.run_id = runs.run_id and metric = worse_metrics[1]
),

moves as (
    select
        task_id,
        avg(level) filter (is_candidate) - avg(level) filter (not is_candidate) as move,
    from trials
    group by task_id
),

furthest as (
    select
        task_id,
        first(run_id order by level * move, run_id) filter (not is_candidate) as baseline_run_id,
        first(run_id order by level * move desc, run_id) filter (is_candidate) as candidate_run_id,
    from trials
    inner join moves using (task_id)
    group by task_id
)

select
    task_id,
    regressed.worse_metrics,
    cause,
    coalesce(diverged.baseline_run_id, furthest.baseline_run_id) as baseline_run_id,
    coalesce(diverged.candidate_run_id, furthest.candidate_run_id) as candidate_run_id,
    candidate_span_id,
from regressed
left join diverged using (task_id)
left join furthest using (task_id)
order by count(*) over (partition by cause) desc, cause, task_id
"""


def regressed_tasks(db: Connection, baseline: str, candidate: str) -> pa.Table:
    """The most common `cause` comes first. It is null for a task that took no new step."""
    pair = {"baseline": baseline, "candidate": candidate, "versions": [baseline, candidate]}
    with compared(db, baseline, candidate):
        return db.sql(_REGRESSED, params=pair).to_arrow_table()
