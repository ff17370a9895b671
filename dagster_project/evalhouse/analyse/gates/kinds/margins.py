"""`margin`: how much worse than the baseline the candidate may be, overall and in each cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from evalhouse.analyse.gates.causes import Change, Worst
from evalhouse.analyse.gates.checks import Check, blocks_first
from evalhouse.analyse.gates.differences import Difference
from evalhouse.analyse.gates.kinds import fixed_suite
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.analyse.stats.gate import CellDecision, GateCell, Reason, decide
from evalhouse.analyse.stats.intervals import Interval, interval

# Gaps without a bound are left out, since they hold the whole scope already.
_HOLDING_A_COHORT = (Reason.HARM, Reason.SUSPECTED_HARM)


def rows(checks: Sequence[Check], *, seed: int) -> Iterator[Row]:
    """Judge all of a release's margins together, since they share one rate of false blocks."""
    # Gates that differ only in `each` share cells, and a cell must count once.
    cells: dict[object, Difference] = {}
    by_check: dict[Check, list[Difference]] = {}
    for check in checks:
        whole = structs.replace(check.rule, scope=structs.replace(check.rule.scope, each=None))
        for found in _differences(check):
            if cells.setdefault((whole, found.part), found) is found:
                by_check.setdefault(check, []).append(found)
    decided = decide([_cell(each) for each in cells.values()], seed=seed)
    decisions = dict(zip(cells.values(), decided, strict=True))
    for check, differences in by_check.items():
        cohorts = [each for each in differences if each.part != ALL]
        yield from (_row(d, decisions[d], seed) for d in differences if d.part == ALL)
        if cohorts:
            holding = [d for d in cohorts if _reason(d, decisions[d]) in _HOLDING_A_COHORT]
            held = [_row(each, decisions[each], seed) for each in holding]
            held = blocks_first(sorted(held, key=lambda row: -abs(row.worst_case or 0)))
            yield from check.part_rows(held, len(held), total=len(cohorts), worst=_worst(cohorts))


def _differences(check: Check) -> Iterator[Difference]:
    whole = Difference(check, ALL, check.scope)
    yield whole
    if whole.measured:
        for cohort, members in check.cohorts():
            part = Difference(check, cohort, members)
            if part.is_planned and not part.has_tasks_of(whole):
                yield part


def _worst(cohorts: Sequence[Difference]) -> Worst | None:
    """The cohort whose measured level fell furthest, or rose least."""
    sign = 1 if cohorts[0].check.rule.better == "higher" else -1
    measured = [
        (sign * (after - before), Worst(each.part, each.size, before, after))
        for each in cohorts
        for before, after in [each.levels]
        if before is not None and after is not None
    ]
    return min(measured, key=lambda found: found[0])[1] if measured else None


def _cell(difference: Difference) -> GateCell:
    rule, is_overall = difference.check.rule, difference.part == ALL
    return GateCell(
        worst=difference.worst,
        best=difference.best,
        margin=difference.margin,
        is_higher_better=rule.better == "higher",
        is_overall=is_overall,
        must_clear=is_overall and rule.kind == "margin",
    )


def _reason(difference: Difference, decision: CellDecision) -> Reason:
    """The cell's reason. With no gates set, a suspicion counts only where there are gaps."""
    is_lenient = difference.check.rule.kind == "no_drop" and not difference.missing.has_gaps
    if is_lenient and decision.reason is Reason.SUSPECTED_HARM:
        return Reason.NO_HARM_SHOWN
    is_cleared = difference.check.rule.is_fixed_suite and decision.reason is Reason.MARGIN_CLEARED
    if is_cleared and fixed_suite.is_too_early(difference):
        return Reason.MARGIN_NOT_CLEARED
    return decision.reason


def _row(difference: Difference, decision: CellDecision, seed: int) -> Row:
    rule, missing = difference.check.rule, difference.missing
    if difference.measured is None:
        first = fixed_suite.first_version_row(difference.check) if rule.is_fixed_suite else None
        return first or difference.check.unmeasured(difference.members, difference.part)
    reason, ends = _reason(difference, decision), decision.best
    if ends is None or missing.has_gaps:
        ends = interval(difference.measured, seed=seed)
    row = Row(
        rule=rule,
        part=difference.part,
        verdict=reason.verdict,
        cause=Change(reason, difference.margin),
        tasks=difference.size,
        baseline_mean=difference.levels[0],
        candidate_mean=difference.levels[1],
        delta=ends.estimate,
        ci_low=ends.low,
        ci_high=ends.high,
        worst_case=decision.worst.estimate if decision.worst else None,
        best_case=decision.best.estimate if decision.best else None,
        missing=missing,
    )
    if rule.is_fixed_suite:
        may_decide = row.verdict == "review" and not _lacks_only_gaps(difference, seed)
        return replace(row, repeats=fixed_suite.repeats(difference, decision, may_decide))
    if row.verdict == "review" and not _lacks_only_gaps(difference, seed):
        row = replace(row, more_tasks_needed=_more_tasks(difference, ends, decision))
    if rule.kind == "no_drop" and (spread := difference.spread(ends)):
        drop = spread.detectable_drop(decision.threshold)
        row = replace(row, detectable_drop=min(drop, 1) if rule.bounds else drop)
    return row


def _lacks_only_gaps(difference: Difference, seed: int) -> bool:
    """Whether filling the gaps would be enough to decide."""
    if not difference.missing.has_gaps:
        return False
    cell = replace(_cell(difference), worst=difference.measured, best=difference.measured)
    return decide([cell], seed=seed)[0].reason.verdict != "review"


def _more_tasks(difference: Difference, ends: Interval, decision: CellDecision) -> int | None:
    """How many more tasks would decide."""
    gain = ends.estimate if difference.check.rule.better == "higher" else -ends.estimate
    spread = difference.spread(ends)
    more = spread.more_tasks(gain, difference.margin, decision.threshold) if spread else None
    return more if more and more > difference.missing.skipped_tasks else None
