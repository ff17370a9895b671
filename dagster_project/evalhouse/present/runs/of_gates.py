"""The runs behind a row of the scorecard, as filters."""

from dataclasses import replace

from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.metrics import stored_name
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
