"""The report's section on production's incidents."""

from dataclasses import dataclass

from evalhouse.analyse.incidents.closing import IS_WATCHED
from evalhouse.analyse.incidents.table import Incident, recent_incidents
from evalhouse.analyse.incidents.wording import details, headline
from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection
from evalhouse.present.incidents import period_options, watch_notes
from evalhouse.present.pages.rows import Capped, capped

MOST_INCIDENTS = 8


@dataclass(frozen=True)
class Card:
    incident: Incident
    headline: str
    details: list[str]
    periods: str


@dataclass(frozen=True)
class Watch:
    """The open incidents, then those that ended lately, and how far production is tested."""

    cards: Capped[Card]
    open_count: int
    notes: list[str]


def watch(db: Connection, release: Release) -> Watch | None:
    """None if no production run has a time."""
    if not db.execute(f"from eval_records where {IS_WATCHED} limit 1").fetchall():
        return None
    found = recent_incidents(db)
    cards = [Card(each, headline(each), details(each), period_options(each)) for each in found]
    open_count = sum(each.status == "open" for each in found)
    return Watch(capped(cards, MOST_INCIDENTS), open_count, watch_notes(db, release))
