"""Measures both sides on the tasks that have left tasks/, so that no pass rests on that."""

from evalhouse.analyse.gates.evidence import Evidence, RetiredTask
from evalhouse.analyse.gates.unjudged.attempts import query_attempts
from evalhouse.analyse.versions.notes import OLD_CODE
from evalhouse.core.storage.connections import Connection

_RETIRED = f"origin = 'suite' and is_task_retired and run_id not in ({OLD_CODE})"

_SCORES = """
select
    task_id,
    metric,
    round(avg(value) filter (not is_candidate and superseded_by is null), 9),
    round(avg(score) filter (is_candidate), 9) as after,
    coalesce(any_value(cohorts), []),
from attempts
left join task_cohorts using (task_id)
group by task_id, metric
having after is not null
order by task_id, metric
"""


def retired_tasks(db: Connection, evidence: Evidence) -> list[RetiredTask]:
    """Each gated metric on each retired task. The candidate's superseded attempts count."""
    rules = [rule for rule in evidence.rules if not rule.is_default_floor]
    return [
        RetiredTask(task, metric, before, after, list(map(tuple, cohorts)))
        for task, metric, before, after, cohorts in query_attempts(
            db, evidence, rules, _RETIRED, _SCORES
        )
    ]
