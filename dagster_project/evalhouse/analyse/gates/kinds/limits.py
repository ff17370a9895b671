"""`min` and `max`: a committed level, which the candidate's own runs meet or miss."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from evalhouse.analyse.gates.causes import Lack, Level, SmallSample, Unmeasured, Worst
from evalhouse.analyse.gates.checks import Check, blocks_first
from evalhouse.analyse.gates.evidence import Rule
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.analyse.stats.gate import Verdict
from evalhouse.analyse.stats.intervals import interval
from evalhouse.core.arrays import Ints, Mask

# Nine passes in ten must meet `min: 0.9`, however the floats round.
_ROUNDING = 1e-12


def rows(checks: Sequence[Check], *, seed: int) -> Iterator[Row]:
    for check in checks:
        yield from _rows_of(check, seed)


def _rows_of(check: Check, seed: int) -> list[Row]:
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
    """Hold a level from a judge's sample, unless its whole interval is on one side of the limit."""
    rule, left_out = check.rule, int(check.candidate.is_left_out[check.scope].sum())
    if not left_out or row.verdict == "review" or not isinstance(row.cause, Level):
        return row
    passes = row.verdict == "pass"
    statistic = check.candidate.statistic(members, "worst" if passes else "best")
    found = interval(statistic, seed=seed) if statistic else None
    ends = [found.low, found.high] if found else [None]
    row = replace(row, cause=structs.replace(row.cause, left_out=left_out))
    if all(end is not None and meets(rule, end) == passes for end in ends):
        return row
    return replace(row, verdict="review", doubts=(SmallSample(),))


def _task_rows(check: Check, members: Ints) -> list[Row]:
    rule, sample = check.rule, check.candidate
    has_value = ~np.isnan(sample.by_task("measured"))
    holding = members[~(has_value & meets(rule, sample.by_task("worst")))[members]]
    best = sample.by_task("best")
    blocks = has_value & ~np.isnan(best) & ~meets(rule, best)
    found = (
        _row(check, ("task", check.frame.ids[task]), np.array([task]))
        for task in holding[np.argsort(~blocks[holding], kind="stable")]
    )
    return check.part_rows(found, len(holding), total=len(members))


def _cohort_rows(check: Check) -> list[Row]:
    parts = ((cohort, check.planned(members)) for cohort, members in check.cohorts())
    found = [_row(check, cohort, members) for cohort, members in parts if len(members)]
    if not found:
        return [Row(rule=check.rule, verdict="review", cause=Unmeasured(Lack.COHORTS))]
    holding = blocks_first(row for row in found if row.verdict != "pass")
    sign = 1 if check.rule.kind == "min" else -1
    last = min(found, key=lambda row: sign * (row.candidate_mean or 0))
    worst = Worst(last.part, last.tasks, None, last.candidate_mean or 0)
    return check.part_rows(holding, len(holding), total=len(found), worst=worst)


def _row(check: Check, part: Cohort, members: Ints) -> Row:
    rule, sample = check.rule, check.candidate
    level = sample.level(members, "measured")
    if level is None:
        return check.unmeasured(members, part)
    worst, best = sample.level(members, "worst"), sample.level(members, "best")
    verdict: Verdict = "review"
    if best is not None and not meets(rule, best):
        verdict = "block"
    elif worst is not None and meets(rule, worst):
        verdict = "pass"
    failed = sample.failed_runs(members) if rule.is_atomic and verdict == "block" else ()
    return Row(
        rule=rule,
        part=part,
        verdict=verdict,
        cause=Level(verdict, int(sample.measured[members].sum()), len(failed)),
        tasks=int((sample.measured[members] > 0).sum()),
        baseline_mean=check.baseline.level(members, "measured"),
        candidate_mean=level,
        worst_case=worst,
        best_case=best,
        missing=check.missing(members),
        failed_runs=failed,
    )


def meets(rule: Rule, level: ArrayLike) -> Mask:
    room = np.subtract(level, rule.threshold) * (1 if rule.kind == "min" else -1)
    is_met: Mask = room >= -_ROUNDING * abs(rule.threshold)
    return is_met
