"""What the runs of two periods did differently: the share that has each step, release or cohort."""

from dataclasses import dataclass

import numpy as np

from evalhouse.analyse.incidents.reading import SLICES
from evalhouse.analyse.incidents.slices import RELEASED, TOOL
from evalhouse.analyse.periods.contrast import clear_score, contrast, known
from evalhouse.analyse.periods.stated import ChosenRuns, Side, choose_sides
from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection, records
from evalhouse.core.storage.steps import lacks_steps, steps_from

_LEAST_MOVE = 0.1
"""In Cohen's h, which is 5 points at a share of 50% and 1 point at 0.5%."""

STEPS = """
select run, tool_name as name, unnest([
    case
        when tool_call_status = 'error' then 'fails'
        when tool_call_status != 'ok' then 'is ' || tool_call_status
        when is_empty then 'returns an empty result'
    end,
    if(is_retry, 'is retried', null),
    'has its approval ' || approval
]) as value
from tool_calls inner join watched_runs using (run_id)
union all
select
    run,
    concat_ws(' ', kind, if(kind in ('retrieval', 'model'), null, name)),
    case
        when status = 'error' then 'fails'
        when len(retrieved_doc_ids) = 0 then 'finds nothing'
        when guardrail_action is not null then 'decides ' || guardrail_action
        when status != 'ok' then 'is ' || status
        else 'runs'
    end,
from trace_spans inner join watched_runs using (run_id)
where kind in ('retrieval', 'guardrail', 'handoff')
    or (kind = 'model' and status = 'error')
"""
"""What the steps of each `run` of `watched_runs` did: a `name`, and a `value` or null."""

_SHARES = f"""
with traits as (
    select
        run,
        case
            when cohort in {RELEASED} then 'release'
            when cohort = '{TOOL}' then 'step'
            else 'traffic'
        end as kind,
        if(kind = 'step', cohort_value, cohort) as name,
        if(kind = 'step', 'is called', cohort_value) as value,
    from ({SLICES})
    union
    select run, 'step', name, value from ({STEPS}) where value is not null
    union
    select run, 'ending', 'terminal_state', terminal_state
    from agent_runs inner join watched_runs using (run_id)
    where terminal_state is not null
),

conversations as (
    select part, conversation, kind, count(*) as size
    from watched_runs, (select distinct kind from traits)
    where kind != 'step' or not {{lacks_steps}}
    group by all
),

by_conversation as (
    select part, conversation, kind, name, value, count(*) as total, max(run_id) as example
    from traits inner join watched_runs using (run)
    group by all
),

having_it as (
    select
        part, kind, name, value,
        sum(total) as total, sum(size * total) as size_totals, sum(total * total) as total_squares,
        arg_min(example, md5(example)) as example,
    from by_conversation inner join conversations using (part, conversation, kind)
    group by all
),

sides as (
    select part, kind, sum(size) as runs, sum(size * size) as size_squares
    from conversations
    group by all
)

select
    kind, name, value,
    list(
        [runs, coalesce(total, 0), coalesce(total, 0), size_squares, coalesce(size_totals, 0),
            coalesce(total_squares, 0)]::double[]
        order by part
    ) as sums,
    list(example order by part) as examples,
from (select kind, name, value from having_it group by all having sum(total) >= 3)
inner join sides using (kind)
left join having_it using (part, kind, name, value)
group by all
having count(*) = 2
order by all
"""


@dataclass(frozen=True, kw_only=True)
class ShareChange:
    """The share of runs that have something, in each period.

    Attributes:
        kind: `step` (such as `search`, `fails`), `ending`, `release` or `traffic`.
        baseline_runs: The runs that have it before, and likewise `candidate_runs` after.
        example_run_id: A run that has it, from the period in which more do.
    """

    kind: str
    name: str
    value: str
    baseline_runs: int
    candidate_runs: int
    baseline_share: float
    candidate_share: float
    delta: float
    ci_low: float | None
    ci_high: float | None
    example_run_id: str


@dataclass(frozen=True)
class PeriodDiff:
    """`moved` has the shares that changed beyond chance, the clearest first."""

    runs: ChosenRuns
    moved: list[ShareChange]


def diff_periods(db: Connection, before: Side, after: Side, release: Release) -> PeriodDiff:
    """Compare two sides, which `stated_sides` makes."""
    chosen = choose_sides(db, before, after, release)
    rows = records(db, _SHARES.replace("{lacks_steps}", lacks_steps(steps_from(db))))
    if not rows:
        return PeriodDiff(chosen, [])
    sums = np.array([row["sums"] for row in rows]).transpose(1, 2, 0)
    found = contrast(sums[0], sums[1], is_rate=True)
    size = 2 * abs(np.arcsin(np.sqrt(found.after)) - np.arcsin(np.sqrt(found.before)))
    has_moved = (abs(found.score) >= clear_score(len(rows))) & (size >= _LEAST_MOVE)
    order = np.lexsort((found.score < 0, -abs(found.score).round(6)))
    moved = [
        ShareChange(
            kind=rows[n]["kind"],
            name=rows[n]["name"],
            value=rows[n]["value"],
            baseline_runs=int(sums[0, 1, n]),
            candidate_runs=int(sums[1, 1, n]),
            baseline_share=float(found.before[n]),
            candidate_share=float(found.after[n]),
            delta=float(found.after[n] - found.before[n]),
            ci_low=known(found.low[n]),
            ci_high=known(found.high[n]),
            example_run_id=rows[n]["examples"][int(found.score[n] > 0)],
        )
        for n in order[has_moved[order]]
    ]
    return PeriodDiff(chosen, moved)
