"""The runs that make a gate block, each with its span and the baseline's run of the same task."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace

from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.metrics import stored_name
from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection, Record, records
from evalhouse.present.pages.rows import Capped, capped
from evalhouse.present.pages.steps import Pointer
from evalhouse.present.pages.verdict import Ruling
from evalhouse.present.runs.of_gates import failing_runs, judged_runs

MOST_GATES, MOST_RUNS, MOST_REASONS = 6, 4, 4
_MOST_NAMED = 200

# Each set of failed graders has its turn before any has a second, and likewise each task.
# Tasks that the baseline passes come first.
_EXAMPLES = """
with is_met as (
    select run_id, value = $best as is_met
    from run_metrics
    where metric = $metric and scorer_version = coalesce($judge_version, scorer_version)
),

runs as (
    select
        run_id,
        task_id,
        agent_version,
        origin = 'suite' and is_retired is not true as is_in_suite,
        coalesce(trace_status_span_id, answer_span_id, root_span_id) as last_span_id,
        is_met,
    from agent_runs
    left join is_met using (run_id)
    left join tasks using (task_id)
    anti join replaced_runs using (run_id)
    where agent_version in ($baseline, $candidate)
),

failing as (
    from runs
    where run_id in (select unnest($named::varchar[]))
        or ($is_whole and agent_version = $candidate and is_in_suite and not is_met)
),

graded as (
    select run_id, list(grader order by grader) as graders
    from run_grades
    semi join failing using (run_id)
    where verdict = 'fail' and $metric in ('grade.' || dimension, 'grade.' || grader)
    group by run_id
),

baselines as (
    select
        task_id,
        arg_min(run_id, (is_met is not true, run_id)) as baseline_run_id,
        bool_or(is_met) as has_baseline_passed,
    from runs
    semi join failing using (task_id)
    where agent_version = $baseline
    group by task_id
),

turns as (
    select *, row_number() over (partition by graders, task_id order by run_id) as task_turn
    from failing
    left join graded using (run_id)
    left join baselines using (task_id)
)

select run_id, task_id, coalesce(graders, []) as graders, last_span_id, baseline_run_id,
    has_baseline_passed
from turns
order by
    row_number() over (partition by graders order by task_turn, has_baseline_passed desc, run_id),
    run_id
limit $most
"""

_GRADES = """
select run_id, grader, reason, evidence_span_id
from run_grades
where run_id in (select unnest($runs::varchar[])) and verdict = 'fail'
order by grader
"""


@dataclass(frozen=True)
class FailedRun:
    """`grades` are rows of `run_grades`. An outcome or a label fails a run without one."""

    task_id: str | None
    pointer: Pointer
    grades: Capped[Record]
    has_baseline_passed: bool | None


@dataclass(frozen=True)
class Blocker:
    gate: Row
    runs: list[FailedRun]


def blockers(db: Connection, ruling: Ruling, release: Release) -> Capped[Blocker]:
    gates = capped([gate for gate in ruling.rows if gate.failed_runs], MOST_GATES)
    examples = [_examples(db, ruling, gate, release) for gate in gates]
    run_ids = [example["run_id"] for each in examples for example in each]
    grades = records(db, _GRADES, runs=run_ids) if run_ids else []
    found = [
        Blocker(gate, [_failed_run(example, grades) for example in each])
        for gate, each in zip(gates, examples, strict=True)
    ]
    return Capped(found, gates.left_out)


def run_lists(gate: Row, ruling: Ruling) -> Iterator[tuple[str, str]]:
    """The commands that list the runs behind a gate's verdict, each after its caption."""
    rule, runs = gate.rule, judged_runs(gate, ruling.candidate)
    if failing := failing_runs(gate, ruling.candidate):
        is_lifted = rule.is_default_floor and any(
            row.rule.metric == rule.metric and not row.rule.is_default for row in ruling.rows
        )
        yield "All that fail" + ", also where another gate allows it" * is_lifted, failing.command
    else:
        order = "-" * (rule.better != "higher") + stored_name(rule.metric)
        yield "The worst first", f"{runs.command} {shlex.quote(f'--sort={order}')}"
    if gate.missing.crashed_runs and not rule.metric.startswith("grade."):
        yield "Those that crashed", replace(runs, state=(*runs.state, "crashed")).command


def _examples(db: Connection, ruling: Ruling, gate: Row, release: Release) -> list[Record]:
    # Where a gate narrows or lifts the metric, only the scorecard knows which runs count.
    is_narrowed = any(
        each.metric == gate.rule.metric and (each.cohort or each.set or each.task or each.each)
        for each in release.gates
    )
    return records(
        db,
        _EXAMPLES,
        baseline=ruling.baseline,
        candidate=ruling.candidate,
        metric=gate.rule.metric,
        judge_version=gate.rule.judge_version,
        best=gate.rule.threshold,
        named=gate.failed_runs[:_MOST_NAMED],
        is_whole=gate.rule.scope.origin == "suite" and not is_narrowed,
        most=MOST_RUNS,
    )


def _failed_run(example: Record, grades: list[Record]) -> FailedRun:
    run_id = example["run_id"]
    own = [g for g in grades if g["run_id"] == run_id and g["grader"] in example["graders"]]
    span_id = next(filter(None, (g["evidence_span_id"] for g in own)), example["last_span_id"])
    return FailedRun(
        example["task_id"],
        Pointer(run_id, span_id, example["baseline_run_id"]),
        capped(own, MOST_REASONS),
        example["has_baseline_passed"],
    )
