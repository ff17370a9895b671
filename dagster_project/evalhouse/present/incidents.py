"""What the terminal and the pages say around incidents: what is watched, and what to run next."""

from evalhouse.analyse.incidents.closing import IS_WATCHED, closed_before
from evalhouse.analyse.incidents.slices import LEAST_REFERENCE_DAYS, UNWATCHED
from evalhouse.analyse.incidents.table import Incident
from evalhouse.analyse.metrics import catalog
from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted, first_few

_CLOSED_DAYS = f"""
select count(distinct started_at::date), max(started_at)::date
from eval_records
where {IS_WATCHED} and started_at < ?
"""


def watch_notes(db: Connection, release: Release) -> list[str]:
    """How far production has been watched, so that silence is not taken for health."""
    [(built_at,)] = db.execute("select started_at from build_info").fetchall()
    [(days, last)] = db.execute(_CLOSED_DAYS, [closed_before(release, built_at)]).fetchall()
    if days <= LEAST_REFERENCE_DAYS:
        return [
            f"Nothing is tested yet: production has {counted(days, 'closed day')} with runs, and "
            f"the first test needs {LEAST_REFERENCE_DAYS + 1}."
        ]
    notes = [f"Production is tested up to {last}, over {counted(days, 'day')}."]
    metrics = catalog(db, release.directions).items()
    if aimless := [name for name, m in metrics if not m.direction and not UNWATCHED.match(name)]:
        names = first_few(aimless, 6)
        notes.append(f"Not watched, since no gate's `better` says which way is good: {names}.")
    return notes


def period_options(incident: Incident) -> str:
    """The options with which `compare` and `diff` look into an incident."""
    before = f"{incident.reference_from}..{incident.reference_until}"
    return f"--before {before} --after {incident.started_on}..{incident.ended_on or ''}"
