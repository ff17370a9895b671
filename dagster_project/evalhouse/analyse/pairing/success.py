"""Whether two versions can be compared on task success at all."""

from evalhouse.analyse.metrics import SUCCESS_METRICS
from evalhouse.analyse.pairing.selection import SUITE_RUNS
from evalhouse.core.storage.connections import Connection

_TASKS = f"""
select count(distinct task_id)
from (
    select task_id
    from (select run_id, task_id, agent_version {SUITE_RUNS})
    inner join run_metrics using (run_id)
    where value is not null and list_contains($metrics, metric)
    group by task_id, metric
    having min(agent_version) < max(agent_version)
)
"""


def tasks_with_success(db: Connection, baseline: str, candidate: str) -> int:
    """How many tasks have the same measure of success on both sides."""
    asked = {"versions": [baseline, candidate], "metrics": sorted(SUCCESS_METRICS)}
    [(count,)] = db.execute(_TASKS, asked).fetchall()
    return int(count)
