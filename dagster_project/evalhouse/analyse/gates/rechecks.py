"""Judges the gates that pass once more, on each other reading that the evidence allows.

A gate that fails on one of them gets a doubt. None of them can block.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from evalhouse.analyse.gates import causes, low_bars, sides
from evalhouse.analyse.gates.awaited import awaited_runs
from evalhouse.analyse.gates.evidence import Evidence, Rule, Score, Side
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.metrics import stored_name
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.core.arrays import Floats
from evalhouse.core.versions import UNKNOWN


def _is_no_pass(row: Row) -> bool:
    return row.verdict != "pass"


class _Recheck(NamedTuple):
    """Some rules, the sides that take the place of their own, and the doubt if a row `fails`."""

    rules: list[Rule]
    sides: list[Side]
    doubt: causes.Doubt
    fails: Callable[[Row], bool] = _is_no_pass


def rechecked(
    rows: Sequence[Row], evidence: Evidence, judge: Callable[[Evidence], list[Row]]
) -> list[Row]:
    """The rows, with a doubt on the first of each rule that fails a recheck."""
    rows, held = list(rows), {row.rule for row in rows if row.verdict != "pass"}
    passing = [r for r in evidence.rules if r not in held and not r.is_default_floor]
    suite = [rule for rule in passing if rule.scope.origin == "suite"]
    production = [rule for rule in passing if rule.scope.origin == "production"]
    for recheck in (
        *_on_the_latest_sitting(evidence, suite),
        *_against_the_former_baseline(evidence, suite),
        *_against_a_whole_baseline(evidence, suite),
        *_on_superseded_attempts(evidence, production),
        *_with_nameless_runs(evidence, production),
        *_with_awaited_outcomes(evidence, production),
    ):
        if not recheck.rules:
            continue
        # `Evidence.side` finds the first side of a version.
        other = replace(evidence, rules=recheck.rules, sides=recheck.sides + evidence.sides)
        for rule in {row.rule for row in judge(other) if recheck.fails(row)}:
            if places := [place for place, row in enumerate(rows) if row.rule == rule]:
                first = min(places, key=lambda place: rows[place].part != ALL)
                rows[first] = rows[first].held(recheck.doubt)
    return rows


def _on_the_latest_sitting(evidence: Evidence, rules: list[Rule]) -> Iterator[_Recheck]:
    """Code may have changed without a sign, and by too little to tell from chance."""
    side, outdone = evidence.side(evidence.candidate, "suite"), set(evidence.unjudged.outdone_runs)
    if side and outdone:
        latest = sides.only(side, np.array([run not in outdone for run in side.run_ids]))
        rules = [rule for rule in rules if not rule.scope.is_by_task]
        yield _Recheck(rules, [latest], causes.LatestSitting(), _misses_its_limit)


def _misses_its_limit(row: Row) -> bool:
    """One sitting need not clear a margin by its whole interval, as all together must."""
    if row.verdict == "block":
        return True
    if not isinstance(row.cause, causes.Change) or row.part != ALL or row.rule.kind != "margin":
        return False
    loss = (row.delta or 0) * (-1 if row.rule.better == "higher" else 1)
    return loss > 0 and loss >= row.cause.margin


def _against_the_former_baseline(evidence: Evidence, rules: list[Rule]) -> Iterator[_Recheck]:
    """A baseline that has got worse is too low a bar."""
    side, scores = evidence.side(evidence.baseline, "suite"), evidence.unjudged.former_baseline
    if side and scores:
        for metric in {score.metric for score in scores}:
            side = sides.with_values(side, metric, _by_key(scores, metric, side.task_ids, max))
        yield _Recheck([r for r in rules if r.is_comparison], [side], causes.FallenBaseline())


def _against_a_whole_baseline(evidence: Evidence, rules: list[Rule]) -> Iterator[_Recheck]:
    """A baseline that met an outage, or ran only some of the tasks, is too low a bar."""
    before, after = (evidence.side(v, "suite") for v in (evidence.baseline, evidence.candidate))
    if not (before and after and any(rule.counts_gaps for rule in evidence.rules)):
        return  # No rule of a decision of 0.2.0 counts gaps, and it is replayed as it was made.
    rules = [rule for rule in rules if rule.is_comparison and not rule.scope.is_by_task]
    metrics = sorted({stored_name(rule.metric) for rule in rules})
    if crashes := sum(before.has_crashed):
        mended = low_bars.without_crashes(before, after, metrics)
        yield _Recheck(rules, mended, causes.CrashedBaseline(crashes), _misses_its_limit)
    if tasks := low_bars.many_skipped_tasks(before, after):
        whole = low_bars.with_tasks(before, after, tasks, metrics)
        yield _Recheck(rules, [whole], causes.NarrowBaseline(len(tasks)), _misses_its_limit)


def _on_superseded_attempts(evidence: Evidence, rules: list[Rule]) -> Iterator[_Recheck]:
    """A production run that has a value takes the worst of its attempts', on both sides."""
    scores = evidence.unjudged.superseded_scores
    for rule in rules:
        metric, worst = stored_name(rule.metric), min if rule.better == "higher" else max
        if any(score.metric == metric for score in scores):
            own = (evidence.side(v, "production") for v in (evidence.baseline, evidence.candidate))
            changed = []
            for side in filter(None, own):
                both = (
                    sides.column_of(side, metric)[0],
                    _by_key(scores, metric, side.run_ids, worst),
                )
                values = np.min(both, axis=0) if worst is min else np.max(both, axis=0)
                changed.append(sides.with_values(side, metric, values))
            yield _Recheck([rule], changed, causes.RetriedInProduction())


def _with_nameless_runs(evidence: Evidence, rules: list[Rule]) -> Iterator[_Recheck]:
    """A run that fails early may never say whose it is. A margin excuses the usual number."""
    side, nameless = (evidence.side(v, "production") for v in (evidence.candidate, UNKNOWN))
    if not (side and nameless) or UNKNOWN in (evidence.baseline, evidence.candidate):
        return
    usual = set(evidence.unjudged.usual_nameless)
    unusual = sides.only(nameless, np.array([run not in usual for run in nameless.run_ids]))
    for is_comparison, added in ((False, nameless), (True, unusual)):
        own = [rule for rule in rules if rule.is_comparison == is_comparison]
        yield _Recheck(own, [sides.joined(side, added)], causes.NamelessRuns(len(added.run_ids)))


def _with_awaited_outcomes(evidence: Evidence, rules: list[Rule]) -> Iterator[_Recheck]:
    """The outcomes that are still to come may all be bad."""
    baseline, side = (
        evidence.side(v, "production") for v in (evidence.baseline, evidence.candidate)
    )
    for rule in rules:
        if not side or rule.metric not in evidence.unjudged.late_metrics:
            continue
        if len(runs := awaited_runs(rule, baseline, side)):
            seen = np.append(sides.column_of(side, rule.metric)[0], rule.bounds or ())
            values = np.full(len(side.run_ids), np.nan)
            values[runs] = np.nanmin(seen) if rule.better == "higher" else np.nanmax(seen)
            changed = sides.with_values(side, rule.metric, values)
            yield _Recheck([rule], [changed], causes.AwaitedOutcomes(len(runs)), _fails_its_period)


def _fails_its_period(row: Row) -> bool:
    """The latest day always awaits most, so what it alone would score is no reason to hold."""
    match row.cause:
        case causes.Level(verdict):
            return verdict != "pass"
        case causes.Change(reason):
            return reason.verdict != "pass"
    return False


def _by_key(
    scores: Iterable[Score], metric: str, keys: Sequence[str], pick: Callable[..., float]
) -> Floats:
    """Each key's score on the metric, picked from several. NaN if it has none."""
    found: dict[str, float] = {}
    for score in scores:
        if score.metric == metric:
            found[score.key] = pick(found.get(score.key, score.value), score.value)
    return np.array([found.get(key, np.nan) for key in keys])
