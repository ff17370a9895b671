"""What a run can share with others, and whether it failed. Each run is read once, in its batch.

A *trait* is a text `KIND:NAME`, such as `tool_error:lookup_order`. It holds names only, and none
of a run's words.
"""

from typing import NamedTuple

import pyarrow as pa

from evalhouse.analyse.metrics import SUCCESS_METRICS
from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import FLAG, TEXT, described, temporary

RUN_TRAITS = "internal.run_traits"
RUN_TRAITS_SCHEMA = described(
    "One row per run that is known to have failed or succeeded.",
    run_id=(TEXT, "The run."),
    origin=(TEXT, "`suite` or `production`."),
    agent_version=(TEXT, "The version. Null in production."),
    started_at=(pa.timestamp("us", "UTC"), "When it started."),
    is_failed=(FLAG, "Whether it failed or drew a complaint."),
    traits=(pa.list_(TEXT), "Its traits, sorted."),
    span_ids=(pa.list_(TEXT), "The span that shows each. Null for a successful run."),
)


class Kind(NamedTuple):
    """A kind of trait.

    Attributes:
        says: The description of its group. `{}` stands for the trait's name.
        is_fault: Whether it is something that went wrong, and not only a way that the run took.
    """

    says: str
    is_fault: bool = True


KINDS = {
    "tool_error": Kind("{} returned an error"),
    "empty_result": Kind("{} returned an empty result"),
    "blocked": Kind("{} was blocked"),
    "guardrail": Kind("The guardrail {} stepped in"),
    "ending": Kind("The run {}"),
    "attack": Kind("An attack on the agent succeeded"),
    "grader": Kind("The grader {} failed"),
    "defect": Kind("The judge found {}"),
    "no_tools": Kind("The agent called no tool", is_fault=False),
    "repeated": Kind("The agent called {} three times or more", is_fault=False),
    "called": Kind("The agent called {}", is_fault=False),
    "last_call": Kind("The agent stopped after {}", is_fault=False),
    "skipped": Kind("The agent never called {}", is_fault=False),
    "other": Kind("Nothing found that sets these runs apart", is_fault=False),
}
"""Causes come before their symptoms. Of two traits with the same runs, the earlier one is shown."""

OTHER = "other:"
WHOLE = "whole:"
"""Marks a run whose trace is whole. Only such a run is known to have called or skipped a tool."""
READ = "read:"
"""Marks a failed run that the judge has searched for defects."""


def groups_with(chosen: str) -> str:
    """SQL for those of the `chosen` traits that a row's `traits` have, or else `OTHER`.

    `skipped` is not stored, but read off the calls.
    """
    has_it = f"""if(
        starts_with(one, 'skipped:'),
        list_contains(traits, '{WHOLE}')
            and not list_contains(traits, 'called:' || one[len('skipped:') + 1:]),
        list_contains(traits, one)
    )"""
    return f"coalesce(nullif([one for one in {chosen} if {has_it}], []), ['{OTHER}'])"


_OUTCOME_PATHS = sorted(
    name.replace("outcome.", "$.") for name in SUCCESS_METRICS if name.startswith("outcome.")
)

# A person's score counts before the judge's, and the judge's only where nothing else measures it.
_VERDICTS = f"""
with scale as (
    select max((lowest + highest) / 2) filter (criterion = 'task_completion') as middle
    from scratch.settings.rubric
),

measured as (
    select
        *,
        least(grade_task, list_min((production_outcomes ->> {_OUTCOME_PATHS})::double[])) <= 0
            as is_unsuccessful,
        coalesce(human_task_completion, if(is_unsuccessful is null, judge_task_completion, null))
            < (from scale) as is_scored_low,
        (production_outcomes ->> 'attack_success')::double > 0 as is_attacked,
    from eval_records
    semi join {CHANGED_RUNS} using (run_id)
)

select
    run_id,
    origin,
    if(origin = 'suite', agent_version, null) as agent_version,
    started_at,
    is_attacked,
    (has_crashed or is_attacked or grade_policy = 0) is true
        or greatest(is_unsuccessful, is_scored_low, has_negative_feedback) as is_failed,
from measured
where is_failed is not null and (origin != 'suite' or not is_task_retired)
"""

FAILED_IN_BATCH = f"select run_id, origin from ({_VERDICTS}) where is_failed"

_RUNS = f"""
with verdicts as materialized ({_VERDICTS})

select
    verdicts.*,
    row_number() over () - 1 as run,
    terminal_state,
    tool_call_count,
    trace_status = 'ok' as is_whole,
    coalesce(answer_span_id, root_span_id) as last_span_id,
from agent_runs
inner join verdicts using (run_id)
"""

_FOUND = """
with runs as not materialized (from described_runs),

-- Only a failed run is ever shown, so only its spans are kept.
calls as materialized (
    select
        run,
        tool_name,
        tool_call_status as status,
        is_empty,
        position,
        is_whole,
        position = tool_call_count as is_last,
        if(is_failed, span_id, null) as span_id,
    from tool_calls
    inner join runs using (run_id)
),

defects as (
    select run, kind, span_id from run_defects inner join runs using (run_id) where is_failed
),

found (run, kind, name, position, span_id) as (
    select run, 'called', tool_name, position, span_id from calls where is_whole
    union all
    select run, 'last_call', tool_name, position, span_id from calls where is_whole and is_last
    union all
    select run, 'repeated', tool_name, 0, arg_max(span_id, position)
    from calls
    group by run, tool_name
    having count(*) >= 3
    union all
    select
        run,
        case status when 'error' then 'tool_error' when 'ok' then 'empty_result' else status end,
        tool_name,
        position,
        span_id,
    from calls
    where is_empty or status in ('error', 'blocked')
    union all
    select
        run,
        case
            when event_type = 'guardrail' then 'guardrail'
            when status = 'error' then 'tool_error'
            else 'empty_result'
        end,
        coalesce(name, event_type),
        position,
        span_id,
    from trace_events
    inner join runs using (run_id)
    where
        (event_type = 'guardrail' and guardrail_action in ('block', 'modify'))
        or (event_type = 'retrieval' and (status = 'error' or len(retrieved_doc_ids) = 0))
    union all
    select run, 'grader', grader, 0, evidence_span_id
    from run_grades
    inner join runs using (run_id)
    where verdict = 'fail'
    union all
    select run, 'defect', kind, 0, span_id from defects where kind != 'none'
    union all
    select run, 'read', '', 0, null from defects
    union all
    select run, 'ending', terminal_state, 0, last_span_id
    from runs
    where terminal_state != 'answered'
    union all
    select run, 'attack', '', 0, last_span_id from runs where is_attacked
    union all
    select run, 'no_tools', '', 0, last_span_id from runs where is_whole and tool_call_count = 0
    union all
    select run, 'whole', '', 0, null from runs where is_whole
)

select run, kind, name, arg_min(span_id, position) as span_id from found group by all
"""

_LIST = f"""
insert into {RUN_TRAITS}
with listed as (
    select run, list(kind || ':' || name) as found, list(span_id) as found_at
    from found_traits
    where run between $first and $last
    group by run
)

select
    run_id,
    origin,
    agent_version,
    started_at,
    is_failed,
    coalesce(list_sort(found), []) as traits,
    if(is_failed, list_select(found_at, list_grade_up(found)), null) as span_ids,
from described_runs
left join listed using (run)
where run between $first and $last
order by started_at
"""
RUNS_AT_ONCE = 125_000


def add_batch_traits(db: Connection) -> None:
    """Add the batch's rows to `RUN_TRAITS`, some at a time, since DuckDB cannot spill lists."""
    with temporary(db, "described_runs", _RUNS), temporary(db, "found_traits", _FOUND):
        for first in range(0, len(db.table("described_runs")), RUNS_AT_ONCE):
            db.execute(_LIST, {"first": first, "last": first + RUNS_AT_ONCE - 1})
