"""The check on what production's users meet."""

from collections.abc import Iterator

from evalhouse.analyse.incidents.table import recent_incidents
from evalhouse.analyse.incidents.wording import headline
from evalhouse.analyse.notices.notice import Level, Notice
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted
from evalhouse.core.workspace import Workspace


def production_has_no_incident(db: Connection, _: Workspace) -> Iterator[Notice]:
    """No metric of production is worse than in its own recent past. Notes incidents that ended."""
    incidents = recent_incidents(db)
    for is_open, level in ((True, Level.WARNING), (False, Level.NOTE)):
        if own := [each for each in incidents if (each.status == "open") == is_open]:
            count = counted(len(own), "open incident" if is_open else "incident")
            yield Notice(
                f"Production has {count}." if is_open else f"In production, {count} ended lately.",
                "`evalhouse incidents` says more.",
                examples=tuple(map(headline, own)),
                level=level,
            )
