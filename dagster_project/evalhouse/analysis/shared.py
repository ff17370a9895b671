"""What a version's statistics take from the runs of other versions."""

from evalhouse.analysis.metrics import SUCCESS_METRICS

ORIGINS = ("suite", "production")
PopulationKey = tuple[str, str]
"""An origin and an agent version."""

# A task's cluster comes from all its runs, so that it is the same in every comparison.
TASK_CLUSTERS = """
select task_id, min(cluster_id) as cluster_id
from eval_records
where origin = 'suite' and cluster_id is not null
group by task_id
"""

# The measures of success that a crash on a task fails, because some run of the task has them.
CRASHED_TASKS = f"""
with suite as not materialized (from eval_records where origin = 'suite'),

crashed as (select coalesce(task_id, run_id) as task_id from suite where has_crashed)

select distinct task_id, metric
from run_metrics
inner join (from suite semi join crashed using (task_id)) using (run_id)
where value is not null and metric in {tuple(sorted(SUCCESS_METRICS))}
"""
