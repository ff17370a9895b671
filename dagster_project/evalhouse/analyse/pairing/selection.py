"""Which runs are compared, and the task and the independent unit of each, in SQL."""

from collections.abc import Sequence
from typing import Literal

Origin = Literal["suite", "production"]
ORIGINS = ("suite", "production")
PopulationKey = tuple[str, str]
"""An origin and an agent version."""
Pair = tuple[str, str]
"""A baseline and a candidate."""

Cohort = tuple[str, str]
"""An attribute of runs, and one of its values."""
ALL: Cohort = ("all", "all")
DAY = "day"

REPLACED_RUNS = "replaced_runs"
"""The suite runs that newer ones under the same name have replaced. See `analyse.versions`."""
IS_REPLACED = f"run_id in (select run_id from {REPLACED_RUNS})"

# A task's cluster comes from all its runs, so that it is the same in every comparison.
TASK_CLUSTERS = """
select task_id, min(cluster_id) as cluster_id
from eval_records
where origin = 'suite' and cluster_id is not null
group by task_id
"""

# A run that is dated more than a day from now is not in flight: its clock is wrong.
IS_FAR_AHEAD = "(started_at - interval 24 hours > now())"
IS_SETTLED = f"(started_at > $settled_before::timestamptz and not {IS_FAR_AHEAD}) is not true"

# A suite run without a task is a task of its own. Production runs have no task.
ANALYSED_RUNS = f"""
select
    run_id,
    agent_version,
    origin,
    if(origin = 'suite', coalesce(task_id, run_id), '') as task,
    case origin
        when 'suite' then coalesce(task_clusters.cluster_id, task_id, run_id)
        else coalesce('conversation ' || conversation_id, run_id)
    end as unit,
    coalesce(has_crashed, false) as has_crashed,
    case origin
        when 'suite' then is_task_retired is not true and not {IS_REPLACED}
        else {IS_SETTLED}
    end as is_comparable,
from eval_records
semi join (
    select unnest($origins::varchar[]) as origin, unnest($versions::varchar[]) as agent_version
) using (origin, agent_version)
left join ({TASK_CLUSTERS}) as task_clusters using (task_id)
where is_comparable or not $only_comparable
"""

# The comparable runs that name their task, for diffs, which need their steps and no unit.
SUITE_RUNS = f"""
from agent_runs
anti join (from tasks where is_retired) using (task_id)
where
    origin = 'suite'
    and task_id is not null
    and not {IS_REPLACED}
    and agent_version in (select unnest($versions::varchar[]))
"""

# The runs that a judge version's random sample left out. Their lack of a score is no gap.
LEFT_OUT = "from judge_samples where judge_version = ? and not is_sampled"


def populations_of(versions: Sequence[str]) -> list[PopulationKey]:
    return [(origin, version) for origin in ORIGINS for version in versions]


def versions_of(pairs: Sequence[Pair]) -> list[str]:
    return sorted({version for pair in pairs for version in pair})
