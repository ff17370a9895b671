"""Finds what makes a run worth a review. Each trigger belongs to one strategy."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

import pyarrow as pa

from evalhouse.analyse.sampling.traits import FIND_TRAITS
from evalhouse.core.config import Config
from evalhouse.core.storage.connections import Connection

STRATEGY_OF = {
    "risky_tool": "risk",
    "retries": "risk",
    "escalation": "risk",
    "policy_violation": "risk",
    "negative_feedback": "feedback",
    "reformulation": "feedback",
    "abandonment": "feedback",
    "new_prompt": "novelty",
    "new_tool": "novelty",
    "new_path": "novelty",
    "new_cohort": "novelty",
    "low_confidence": "disagreement",
    "judge_against_grader": "disagreement",
    "judge_against_human": "disagreement",
}

# A score passes from the middle of its scale up: the rubric's, or else the one the judge has used.
_VERDICTS = """
create or replace temp table verdicts as
with used_scales as (
    select criterion, judge_version, if(max(score) > 1, (1 + max(score)) / 2, 0.5) as used_middle
    from llm_judge_results
    group by all
),

rubric as (
    select unnest($criteria::varchar[]) as criterion, unnest($middles::double[]) as stated_middle
),

judges as (
    select
        criterion,
        judge_version,
        coalesce(stated_middle, used_middle) as middle,
        row_number() over (order by preference, judge_version) as rank,
    from used_scales
    left join rubric using (criterion)
    left join judge_versions using (criterion, judge_version)
)

select
    run_id,
    criterion,
    arg_min_null(confidence, rank) as confidence,
    arg_min_null(score, rank) as score,
    arg_min_null(middle, rank) as middle,
from llm_judge_results
inner join judges using (criterion, judge_version)
group by run_id, criterion
"""

# What can come to light after a run was first offered, and does not depend on any review.
_LATE = """
create or replace temp table late_triggers as
with judged as (
    select
        run_id,
        bool_and(score >= middle) filter (contains(criterion, 'policy')) as passes_policy,
        coalesce(
            bool_and(score >= middle) filter (criterion = 'task_completion'),
            bool_and(score >= middle) filter (not contains(criterion, 'policy'))
        ) as passes_task,
    from verdicts
    group by run_id
)

select
    run_id,
    case metric
        when 'feedback.negative' then 'negative_feedback'
        else split_part(metric, '.', 2)
    end as trigger,
    case when metric in ('feedback.reformulation', 'feedback.abandonment') then 0.5 else 1 end
        as score,
from run_metrics
where
    value > 0
    and metric in (
        'feedback.negative', 'feedback.reformulation', 'feedback.abandonment', 'feedback.escalation'
    )

union

select run_id, 'escalation', 1 from run_metrics where metric = 'outcome.escalated' and value > 0

union

select run_id, 'low_confidence', 1 from verdicts where confidence < $low_confidence

union

select run_id, 'judge_against_grader', 1
from run_metrics
inner join judged using (run_id)
where
    metric in ('grade.policy', 'grade.task', 'outcome.success')
    and (value >= 0.5) != if(metric = 'grade.policy', passes_policy, passes_task)
"""

_CALLS = """
create or replace temp table candidate_calls as
select place, is_new, position, tool_name from tool_calls inner join candidates using (run_id)
"""

_TRIGGERS = """
with of_any_run as (
    from late_triggers

    union all

    select run_id, 'retries', 1 from eval_records where retry_count >= 3

    union all

    select run_id, 'policy_violation', 1
    from run_metrics
    where metric = 'grade.policy' and value < 1

    union all

    -- A labelled run is never queued, so its dispute draws attention to the runs most like it.
    select run_id, 'judge_against_human', 1
    from likenesses
    semi join (from candidates where is_new) using (run_id)
    where likeness in (select likeness from likenesses semi join disputed using (run_id))
),

-- The first round has nothing to compare with, so there the rare counts as new.
novelties as (
    from new_traits
    where
        exists (from raw.review_rounds)
        or run_count <= greatest(1, (select count(*) from candidates) / 20)
),

found as (
    select place, trigger, score from of_any_run inner join candidates using (run_id)

    union all

    select distinct place, 'risky_tool', 1
    from candidate_calls
    where tool_name in (select unnest($risky_tools::varchar[]))

    union all

    -- Each new thing gets the same attention, however many runs show it.
    select place, trigger, max(1 / run_count)
    from traits
    inner join novelties using (trigger, name)
    group by place, trigger
)

select place, trigger, score::double as score from found order by place, trigger
"""

_DISPUTES = """
create or replace temp table disputed as
select run_id
from verdicts
inner join run_metrics using (run_id)
where
    starts_with(metric, 'human.')
    and metric = 'human.' || criterion
    and (score >= middle) != (value >= middle)
"""

_LIKENESSES = """
create or replace temp table likenesses as
with runs as (
    select run_id, task_id, cohorts
    from eval_records
    semi join (select run_id from candidates where is_new union all from disputed) using (run_id)
    where $has_disputes
)

select run_id, coalesce('task ' || task_id, 'run ' || cohorts || coalesce(tools, '')) as likeness
from runs
left join (
    select run_id, list_sort(list(distinct tool_name))::varchar as tools
    from tool_calls
    semi join (from runs where task_id is null) using (run_id)
    where $has_disputes
    group by run_id
) using (run_id)
"""


def find_late_triggers(db: Connection, config: Config) -> None:
    """Fill the temporary table `late_triggers`, for all runs."""
    scales = {name: each.scale for name, each in config.rubric.items() if not each.is_pass_fail}
    middles = [sum(scale) / 2 for scale in scales.values()]
    db.execute(_VERDICTS, {"criteria": list(scales), "middles": middles})
    db.execute(_LATE, {"low_confidence": config.review.low_confidence})


def find_triggers(db: Connection, risky_patterns: Iterable[str]) -> pa.Table:
    """One row per trigger of each run in `candidates`, with the run's `place` and a score."""
    patterns = [pattern.lower() for pattern in risky_patterns]
    db.execute(_CALLS)
    risky_tools = [
        name
        for (name,) in db.execute("select distinct tool_name from candidate_calls").fetchall()
        if any(fnmatchcase(name.lower(), pattern) for pattern in patterns)
    ]
    db.execute(FIND_TRAITS)
    [(disputes,)] = db.execute(_DISPUTES).fetchall()
    db.execute(_LIKENESSES, {"has_disputes": disputes > 0})
    return db.sql(_TRIGGERS, params={"risky_tools": risky_tools}).to_arrow_table()
