"""A `margin` on single tasks, where the trials are all the evidence that there is."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from evalhouse.analyse.gates.causes import TaskChange
from evalhouse.analyse.gates.checks import Check
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.analyse.stats.gate import BLOCK_LEVEL, Verdict
from evalhouse.analyse.stats.trials import fisher_p
from evalhouse.core.arrays import Floats

_ROUNDING = 1e-9


def rows(checks: Sequence[Check], *, seed: int) -> Iterator[Row]:
    """Judge each task on its own. The test is exact, so nothing is drawn from `seed`."""
    for check in checks:
        yield from _rows_of(check)


def _rows_of(check: Check) -> list[Row]:
    """A task that lost the margin blocks if chance does not explain it, and else is for review."""
    members, rule = check.planned(check.scope), check.rule
    if not (check.baseline.measured * check.candidate.measured)[members].any():
        return [check.unmeasured(check.scope)]
    before = check.baseline.by_task("measured")
    margins = rule.threshold * (np.abs(before) if rule.is_relative else np.ones(len(before)))
    sign = 1 if rule.better == "higher" else -1

    def keeps_margin(baseline: Floats, candidate: Floats) -> Floats:
        """Above zero for the tasks that keep the margin."""
        loss = sign * (baseline - candidate)
        return np.where(loss <= 0, 1, margins * (1 - _ROUNDING) - loss)

    at_worst = keeps_margin(check.baseline.by_task("best"), check.candidate.by_task("worst"))
    at_best = keeps_margin(check.baseline.by_task("worst"), check.candidate.by_task("best"))
    level = BLOCK_LEVEL / len(members)

    holding = members[~(at_worst[members] > 0)].tolist()
    verdicts: dict[int, Verdict] = {
        task: "block"
        if at_best[task] <= 0 and _chance(check, task, sign, level) <= level * (1 + _ROUNDING)
        else "review"
        for task in holding
    }
    if rule.scope.each != "task":
        return [_row(check, members[0], ALL, verdicts.get(members[0], "pass"))]
    found = (
        _row(check, task, ("task", check.frame.ids[task]), verdicts[task])
        for task in sorted(holding, key=lambda task: verdicts[task] != "block")
    )
    return check.part_rows(found, len(holding), total=len(members))


def _row(check: Check, task: int, part: Cohort, verdict: Verdict) -> Row:
    rule, members = check.rule, np.array([task])
    before = check.baseline.level(members, "measured")
    after = check.candidate.level(members, "measured")
    if before is None or after is None:
        return check.unmeasured(members, part)
    missing, trials = check.missing(members), int(check.candidate.measured[task])
    is_bounded = check.candidate.level(members, "worst") is not None
    return Row(
        rule=rule,
        part=part,
        verdict=verdict,
        cause=TaskChange(verdict, trials, is_bounded),
        tasks=1,
        baseline_mean=before,
        candidate_mean=after,
        delta=after - before,
        missing=missing,
    )


def _chance(check: Check, task: int, sign: int, level: float) -> float:
    """The one-sided p of Mood's median test on the trials. On pass/fail it is Fisher's test."""
    first, second = (
        int(s.measured[task] + s.gaps[task]) for s in (check.baseline, check.candidate)
    )
    if math.comb(first + second, first) < 1 / level:
        return 1.0  # Too few trials for any outcome to be unlikely enough.
    before = sign * check.baseline.runs(np.array([task]), "worst")[0]
    after = sign * check.candidate.runs(np.array([task]), "best")[0]
    pooled = np.concatenate([before, after])
    median = np.median(pooled)
    is_good = pooled >= median if median == pooled.max() else pooled > median
    good = int(is_good.sum())
    return fisher_p(int(is_good[first:].sum()), drawn=second, good=good, bad=len(pooled) - good)
