"""`min` and `max`: a committed level, which the candidate's own runs meet or miss."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from evalhouse.analyse.gates.checks import UNBOUNDED, Check, blocks_first
from evalhouse.analyse.gates.evidence import Rule
from evalhouse.analyse.gates.samples import Mask
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.gates.wording import level_text, missing_text, sentences, size_text
from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.analyse.stats.gate import Verdict
from evalhouse.analyse.stats.intervals import interval
from evalhouse.core.arrays import Ints
from evalhouse.core.text import counted

# Nine passes in ten must meet `min: 0.9`, however the floats round.
_ROUNDING = 1e-12


def limit_rows(check: Check, *, seed: int) -> list[Row]:
    members, each = check.planned(check.scope), check.rule.scope.each
    statistic = check.candidate.statistic(members, "measured")
    if statistic is None:
        return [check.unmeasured(check.scope)]
    if each is None:
        ends = interval(statistic, seed=seed)
        row = replace(_row(check, ALL, members), ci_low=ends.low, ci_high=ends.high)
        return [_allowing_for_chance(check, row, members, seed)]
    return _task_rows(check, members) if each == "task" else _cohort_rows(check)


def _allowing_for_chance(check: Check, row: Row, members: Ints, seed: int) -> Row:
    """A judge's sample only estimates the level, so its whole interval must be on one side."""
    rule, left_out = check.rule, int(check.candidate.is_left_out[check.scope].sum())
    if not left_out or row.verdict == "review":
        return row
    passes = row.verdict == "pass"
    statistic = check.candidate.statistic(members, "worst" if passes else "best")
    found = interval(statistic, seed=seed) if statistic else None
    ends = [found.low, found.high] if found else [None]
    outside = f"The judge's sample leaves out {size_text(rule, left_out)}."
    if all(end is not None and _meets(rule, end) == passes for end in ends):
        return replace(row, reason=sentences(row.reason, outside))
    remedy = "It is too small to settle this. Run `evalhouse judge` for more."
    return replace(row, verdict="review", reason=sentences(row.reason, outside, remedy))


def _task_rows(check: Check, members: Ints) -> list[Row]:
    rule, sample = check.rule, check.candidate
    has_value = ~np.isnan(sample.by_task("measured"))
    holding = members[~(has_value & _meets(rule, sample.by_task("worst")))[members]]
    best = sample.by_task("best")
    blocks = has_value & ~np.isnan(best) & ~_meets(rule, best)
    rows = (
        _row(check, ("task", check.frame.ids[task]), np.array([task]))
        for task in holding[np.argsort(~blocks[holding], kind="stable")]
    )
    all_clear = f"Met in all of {counted(len(members), 'task')}."
    return check.part_rows(rows, len(holding), all_clear=all_clear)


def _cohort_rows(check: Check) -> list[Row]:
    parts = ((cohort, check.planned(members)) for cohort, members in check.cohorts())
    rows = [_row(check, cohort, members) for cohort, members in parts if len(members)]
    if not rows:
        reason = "Nothing to measure. No run here is in a cohort."
        return [Row(rule=check.rule, verdict="review", reason=reason)]
    holding = blocks_first(row for row in rows if row.verdict != "pass")
    all_clear = f"Met in all of {counted(len(rows), 'cohort')}."
    return check.part_rows(holding, len(holding), all_clear=all_clear)


def _row(check: Check, part: Cohort, members: Ints) -> Row:
    rule, sample = check.rule, check.candidate
    level = sample.level(members, "measured")
    if level is None:
        return check.unmeasured(members, part)
    worst, best = sample.level(members, "worst"), sample.level(members, "best")
    verdict: Verdict = "review"
    if best is not None and not _meets(rule, best):
        verdict = "block"
    elif worst is not None and _meets(rule, worst):
        verdict = "pass"
    row = Row(
        rule=rule,
        part=part,
        verdict=verdict,
        reason="",
        tasks=int((sample.measured[members] > 0).sum()),
        baseline_mean=check.baseline.level(members, "measured"),
        candidate_mean=level,
        worst_case=worst,
        best_case=best,
        missing=check.missing(members),
    )
    if row.is_atomic:
        row = replace(row, failed_runs=sample.failed_runs(members) if verdict == "block" else ())
        failed, runs = len(row.failed_runs), int(sample.measured[members].sum())
        finding = f"{failed:,} of {counted(runs, 'run')} failed."
    else:
        side = "below" if rule.kind == "min" else "above"
        finding = f"{level_text(rule, level)} on {size_text(rule, row.tasks)}"
        finding += f", {side} the committed level." if verdict == "block" else "."
    return replace(row, reason=sentences(finding, missing_text(row.missing), _bounds_text(row)))


def _bounds_text(row: Row) -> str | None:
    if not row.missing.has_gaps:
        return None
    if row.verdict == "block":
        return "What is missing could not make up for it."
    if row.worst_case is None:
        return UNBOUNDED
    worst = f"At worst that makes it {level_text(row.rule, row.worst_case)}"
    return f"{worst}." if row.verdict == "pass" else f"{worst}, so run or grade what is missing."


def _meets(rule: Rule, level: ArrayLike) -> Mask:
    room = np.subtract(level, rule.threshold) * (1 if rule.kind == "min" else -1)
    meets: Mask = room >= -_ROUNDING * abs(rule.threshold)
    return meets
