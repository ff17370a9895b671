"""Which crashed runs count as failures."""

from evalhouse.analyse.metrics import SUCCESS_METRICS

# The measures of success that a crash on a task fails, because some run of the task has them.
CRASHED_TASKS = f"""
with suite as not materialized (from eval_records where origin = 'suite'),

crashed as (select coalesce(task_id, run_id) as task_id from suite where has_crashed)

select distinct task_id, metric
from run_metrics
inner join (from suite semi join crashed using (task_id)) using (run_id)
where value is not null and metric in {tuple(sorted(SUCCESS_METRICS))}
"""

# The crashes among `analysed_runs` that score 0 on a measure of success.
# An outcome that is known for few runs is not owed: the crashes would be most of its mean.
CRASHES_OWING_A_VALUE = f"""
with crashes as (from analysed_runs where has_crashed),

measured_versions as (
    select agent_version, origin
    from eval_records
    semi join crashes using (agent_version, origin)
    left join (from run_metrics where metric = $metric) using (run_id)
    where has_crashed is not true
    group by all
    having avg((value is not null)::integer) >= 0.5
)

select run from crashes semi join measured_versions using (agent_version, origin)
union
select run from crashes semi join (from ({CRASHED_TASKS}) where metric = $metric) on task = task_id
where origin = 'suite'
"""
