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

# A task's cluster comes from all its runs, so that it is the same in every comparison.
TASK_CLUSTERS = """
select task_id, min(cluster_id) as cluster_id
from eval_records
where origin = 'suite' and cluster_id is not null
group by task_id
"""

# The comparable runs that name their task, for diffs, which need their steps and no unit.
SUITE_RUNS = """
from agent_runs
anti join (from tasks where is_retired) using (task_id)
where
    origin = 'suite'
    and task_id is not null
    and agent_version in (select unnest($versions::varchar[]))
"""


def versions_of(pairs: Sequence[Pair]) -> list[str]:
    return sorted({version for pair in pairs for version in pair})
