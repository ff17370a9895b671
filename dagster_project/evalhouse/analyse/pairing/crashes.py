"""The crash rule: a run that crashed while it owed a value scores the worst value.

In the published tables a crash owes the measures of success that runs like it have. To a gate it
owes every measure of success, and any other metric that the gate expects of the run.
"""

import numpy as np

from evalhouse.analyse.metrics import SUCCESS_METRICS
from evalhouse.core.arrays import Floats, Mask

_MOSTLY = 0.5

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
    having avg((isfinite(value) is true)::integer) >= {_MOSTLY}
)

select run_id from crashes semi join measured_versions using (agent_version, origin)
union
select run_id from crashes
semi join (from ({CRASHED_TASKS}) where metric = $metric) on task = task_id
where origin = 'suite'
"""


def is_owed_by_crashes(values: Floats, has_crashed: Mask) -> bool:
    """Whether a crash among some production runs owes a measure of success, as above."""
    is_measured = ~np.isnan(values[~has_crashed])
    return is_mostly_measured(int(is_measured.sum()), len(is_measured))


def is_mostly_measured(measured: int, runs: int) -> bool:
    """The same, from how many of the runs that did not crash have a value."""
    return runs > 0 and measured >= _MOSTLY * runs


def crashes_owing_a_gate(metric: str, has_crashed: Mask, is_expected: Mask) -> Mask:
    """The crashes that owe a gate a value of a stored metric, which it expects of some runs."""
    return has_crashed if metric in SUCCESS_METRICS else has_crashed & is_expected


def as_failures(values: Floats, is_owing: Mask, *, worst: float) -> Floats:
    """The values, with `worst` for each crash that owes one and has none."""
    return np.where(is_owing & np.isnan(values), worst, values)
