"""The words for when a production gate's runs ran, and for the doubts that come of it."""

from evalhouse.analyse.gates.causes import LatestDay, OutsidePeriod
from evalhouse.analyse.gates.evidence import Rule
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.analyse.periods.period import dates_text, periods_text
from evalhouse.core.config.ages import FOREVER
from evalhouse.core.config.release import DEFAULT_WINDOW
from evalhouse.core.text import counted

NO_TIMES = (
    "So the two may have run in different periods. Give the runs a `started_at` from a right "
    f"clock, or the gate `window: {FOREVER}` to accept that."
)


def production_text(rule: Rule) -> str:
    """Where a production gate applies. The usual window goes without saying."""
    if rule.window in (None, DEFAULT_WINDOW):
        return "production"
    return "production, all time" if rule.window == FOREVER else f"production, last {rule.window}"


def period_text(row: Row) -> str | None:
    """A sentence on when the row's runs ran, if it is about production."""
    if row.periods is None:
        return None
    if row.rule.is_comparison:
        return periods_text(row.periods.columns())
    if (start := row.periods.candidate.start) and (end := row.periods.candidate.end):
        return f"The runs are from {dates_text(start, end)} UTC."
    return None if row.rule.window == FOREVER else "All runs count, since too few have a time."


def failing_runs_text(doubt: LatestDay | OutsidePeriod, level: str) -> str:
    """`level` is the doubt's, in the metric's unit."""
    where = "" if doubt.part == ALL else f" where {' is '.join(doubt.part)}"
    found = f"{level} on {counted(doubt.runs, 'run')}{where}"
    if isinstance(doubt, LatestDay):
        return f"But the latest day clearly fails: {found}."
    if doubt.has_times:
        return (
            f"But the candidate has done clearly worse since: {found}. "
            "Find out whether the version is the cause."
        )
    return (
        f"But the candidate's runs without a time would fail this: {found}. "
        "Give them a `started_at` from a right clock."
    )
