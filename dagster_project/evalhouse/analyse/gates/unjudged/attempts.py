"""Scores some runs together with the attempts that they superseded, which have no metrics."""

from collections.abc import Collection, Iterable
from typing import Any

from evalhouse.analyse.gates.evidence import Evidence, Rule
from evalhouse.analyse.gates.policy import measures_success
from evalhouse.analyse.metrics import stored_name
from evalhouse.core.storage.connections import Connection
from evalhouse.readers.tables.cells import WORD_VALUES

# A superseded attempt's values come from its grades and its own outcomes. One that names other code
# than its retry does is no attempt of this version.
_ATTEMPTS = """
with runs as (
    from eval_records where agent_version in ($baseline, $candidate) and {condition}
),

earlier as (
    select attempts.run_id, attempts.outcomes::map(varchar, varchar) as outcomes
    from agent_runs as attempts
    inner join runs on attempts.superseded_by = runs.run_id
    where (attempts.prompt_version != runs.prompt_version) is not true
        and (attempts.model_name != runs.model_name) is not true
),

measured as (
    select run_id, metric, value from run_metrics semi join runs using (run_id)
    union all
    select run_id, 'grade.' || name, min(case verdict when 'pass' then 1 when 'fail' then 0 end)
    from (
        select run_id, verdict, unnest([dimension, grader]) as name
        from run_grades
        semi join earlier using (run_id)
    )
    group by run_id, name
    union all
    select run_id, 'grade.' || grader || '.score', score
    from run_grades
    semi join earlier using (run_id)
    union all
    select run_id, 'outcome.' || key, coalesce(try_cast(value as double), word_value)
    from (select run_id, unnest(map_entries(outcomes), max_depth := 2) from earlier)
    left join (select unnest($words::varchar[]) as word, unnest($values::double[]) as word_value)
        on lower(value) = word
),

attempts as (
    select
        run_id,
        superseded_by,
        agent_version = $candidate as is_candidate,
        task_id,
        started_at,
        load_order,
        metric,
        value,
        (terminal_state = 'error' or trace_status != 'ok')
            and list_contains($successes::varchar[], metric) as has_failed,
        coalesce(value, if(has_failed, 0, null)) as score,
    from agent_runs
    semi join (select run_id from runs union all select run_id from earlier) using (run_id)
    cross join (select unnest($metrics::varchar[]) as metric)
    left join measured using (run_id, metric)
),

task_cohorts as (
    select task_id, list_sort(list(distinct [cohort, cohort_value])) as cohorts
    from runs
    inner join run_cohorts using (run_id)
    where cohort != 'day'
    group by task_id
)
"""


def query_attempts(
    db: Connection, evidence: Evidence, rules: Collection[Rule], condition: str, query: str
) -> list[tuple[Any, ...]]:
    """The rows of a query over `attempts` and `task_cohorts`.

    `attempts` has a row for each of the rules' metrics and each attempt of either side's runs that
    meet the `condition`. Its `score` is its `value`, or 0 for a crash that has no success to show.
    """
    if not rules:
        return []
    successes = (
        rule for rule in rules if measures_success(rule.metric) and rule.better == "higher"
    )
    asked = {
        "baseline": evidence.baseline,
        "candidate": evidence.candidate,
        "metrics": _metrics(rules),
        "successes": _metrics(successes),
        "words": list(WORD_VALUES),
        "values": list(WORD_VALUES.values()),
    }
    return db.execute(f"{_ATTEMPTS.format(condition=condition)} from ({query})", asked).fetchall()


def _metrics(rules: Iterable[Rule]) -> list[str]:
    return sorted({stored_name(rule.metric) for rule in rules})
