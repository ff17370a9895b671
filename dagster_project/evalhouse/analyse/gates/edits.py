"""Finds the tasks that were edited between two versions' runs.

Both sides are graded by the task as it is now, so the side that answered its other wording is at a
disadvantage that says nothing about the agent.
"""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from evalhouse.analyse.gates.evidence import Evidence
from evalhouse.analyse.gates.frame import EDITED, UNEDITED
from evalhouse.analyse.versions.notes import EDITION
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted, first_few, one_line
from evalhouse.core.versions import natural_key

_TASKS_NAMED = 50

# Where both sides were loaded together, an edit still shows in the task_version that a run states,
# or in its input.
_EDITED = f"""
with runs as not materialized (
    select task_id, agent_version = $candidate as is_candidate, loaded_at, input, attributes
    from agent_runs
    anti join replaced_runs using (run_id)
    where origin = 'suite' and task_id is not null and agent_version in ($baseline, $candidate)
),

signs as (
    select task_id, is_candidate, 'edition' as kind, hash({EDITION}) as sign
    from runs
    inner join (select task_id, edited_at from tasks where len(edited_at) > 0) using (task_id)
    union all
    select task_id, is_candidate, 'input', hash(input) from runs where input is not null
    union all
    select task_id, is_candidate, 'stated', hash(attributes ->> 'task_version')
    from runs
    where case when contains(attributes, 'task_version') then attributes ->> 'task_version' end
        is not null
),

-- Few tasks are left once those with one sign throughout are set aside.
suspects as (
    select task_id, kind
    from signs
    group by all
    having min(sign) < max(sign) and min(is_candidate) < max(is_candidate)
),

sides as (
    select task_id, kind, min(is_candidate) < max(is_candidate) as is_shared
    from signs
    semi join suspects using (task_id, kind)
    group by task_id, kind, sign
),

differing as (
    select task_id, kind
    from sides
    group by all
    having not bool_or(is_shared)
),

-- If most inputs differ, the agent may wrap them or a user be simulated. Then a task counts as
-- edited only if one side was asked what it says now, and the other nothing that holds it.
reworded as (
    select task_id
    from (from runs semi join differing using (task_id)) as runs
    inner join tasks using (task_id)
    group by task_id
    having bool_or(runs.input = tasks.input) and not bool_and(contains(runs.input, tasks.input))
),

judged as (
    select
        task_id,
        kind != 'input'
        or task_id in (from reworded)
        or 2 * count(*) over (partition by kind)
        <= (select count(distinct task_id) from runs where is_candidate) as is_edited,
    from differing
)

select task_id, bool_or(is_edited) from judged group by task_id
"""


def differing_tasks(db: Connection, baseline: str | None, candidate: str) -> dict[str, bool]:
    """The tasks that the two sides ran differently, and whether that shows an edit."""
    if baseline is None:
        return {}
    pair = {"baseline": baseline, "candidate": candidate}
    return dict(db.execute(_EDITED, pair).fetchall())


def with_edits(evidence: Evidence, is_edited: Mapping[str, bool]) -> Evidence:
    """The evidence with its edited tasks, and the suite's comparisons again without them."""
    side = evidence.side(evidence.candidate, "suite")
    if side is None or not any(map(is_edited.get, side.task_ids)):
        return evidence
    runs = [run for run, task in enumerate(side.task_ids) if is_edited.get(task)]
    marked = replace(side, cohorts=[*side.cohorts, (EDITED, runs)])
    again = [
        replace(rule, scope=replace(rule.scope, cohorts=(*rule.scope.cohorts, UNEDITED)))
        for rule in evidence.rules
        if rule.is_comparison and rule.scope.origin == "suite" and not rule.scope.is_by_task
    ]
    sides = [marked if each is side else each for each in evidence.sides]
    return replace(evidence, rules=evidence.rules + again, sides=sides)


def edit_notes(evidence: Evidence) -> Iterator[str]:
    side = evidence.side(evidence.candidate, "suite")
    if side and (runs := dict(side.cohorts).get(EDITED)):
        tasks = sorted({side.task_ids[run] for run in runs}, key=natural_key)
        names = first_few([one_line(task, 60) for task in tasks], _TASKS_NAMED)
        yield (
            f"{counted(len(tasks), 'task')} had been edited between the two sides' runs, so a "
            f"margin must also hold on the rest: {names}."
        )
