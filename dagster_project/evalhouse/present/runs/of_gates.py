"""The runs behind a row of the scorecard, as filters."""

from collections.abc import Iterable
from dataclasses import replace

from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.metrics import stored_name
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.present.runs.filters import RunFilter


def judged_runs(row: Row, candidate: str) -> RunFilter:
    """The candidate's runs in the row's scope, with any that a narrower gate exempts."""
    period = row.periods.candidate if row.periods else None
    since, until = (period.start, period.end) if period else (None, None)
    runs = RunFilter(
        version=(candidate,),
        origin=row.rule.scope.origin,
        since=since.isoformat() if since else "",
        until=until.isoformat() if until else "",
        task=tuple(value for name, value in row.cohorts if name == "task"),
        state=("counted",),
    )
    return runs.within(each for each in row.cohorts if each[0] not in ("task", "each"))


def failing_runs(row: Row, candidate: str) -> RunFilter | None:
    """Those with less than the best value of a rate. None for an amount, which no run fails."""
    rule, runs = row.rule, judged_runs(row, candidate)
    if not rule.bounds:
        return None
    is_lower_better = rule.kind == "max" or (rule.is_comparison and rule.better == "lower")
    test = f">{rule.bounds[0]:g}" if is_lower_better else f"<{rule.bounds[1]:g}"
    return replace(runs, score=(stored_name(rule.metric) + test,))


def without_exempt(runs: RunFilter, row: Row, rows: Iterable[Row]) -> RunFilter:
    """Leave out the cohorts and tasks in which another `min` replaces a default one.

    A gate on several cohorts at once has no filter for its opposite, so its runs stay.
    """
    scopes = (
        replace(other, part=ALL).cohorts
        for other in rows
        if row.rule.is_default_floor
        and not other.rule.is_default
        and (other.rule.metric, other.rule.kind) == (row.rule.metric, "min")
        and other.rule.scope.origin == "suite"
    )
    outside = dict.fromkeys("!=".join(scope[0]) for scope in scopes if len(scope) == 1)
    return replace(runs, cohort=(*runs.cohort, *outside))
