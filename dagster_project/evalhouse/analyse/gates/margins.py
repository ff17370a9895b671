"""`margin`: how much worse than the baseline the candidate may be, overall and in each cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from evalhouse.analyse.gates.checks import UNBOUNDED, Check, blocks_first
from evalhouse.analyse.gates.differences import Difference
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.gates.wording import (
    change_text,
    comparison_text,
    missing_text,
    sentences,
)
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.analyse.stats.gate import CellDecision, GateCell, Reason, decide
from evalhouse.analyse.stats.intervals import Interval, interval
from evalhouse.core.text import counted

# Gaps without a bound are left out, since they hold the whole scope already.
_HOLDING_A_COHORT = (Reason.HARM, Reason.SUSPECTED_HARM)
_OF_ZERO = "A percentage of a baseline of 0 allows no loss at all. Give an absolute margin."
_MEANINGS = {
    Reason.HARM: "Clearly worse, by the margin or more.",
    Reason.NO_EVIDENCE: UNBOUNDED,
    Reason.MARGIN_NOT_CLEARED: "A loss as large as the margin cannot be ruled out.",
    Reason.SUSPECTED_HARM: "It may be worse by the margin, but chance could explain that.",
}


def margin_rows(checks: Sequence[Check], *, seed: int) -> Iterator[Row]:
    """Takes all of a release's comparisons at once, since they share one rate of false blocks."""
    # Gates that differ only in `each` share cells, and a cell must count once.
    cells: dict[object, Difference] = {}
    by_check: dict[Check, list[Difference]] = {}
    for check in checks:
        whole = structs.replace(check.rule, scope=structs.replace(check.rule.scope, each=None))
        for found in _differences(check):
            if cells.setdefault((whole, found.part), found) is found:
                by_check.setdefault(check, []).append(found)
    decided = decide([_cell(each) for each in cells.values()], seed=seed).cells
    decisions = dict(zip(cells.values(), decided, strict=True))
    for check, differences in by_check.items():
        cohorts = [each for each in differences if each.part != ALL]
        yield from (_row(d, decisions[d], seed) for d in differences if d.part == ALL)
        if cohorts:
            holding = [d for d in cohorts if _reason(d, decisions[d]) in _HOLDING_A_COHORT]
            rows = [_row(each, decisions[each], seed) for each in holding]
            rows = blocks_first(sorted(rows, key=lambda row: -abs(row.worst_case or 0)))
            all_clear = f"No evidence of harm in {counted(len(cohorts), 'cohort')}."
            yield from check.part_rows(rows, len(rows), all_clear=all_clear)


def _differences(check: Check) -> Iterator[Difference]:
    whole = Difference(check, ALL, check.scope)
    yield whole
    if whole.measured:
        for cohort, members in check.cohorts():
            part = Difference(check, cohort, members)
            if part.is_planned and not part.has_tasks_of(whole):
                yield part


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
    """With no gates configured, only clear evidence holds a release, or gaps that could hide it."""
    is_lenient = difference.check.rule.kind == "no_drop" and not difference.missing.has_gaps
    if is_lenient and decision.reason is Reason.SUSPECTED_HARM:
        return Reason.NO_HARM_SHOWN
    return decision.reason


def _row(difference: Difference, decision: CellDecision, seed: int) -> Row:
    rule, missing = difference.check.rule, difference.missing
    if difference.measured is None:
        return difference.check.unmeasured(difference.members, difference.part)
    reason, ends = _reason(difference, decision), decision.best
    if ends is None or missing.has_gaps:
        ends = interval(difference.measured, seed=seed)
    row = Row(
        rule=rule,
        part=difference.part,
        verdict=reason.verdict,
        reason="",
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
    if row.verdict == "review":
        row = replace(row, more_tasks_needed=_more_tasks(difference, ends, decision, seed))
    if rule.kind == "no_drop" and (spread := difference.spread(ends)):
        drop = spread.detectable_drop(decision.threshold)
        row = replace(row, detectable_drop=min(drop, 1) if rule.bounds else drop)
    words = (comparison_text(row), missing_text(missing), _worst_text(row), _meaning(row, reason))
    is_of_zero = row.verdict == "review" and rule.is_relative and not difference.margin
    return replace(row, reason=sentences(*words, _OF_ZERO if is_of_zero else _remedy(row)))


def _more_tasks(
    difference: Difference, ends: Interval, decision: CellDecision, seed: int
) -> int | None:
    """None when the tasks at hand would do, were nothing missing."""
    if difference.missing.has_gaps:
        cell = replace(_cell(difference), worst=difference.measured, best=difference.measured)
        if decide([cell], seed=seed).verdict != "review":
            return None
    gain = ends.estimate if difference.check.rule.better == "higher" else -ends.estimate
    spread = difference.spread(ends)
    more = spread.more_tasks(gain, difference.margin, decision.threshold) if spread else None
    return more if more and more > difference.missing.skipped_tasks else None


def _worst_text(row: Row) -> str | None:
    if row.verdict == "block" or not row.missing.has_gaps or row.worst_case is None:
        return None
    return f"At worst that makes it {change_text(row.rule, row.worst_case, signed=True)}."


def _meaning(row: Row, reason: Reason) -> str | None:
    if reason is Reason.SUSPECTED_HARM and row.missing.has_gaps:
        return "The gaps could hide a clear drop."
    if row.rule.kind == "margin" or reason is Reason.NO_EVIDENCE:
        return _MEANINGS.get(reason)
    if reason is Reason.HARM:
        return "Clearly worse."
    drop = change_text(row.rule, row.detectable_drop or 0)
    return f"This suite could have missed a drop of up to {drop}."


def _remedy(row: Row) -> str | None:
    if row.verdict != "review":
        return None
    more = None
    if count := row.more_tasks_needed:
        noun = "more task" if row.rule.scope.origin == "suite" else "more run"
        more = f"About {counted(count, noun)} would decide."
    if row.missing.has_gaps:
        return sentences("Run or grade what is missing.", more)
    if row.ci_low is None:
        return "Too few for an interval: a median takes 6 paired tasks, and p95 takes 20."
    return more or "The loss equals the margin, so more of the same would not decide. Widen it."
