"""Two periods of production as a user states them, and the runs that they hold."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from evalhouse.analyse.deltas.comparison import check_versions
from evalhouse.analyse.incidents.closing import IS_WATCHED
from evalhouse.analyse.incidents.reading import choose_runs
from evalhouse.analyse.periods.period import dates_text
from evalhouse.core.config.ages import parse_time
from evalhouse.core.config.release import Release
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.steps import UNPUBLISHED_STEPS, lacks_steps, steps_from
from evalhouse.core.text import counted

_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_WEEK = timedelta(days=7)

_IS_ON = """(
    started_at >= ${side}_start and started_at < ${side}_end
    and agent_version = coalesce(${side}_version, agent_version)
)"""
_OF_SIDES = f"""
select *, {_IS_ON.format(side="after")} as part
from eval_records
where {IS_WATCHED} and (part or {_IS_ON.format(side="before")})
"""
_EXTENT = f"""
select min(started_at), max(started_at) from eval_records
where {IS_WATCHED} and agent_version = coalesce(?, agent_version)
"""


@dataclass(frozen=True)
class Side:
    """The production runs from `start` up to `end`, of one version or, with None, of all."""

    start: datetime
    end: datetime
    version: str | None = None

    def __str__(self) -> str:
        return f"{self.version or 'all versions'}, {dates_text(self.start, self.end)} UTC"


@dataclass(frozen=True)
class ChosenRuns:
    """How many runs each side has, and what a reader should know about them."""

    before: Side
    after: Side
    runs_before: int
    runs_after: int
    notes: list[str]


def stated_sides(
    before: str | None,
    after: str | None,
    baseline: str | None = None,
    candidate: str | None = None,
) -> tuple[Side, Side]:
    """The sides that one or two periods, and up to two versions, stand for.

    A period is a day, an age such as 7d, or FROM..UNTIL, where a last day counts whole and either
    end may be left out. With `after` alone, two versions are compared in that period, and
    otherwise it is held to the whole weeks before it that are at least as long.
    """
    now = datetime.now(UTC)
    baseline, candidate = baseline or candidate, candidate or baseline
    if before is not None:
        first = _period(before, now)
        second = (first[1], now) if after is None else _period(after, now)
    elif after is not None:
        first = second = start, end = _period(after, now)
        if baseline == candidate:
            length = _WEEK * max(math.ceil((min(end, now) - start) / _WEEK), 1)
            first = start - min(length, start - _EPOCH), start
    else:
        raise EvalhouseError("Name a period, such as 7d or 2026-12-01..2026-12-07.")
    if baseline == candidate and max(first[0], second[0]) < min(first[1], second[1]):
        raise EvalhouseError(
            f"The periods overlap ({dates_text(*first)}, and {dates_text(*second)} UTC), so some "
            "runs would be on both sides. A period's last day counts whole."
        )
    return Side(*first, baseline), Side(*second, candidate)


def choose_sides(db: Connection, before: Side, after: Side, release: Release) -> ChosenRuns:
    """Fill `watched_runs` with the settled runs of both sides. Its `part` is true for `after`."""
    asked: dict[str, object] = {}
    for name, side in (("before", before), ("after", after)):
        check_versions(db, *filter(None, [side.version]))
        asked[f"{name}_start"], asked[f"{name}_version"] = side.start, side.version
        asked[f"{name}_end"] = min(side.end, release.settled_before())
    choose_runs(db, _OF_SIDES, **asked)
    [(earlier, later, stepless)] = db.execute(
        "select count(*) filter (not part), count(*) filter (part), "
        f"count(*) filter ({lacks_steps(steps_from(db))}) from watched_runs"
    ).fetchall()
    for side, count in ((after, later), (before, earlier)):
        if not count:
            raise EvalhouseError(f"No production run is of {side}. {_remedy(db, side)}")
    note = (
        f"Tools and steps leave out {counted(stepless, 'run')}, whose steps are "
        f"{UNPUBLISHED_STEPS}."
    )
    return ChosenRuns(before, after, earlier, later, [note] if stepless else [])


def _period(text: str, now: datetime) -> tuple[datetime, datetime]:
    first, dots, last = (part.strip() for part in text.partition(".."))
    if not dots and _DATE.fullmatch(first):
        last = first
    try:
        start = parse_time(first, now) if first or not dots else _EPOCH
        end = parse_time(last, now) if last else now
        end += timedelta(days=bool(_DATE.fullmatch(last)))
        start, end = max(start.astimezone(UTC), _EPOCH), end.astimezone(UTC)
    except (ValueError, OverflowError):
        raise EvalhouseError(
            f"'{text}' is not a period. Write a day (2026-12-01), an age (7d), or two ends "
            "(2026-12-01..2026-12-07, 14d..7d, 2026-12-01T09:00..)."
        ) from None
    if end <= start:
        raise EvalhouseError(f"The period '{text}' ends before it begins.")
    return start, end


def _remedy(db: Connection, side: Side) -> str:
    [(first, last)] = db.execute(_EXTENT, [side.version]).fetchall()
    if first is None:
        return "There are none with a time. Periods leave out runs that have a task id."
    return (
        f"There are some from {dates_text(first, last)} UTC, which count once they have settled "
        "(release.settle_hours)."
    )
