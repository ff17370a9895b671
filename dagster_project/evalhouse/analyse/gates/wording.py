"""The words for gates and their rows, chosen for a reader who is no statistician.

The tables, the terminal, Markdown and the report all take them from here.
"""

from typing import assert_never

from evalhouse.analyse.gates import causes, repeat_wording
from evalhouse.analyse.gates.causes import Lack
from evalhouse.analyse.gates.evidence import Rule
from evalhouse.analyse.gates.period_wording import (
    NO_TIMES,
    failing_runs_text,
    period_text,
    production_text,
)
from evalhouse.analyse.gates.scorecard import Findings, Missing, Row
from evalhouse.analyse.metrics import stored_name
from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.analyse.stats.gate import Reason
from evalhouse.core.text import counted, first_few, number_text

_GATES_NAMED = 5
_FILES_NAMED = 3
_TASKS_NAMED = 30

GRADE_ANSWERS = (
    "Give the tasks in tasks/ an `ideal`, or a `contract` with `exact`, `regex`, `numeric`, "
    "`json_schema` or `similarity`."
)
_UNITS = {"latency_ms": " ms", "cost_usd": " USD"}
_UNBOUNDED = "Give the gate a `cap`, the most that a run can score, to bound what is missing."
FALLEN_BASELINE = (
    "The baseline's later runs are clearly worse than its earlier ones, so it may be too low a "
    "bar. Run it again under a new name, or name another baseline."
)
_MEANINGS = {
    Reason.HARM: "Clearly worse, by the margin or more.",
    Reason.NO_EVIDENCE: _UNBOUNDED,
    Reason.MARGIN_NOT_CLEARED: "A loss as large as the margin cannot be ruled out.",
    Reason.SUSPECTED_HARM: "It may be worse by the margin, but chance could explain that.",
}
_LACKS = {
    Lack.CANDIDATE_RUNS: "The candidate has no {origin} runs.",
    Lack.BASELINE_RUNS: "A comparison needs a baseline with {origin} runs.",
    Lack.GRADED_TASKS: "No run of the candidate has {metric} here. "
    f"{GRADE_ANSWERS} Or gate on an outcome.",
    Lack.VALUES: "No run of the candidate has {metric} here.",
    Lack.SHARED_JUDGE: "Both sides need {metric} from one judge. Run `evalhouse judge`.",
    Lack.PAIRS: "Nothing here has {metric} on both sides.",
    Lack.TRIALS: "No task has enough trials for {metric}.",
    Lack.COHORTS: "No run here is in a cohort.",
    Lack.SUCCESS: "No run says whether it succeeded. Give the tasks in tasks/ an `ideal`, or the "
    "runs a `success` outcome. To release without one, write the gates in evalhouse.yml.",
}


def decision_text(findings: Findings) -> str:
    """Name the gates that decided the verdict."""
    verdict = findings.verdict
    deciding = [gate_text(row) for row in findings.rows if row.verdict == verdict]
    if verdict == "pass":
        unchecked = "" if findings.checks_success else " None is on task success."
        return f"Passed {counted(len(deciding), 'check')}.{unchecked}"
    more = len(deciding) - _GATES_NAMED
    named = "; ".join(deciding[:_GATES_NAMED]) + (f"; and {more} more" if more > 0 else "")
    return f"{'Failed' if verdict == 'block' else 'Undecided'}: {named}."


def ledger_text(findings: Findings) -> str | None:
    """What became of the candidate's suite attempts, unless it has nothing to do with a suite."""
    if not (findings.ledger.expected or findings.ledger.retired):
        return None
    counts = ", ".join(f"{count:,} {name}" for name, count in vars(findings.ledger).items())
    return f"Suite attempts: {counts}."


def broken_text(findings: Findings) -> str | None:
    """Name the tasks that went from always passing to always failing, if there are any."""
    if not (tasks := findings.broken_tasks):
        return None
    count, names = counted(len(tasks), "task"), first_few(tasks, _TASKS_NAMED)
    return f"{count} went from always passing to always failing: {names}."


def gate_text(row: Row) -> str:
    """The rule and where it was applied."""
    scope = row.rule.scope
    places = [f"{name}={value}" for name, value in scope.cohorts]
    places += [f"task {scope.task}"] if scope.task else []
    places += [production_text(row.rule)] if scope.origin == "production" else []
    places += [] if row.part == ALL else [part_text(row.part)]
    return ", ".join([rule_text(row.rule), *places])


def part_text(part: Cohort) -> str:
    return " ".join(part) if part[0] in ("each", "task") else "=".join(part)


def reason_text(row: Row, *, figures: str | None = None) -> str:
    """Why the row has its verdict: what was found, what is missing, and what follows from it.

    Args:
        figures: A first sentence in place of the usual one, for a page with units of its own.
    """
    found, meaning = _cause_texts(row)
    doubts = (_doubt_text(doubt, row.rule) for doubt in row.doubts)
    return _sentences(
        figures or found, missing_text(row.missing), meaning, period_text(row), *doubts
    )


def missing_text(missing: Missing) -> str:
    """A sentence, or nothing if all is there."""
    counts = [
        (missing.skipped_tasks, "task", "not run"),
        (missing.ungraded_runs, "trial", "absent or without a value"),
        (missing.unreadable_records, "record", "rejected"),
        (missing.baseline_gaps, "baseline trial", "absent or without a value"),
        (missing.crashed_runs, "run", "crashed"),
        (missing.unpaired_tasks, "task", "on one side only, left out"),
    ]
    parts = [f"{counted(count, noun)} {state}" for count, noun, state in counts if count]
    return f"{'; '.join(parts)}." if parts else ""


def _cause_texts(row: Row) -> tuple[str | None, str | None]:
    """What was found, and what it means."""
    match row.cause:
        case causes.Level() as level:
            return _level_found(row, level), _level_meaning(row, level)
        case causes.Change() as change:
            meaning = _worst_text(row), _change_meaning(row, change.reason), _remedy(row, change)
            return _change_found(row), _sentences(*meaning)
        case causes.FirstVersion():
            found = level_text(row.rule, row.candidate_mean or 0)
            return f"{found} on {_tasks_text(row)}.", repeat_wording.first_text(row)
        case causes.TaskChange() as task:
            return f"{_levels_text(row)} in {counted(task.trials, 'trial')}.", _task_meaning(task)
        case causes.Unmeasured(lack):
            verb = "compare" if lack.is_of_baseline else "measure"
            return f"Nothing to {verb}. {_lack_text(lack, row.rule)}", None
        case causes.UnknownName(message):
            return f"Nothing to measure. {message}", None
        case causes.Mistaken():
            return row.rule.mistake, None
        case causes.AllClear(count, worst):
            return _all_clear_text(row.rule, count), _worst_part_text(row.rule, worst)
        case causes.Overflow(count):
            return f"{count:,} more do not pass.", None
        case None:
            return None, None
    assert_never(row.cause)


def _doubt_text(doubt: causes.Doubt, rule: Rule) -> str | None:
    match doubt:
        case causes.SmallSample():
            return "It is too small to settle this. Run `evalhouse judge` for more."
        case causes.UntrustedJudge():
            return rule.distrust
        case causes.RefusedTasks(files):
            return (
                f"Not all of {', '.join(files[:_FILES_NAMED])} was loaded, so a task or its "
                "contract may be missing. Fix what the table rejected_records names."
            )
        case causes.StrayViolations(runs):
            named = first_few([f"{run.run_id} ({run.kind})" for run in runs], _FILES_NAMED)
            share = " A gate on grade.policy with `origin: production` can allow a share of them."
            return (
                f"The policy is broken in {counted(len(runs), 'run')} that no gate judged: "
                f"{named}. Read why with `evalhouse show`, and fix the agent or resolve the review."
            ) + share * any(run.kind == "production" for run in runs)
        case causes.UnreadableRecords(files):
            return (
                f"A rejected record in {first_few(files, _FILES_NAMED)} may be all or part of an "
                "attempt. Fix what the table rejected_records names."
            )
        case causes.Orphans(count):
            return (
                f"{counted(count, 'run')} without a task or version may belong to the suite. "
                "Export them again with their root spans, or `set` their version in a source."
            )
        case causes.RetiredFailures(tasks):
            return (
                f"It passes only without {counted(len(tasks), 'retired task')} on which it did "
                f"badly: {first_few(tasks, _FILES_NAMED)}. Restore tasks/, or resolve this review."
            )
        case causes.SecondChances(tasks):
            return (
                f"It passes only on retries of {counted(len(tasks), 'task')} that had failed: "
                f"{first_few(tasks, _FILES_NAMED)}. Run the whole suite under a new version name, "
                "or resolve this review."
            )
        case causes.LatestSitting():
            return (
                "But its latest sitting alone would not pass, and its code may have changed. "
                "Run the suite under a new version name, or resolve this review."
            )
        case causes.FallenBaseline():
            return FALLEN_BASELINE
        case causes.CrashedBaseline(count):
            return (
                f"But {counted(count, 'run')} of the baseline crashed, and on the others this "
                "version loses the margin. Name another baseline, or resolve this review."
            )
        case causes.NarrowBaseline(count):
            return (
                f"But the baseline never ran {counted(count, 'task')}, and with those this version "
                "is the margin below it. Run the baseline on them, or resolve this review."
            )
        case causes.RetriedInProduction():
            return (
                "It passes only on retries under the same run ids. The attempts before them are "
                "in agent_runs, with the origin 'superseded'."
            )
        case causes.NamelessRuns(count):
            return (
                f"It would not pass with {counted(count, 'production run')} that named no version. "
                "Record the version from a run's start, or `set` theirs in a source."
            )
        case causes.AwaitedOutcomes(count):
            return (
                f"But {counted(count, 'run')} more than usual have no {rule.metric} yet, and could "
                "fail it. Wait for them, or raise `release.settle_hours`."
            )
        case causes.LatestDay() | causes.OutsidePeriod():
            return failing_runs_text(doubt, level_text(rule, doubt.level))
        case causes.NoTimes():
            return NO_TIMES
    assert_never(doubt)


def _lack_text(lack: Lack, rule: Rule) -> str:
    is_suite = rule.scope.origin == "suite"
    text = _LACKS[lack].format(
        metric=rule.metric, origin="suite" if is_suite else "settled production"
    )
    if lack is Lack.CANDIDATE_RUNS and is_suite:
        return f"{text} Give its runs a task_id, or give the gates `origin: production`."
    return text


def _all_clear_text(rule: Rule, count: int) -> str:
    parts = counted(count, "task" if rule.scope.each == "task" else "cohort")
    if not rule.is_comparison:
        return f"Met in all of {parts}."
    if rule.scope.is_by_task:
        return f"The margin is kept in all of {parts}."
    return f"No clear drop in {parts}, which does not rule one out."


def _worst_part_text(rule: Rule, worst: causes.Worst | None) -> str | None:
    if worst is None:
        return None
    levels = (level_text(rule, each) for each in (worst.before, worst.after) if each is not None)
    size = _size_text(rule, worst.tasks)
    return f"The worst is {part_text(worst.part)}: {' → '.join(levels)} on {size}."


def _level_found(row: Row, level: causes.Level) -> str:
    rule = row.rule
    if row.rule.is_atomic:
        return f"{level.failed_runs:,} of {counted(level.runs, 'run')} failed."
    found = f"{level_text(rule, row.candidate_mean or 0)} on {_size_text(rule, row.tasks)}"
    side, limit = ("below", "minimum") if rule.kind == "min" else ("above", "maximum")
    side = side if level.verdict == "block" else "against"
    return f"{found}, {side} the {limit} of {level_text(rule, rule.threshold)}."


def _level_meaning(row: Row, level: causes.Level) -> str:
    if not row.missing.has_gaps:
        gaps = None
    elif level.verdict == "block":
        gaps = "What is missing could not make up for it."
    elif row.worst_case is None:
        gaps = _UNBOUNDED
    else:
        remedy = "" if level.verdict == "pass" else ", so run or grade what is missing"
        gaps = f"At worst that makes it {level_text(row.rule, row.worst_case)}{remedy}."
    outside = f"The judge's sample leaves out {_size_text(row.rule, level.left_out)}."
    return _sentences(gaps, outside if level.left_out else None)


def _change_found(row: Row) -> str:
    """Such as `80% → 90% on 300 tasks: +10 points (+7.3 to +12.7).`"""
    rule = row.rule
    change = _change_text(rule, row.delta or 0, signed=True)
    ends = [
        number_text((round(end * 100, 1) or 0) if rule.bounds else end, signed=True)
        for end in (row.ci_low, row.ci_high)
        if end is not None
    ]
    interval = f" ({' to '.join(ends)})" if ends else ""
    return f"{_levels_text(row)} on {_tasks_text(row)}: {change}{interval}."


def _tasks_text(row: Row) -> str:
    size = _size_text(row.rule, row.tasks)
    return f"{size} ({repeat_wording.trials_text(row.repeats)})" if row.repeats else size


def _worst_text(row: Row) -> str | None:
    if row.verdict == "block" or not row.missing.has_gaps or row.worst_case is None:
        return None
    return f"At worst that makes it {_change_text(row.rule, row.worst_case, signed=True)}."


def _change_meaning(row: Row, reason: Reason) -> str | None:
    if reason is Reason.SUSPECTED_HARM and row.missing.has_gaps:
        return "The gaps could hide a clear drop."
    if row.rule.kind == "margin" or reason is Reason.NO_EVIDENCE:
        return _MEANINGS.get(reason)
    if reason is Reason.HARM:
        return "Clearly worse."
    drop = _change_text(row.rule, row.detectable_drop or 0)
    return f"This suite could have missed a drop of up to {drop}."


def _remedy(row: Row, change: causes.Change) -> str | None:
    if change.reason.verdict != "review":
        return None
    if row.rule.is_relative and not change.margin:
        return "A percentage of a baseline of 0 allows no loss at all. Give an absolute margin."
    more = repeat_wording.remedy_text(row.repeats) if row.repeats else None
    if count := row.more_tasks_needed:
        noun = "more task" if row.rule.scope.origin == "suite" else "more run"
        more = f"About {counted(count, noun)} would decide."
        more = _sentences(more, repeat_wording.hint_text(row))
    if row.missing.has_gaps:
        return _sentences("Run or grade what is missing.", more)
    if row.ci_low is None:
        return "Too few for an interval: a median takes 6 paired tasks, and p95 takes 20."
    return more or "The loss equals the margin, so more of the same would not decide. Widen it."


def _task_meaning(task: causes.TaskChange) -> str | None:
    if task.verdict != "review":
        return _MEANINGS[Reason.HARM] if task.verdict == "block" else None
    undecided = "It may be worse by the margin. More trials of it would decide."
    return undecided if task.is_bounded else _UNBOUNDED


def rule_text(rule: Rule) -> str:
    if rule.kind == "no_drop":
        return f"{rule.metric} does not clearly drop"
    share = f"{rule.threshold * 100:g}%"
    if rule.kind == "margin":
        margin = share if rule.is_relative else _change_text(rule, rule.threshold)
        return f"{rule.metric} within {margin}{' on these tasks' * rule.is_fixed_suite}"
    limit = share if _is_share(rule) else f"{rule.threshold:g}"
    return f"{rule.metric} at {'least' if rule.kind == 'min' else 'most'} {limit}"


def _is_share(rule: Rule) -> bool:
    """A limit above 1 shows that the metric is an amount, though its values so far are small."""
    return bool(rule.bounds) and (rule.is_comparison or rule.threshold <= 1)


def _levels_text(row: Row) -> str:
    levels = row.baseline_mean, row.candidate_mean
    return " → ".join(level_text(row.rule, level or 0) for level in levels)


def level_text(rule: Rule, value: float) -> str:
    """A level to three digits, or to more if three would hide which side of the limit it is on."""
    scale, unit = (100, "%") if _is_share(rule) else (1, _UNITS.get(stored_name(rule.metric), ""))
    text = number_text(value * scale)
    if not rule.is_comparison and text == number_text(rule.threshold * scale):
        text = f"{value * scale:.7g}"
    return text + unit


def _change_text(rule: Rule, change: float, *, signed: bool = False) -> str:
    if not rule.bounds:
        return number_text(change, signed=signed)
    points = number_text(round(change * 100, 2) or 0, signed=signed)
    return f"{points} point{'' if points.lstrip('+-') == '1' else 's'}"


def _size_text(rule: Rule, count: int) -> str:
    return counted(count, "task" if rule.scope.origin == "suite" else "run")


def _sentences(*parts: str | None) -> str:
    return " ".join(part for part in parts if part)
