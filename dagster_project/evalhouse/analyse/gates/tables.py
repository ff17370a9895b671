"""`release_scorecard` and `release_decisions`."""

from typing import Any

import msgspec
import pyarrow as pa

from evalhouse.analyse.gates.scorecard import Row, Scorecard
from evalhouse.analyse.gates.wording import gate_text, reason_text
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.core.storage.tables import COUNT, FLAG, NUMBER, TEXT, described

PAIR = {
    "baseline": (TEXT, "The version compared against. Null when there is none."),
    "candidate": (TEXT, "The version being judged."),
}
_CONFOUNDERS = (pa.list_(TEXT), "What else differs between the two sides, such as the model.")
EVIDENCE_ID = (TEXT, "A hash of all that the verdict rests on.")

SCORECARD = described(
    "One row per pair of versions and gate, and one per cohort or task that holds the release.",
    **PAIR,
    position=(COUNT, "The reading order within the pair, from 1: the most serious comes first."),
    gate=(TEXT, "The gate in words."),
    verdict=(TEXT, "This row's verdict: pass, review or block."),
    reason=(TEXT, "Why, in words."),
    metric=(TEXT, "The gated metric."),
    rule=(TEXT, "min, max or margin; or no_drop, which applies when there are no gates."),
    threshold=(NUMBER, "The min, max or margin, in the metric's unit unless is_relative."),
    is_relative=(FLAG, "Whether threshold is a share of the baseline's value."),
    better=(TEXT, "The direction that the row takes as better: higher or lower."),
    is_fixed_suite=(FLAG, "Whether a margin asks about these very tasks, and not tasks like them."),
    is_default=(FLAG, "Whether the gate holds without being configured."),
    is_atomic=(FLAG, "Whether one failed run is enough to block."),
    origin=(TEXT, "suite or production."),
    cohort=(TEXT, "'all', a cohort, 'set' or 'task'; or 'each' on a row that sums up many."),
    cohort_value=(TEXT, "The cohort's value, the set or the task id; or what 'each' splits by."),
    tasks=(COUNT, "Tasks measured, on both sides for a margin. In production, runs."),
    baseline_mean=(NUMBER, "The baseline's measured value. Null when it has none."),
    candidate_mean=(NUMBER, "The candidate's measured value. Null when it has none."),
    delta=(NUMBER, "Candidate minus baseline, on what both measured. Null for min and max."),
    ci_low=(NUMBER, "Lower end of the 95% interval of delta, or else of candidate_mean."),
    ci_high=(NUMBER, "Its upper end."),
    worst_case=(NUMBER, "That estimate with gaps scored against the candidate. Null if no bound."),
    best_case=(NUMBER, "The same with gaps scored in its favour."),
    skipped_tasks=(COUNT, "Planned tasks that the candidate did not run."),
    ungraded_runs=(COUNT, "The candidate's trials that are absent or have no value."),
    baseline_gaps=(COUNT, "The baseline's trials that are absent or have no value."),
    crashed_runs=(COUNT, "The candidate's crashed runs, which count as failures."),
    unpaired_tasks=(COUNT, "Tasks left out of a comparison because they were not planned."),
    unreadable_records=(COUNT, "In production: rejected records, each of which is one gap."),
    more_tasks_needed=(COUNT, "On a review: how many more tasks would probably decide it."),
    more_trials_needed=(COUNT, "The same on a fixed suite, in trials of each task."),
    detectable_drop=(NUMBER, "With no gates: the drop that this suite catches 4 times in 5."),
    judge_version=(TEXT, "The one judge version behind a judge's metric."),
    run_id=(TEXT, "On a failed atomic gate: one of the runs that fail it."),
    evidence_span_id=(TEXT, "The span of that run which shows the failure."),
    confounders=_CONFOUNDERS,
    broken_tasks=(pa.list_(TEXT), "Tasks that the baseline always passed and the candidate never."),
    attempts_expected=(COUNT, "The suite attempts that the candidate should have made."),
    attempts_found=(COUNT, "Those that the gates judged."),
    attempts_unreadable=(COUNT, "Rejected trace records, but for other versions'."),
    attempts_orphaned=(COUNT, "Runs that may be the candidate's and lost their task or version."),
    attempts_superseded=(COUNT, "Its attempts that a retry under the same id replaced."),
    attempts_retired=(COUNT, "Its runs of tasks that have left tasks/."),
    release_verdict=(TEXT, "The verdict on the pair: its strictest row's, or a person's."),
    resolved_by=(TEXT, "The person who resolved a review. Null if nobody did."),
    evidence_id=EVIDENCE_ID,
)

DECISIONS = described(
    "One row per decision, or resolution of one. It only grows.",
    decision_id=(TEXT, "The id that `evalhouse replay` and `evalhouse resolve` take."),
    decided_at=(pa.timestamp("us", tz="UTC"), "When it was recorded."),
    **PAIR,
    verdict=(TEXT, "pass, review or block."),
    reason=(TEXT, "The gates that decided it, or the person's reason."),
    decided_by=(TEXT, "The person who resolved a review. Null when the gates decided."),
    resolves=(TEXT, "The decision_id of that review."),
    evidence_id=EVIDENCE_ID,
    baseline_runs=(COUNT, "The baseline's runs behind it. `evalhouse replay --runs` lists them."),
    candidate_runs=(COUNT, "The candidate's runs behind it."),
    tasks_version=(TEXT, "A hash of the ids, versions and cohorts of the tasks in tasks/."),
    policy_version=(TEXT, "A hash of the gates and the seed."),
    policy=(TEXT, "The configured gates, as JSON."),
    grader_versions=(TEXT, "Each grader's version, or a hash of its versions, as JSON."),
    judge_versions=(TEXT, "By criterion, as JSON: the version gated on, else all that scored."),
    confounders=_CONFOUNDERS,
    evalhouse_version=(TEXT, "The release of evalhouse that recorded it."),
)


def scorecard_rows(card: Scorecard) -> list[dict[str, Any]]:
    """The card as rows of `release_scorecard`."""
    shared = {
        "baseline": card.baseline,
        "candidate": card.candidate,
        "confounders": [str(each) for each in card.confounders],
        "broken_tasks": card.broken_tasks,
        **{f"attempts_{name}": count for name, count in vars(card.ledger).items()},
        "release_verdict": card.verdict,
        "resolved_by": card.resolution.decided_by if card.resolution else None,
        "evidence_id": card.decision.evidence_id,
    }
    rows = (
        shared | {"position": position} | row_columns(row) | _example(card, row)
        for position, row in enumerate(card.rows, start=1)
    )
    return [{name: row[name] for name in SCORECARD.names} for row in rows]


def row_columns(row: Row) -> dict[str, Any]:
    """The columns that follow from the evidence alone."""
    rule, scope = row.rule, row.rule.scope
    named = [("task", scope.task)] if scope.task else scope.cohorts
    cohort, value = named[0] if named and row.part == ALL else row.part
    columns = vars(row) | vars(row.missing) | msgspec.structs.asdict(rule)
    columns |= {
        "gate": gate_text(row),
        "reason": reason_text(row),
        "rule": rule.kind,
        "is_atomic": row.rule.is_atomic,
        "more_trials_needed": row.repeats.more_needed if row.repeats else None,
        "origin": scope.origin,
        "cohort": cohort,
        "cohort_value": value,
    }
    return {name: columns[name] for name in SCORECARD.names if name in columns}


def _example(card: Scorecard, row: Row) -> dict[str, str | None]:
    failure = next(iter(card.failures_of(row)), None)
    return {name: getattr(failure, name, None) for name in ("run_id", "evidence_span_id")}
