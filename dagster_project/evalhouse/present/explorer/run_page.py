"""All that the page of one run shows."""

from collections import defaultdict
from dataclasses import dataclass

from evalhouse.core.runs import InspectedRun, load_run, load_runs
from evalhouse.core.runs.steps import Step, earlier_steps, story
from evalhouse.core.storage.connections import Record, records
from evalhouse.present.explorer.published import Build
from evalhouse.present.explorer.timeline import Timeline, timeline
from evalhouse.present.pages.steps import SideBySide, at_first_difference
from evalhouse.present.runs.conditions import FAILS_A_GRADE, STATES

MOST_SIBLINGS, MOST_SIBLING_VERSIONS = 12, 6

_FACTS = """
select started_at, superseded_by, source_file, attributes, cohorts, tasks.ideal, tasks.goal
from (
    select task_id, started_at, superseded_by, source_file, attributes, cohorts
    from agent_runs
    where run_id = $run
)
left join (select task_id, ideal, goal from tasks) as tasks using (task_id)
"""
_COHORTS = "select cohort, cohort_value from run_cohorts where run_id = ? and cohort != 'day'"
_STARTS = """
select span_id, epoch_us(started_at) / 1000
from trace_spans
where run_id = ? and started_at is not null
"""
_SIBLINGS = f"""
select run_id, agent_version, trial,
    coalesce({FAILS_A_GRADE} or has_crashed or outcome_success = 0, false) as has_failed,
    coalesce(grade_task, outcome_success) is not null as is_measured,
from eval_records
where task_id = $task and origin = 'suite' and ({STATES["counted"]} or run_id = $run)
qualify row_number() over (
    partition by agent_version order by run_id != $run, len(trial), trial, run_id
) <= {MOST_SIBLINGS}
order by len(trial), trial, run_id
"""


@dataclass(frozen=True)
class RunPage:
    """A run, with what stands around it.

    Attributes:
        facts: A row of `_FACTS`.
        siblings: Some runs of the same task, by version.
        beside: The run beside the baseline's, or beside the one that was asked for.
    """

    run: InspectedRun
    facts: Record
    cohorts: list[tuple[str, str]]
    dialogue: list[Step]
    timeline: Timeline
    siblings: dict[str, list[Record]]
    beside: SideBySide | None


def run_page(build: Build, run_id: str, beside_id: str) -> RunPage:
    db = build.db
    run = load_runs(db, [run_id]).get(run_id) or load_run(db, run_id)
    [facts] = records(db, _FACTS, run=run.run_id)
    starts = dict(db.execute(_STARTS, [run.run_id]).fetchall())
    baseline = build.baselines[run.agent_version].baseline
    siblings = _siblings(build, run, baseline)
    beside_id = beside_id or _best_match(run, siblings.get(baseline or "", []))
    other = load_runs(db, [beside_id], steps_only=True).get(beside_id) if beside_id else None
    spoken = ("user", "assistant", "answer")
    return RunPage(
        run,
        facts,
        sorted(db.execute(_COHORTS, [run.run_id]).fetchall()),
        [step for step in (*earlier_steps(run), *story(run)) if step.kind in spoken],
        timeline(run, starts, build.workspace.config.rubric),
        siblings,
        at_first_difference(other, run) if other and other.has_steps and run.has_steps else None,
    )


def _siblings(build: Build, run: InspectedRun, baseline: str | None) -> dict[str, list[Record]]:
    found = defaultdict(list)
    if run.origin == "suite" and run.task_id:
        for row in records(build.db, _SIBLINGS, task=run.task_id, run=run.run_id):
            found[row["agent_version"]].append(row)
    versions = [version for version in build.baselines if version in found]
    kept = {*versions[-MOST_SIBLING_VERSIONS:], baseline, run.agent_version}
    return {version: found[version] for version in versions if version in kept}


def _best_match(run: InspectedRun, others: list[Record]) -> str:
    """One that did not fail, and of the same trial if there is such a one."""
    ranked = sorted(others, key=lambda other: (other["has_failed"], other["trial"] != run.trial))
    return ranked[0]["run_id"] if ranked else ""
