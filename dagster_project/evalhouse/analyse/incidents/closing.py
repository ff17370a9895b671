"""When a day of production is closed: at midnight UTC, once its last runs have settled."""

from datetime import UTC, datetime, time, timedelta

from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection

IS_WATCHED = "origin = 'production' and started_at >= '1971-01-01'"
"""Whether a run has a day to be watched on."""


def closed_before(release: Release, moment: datetime) -> datetime:
    """The start of the first day that is still open at some moment."""
    settled = moment.astimezone(UTC) - timedelta(hours=release.settle_hours)
    return datetime.combine(settled.date(), time(), UTC)


def has_day_to_test(published: Connection, release: Release) -> bool:
    """Whether a day with runs has closed since the last build."""
    [(built_at,)] = published.execute("select started_at from build_info").fetchall()
    limits = [closed_before(release, each) for each in (built_at, datetime.now(UTC))]
    query = f"from eval_records where {IS_WATCHED} and started_at >= ? and started_at < ? limit 1"
    return limits[0] < limits[1] and bool(published.execute(query, limits).fetchall())
