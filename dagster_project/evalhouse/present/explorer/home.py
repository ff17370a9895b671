"""The home page: the newest verdict, every version, and what needs attention."""

from dataclasses import dataclass

from evalhouse.analyse.failures.table import FailureMode, read_failure_modes
from evalhouse.analyse.gates.stored import read_stored
from evalhouse.analyse.incidents.table import Incident, read_incidents
from evalhouse.analyse.notices.notice import Notice, read_notices
from evalhouse.core.storage.connections import Record, records
from evalhouse.present.explorer.published import Build
from evalhouse.present.explorer.versions import compared
from evalhouse.present.failures import current_modes
from evalhouse.present.incidents import watch_notes
from evalhouse.present.pages.comparison import Comparison
from evalhouse.present.pages.people import Queue, queue
from evalhouse.present.pages.rows import Capped, capped
from evalhouse.present.pages.verdict import Ruling, ruling_on
from evalhouse.present.runs.conditions import FAILS_A_GRADE

MOST_VERSIONS = 8

_COUNTS = f"""
select
    agent_version,
    count(*) filter (origin = 'suite') as suite,
    count(*) filter (origin = 'production') as production,
    count(*) filter ({FAILS_A_GRADE}) as failing,
    count(*) filter (has_crashed) as crashed,
    count(*) filter (has_negative_feedback) as complaints,
    max(started_at) as last_run_at,
from eval_records
group by all
"""


@dataclass(frozen=True)
class Version:
    """`ruling` is None if the build gave it no verdict. `counts` is a row of `_COUNTS`."""

    name: str
    ruling: Ruling | None
    counts: Record


@dataclass(frozen=True)
class Home:
    newest: Comparison | None
    versions: Capped[Version]
    open_incidents: list[Incident]
    watch_notes: list[str]
    failure_modes: list[list[FailureMode]]
    queue: Queue
    notices: list[Notice]


def home(build: Build, shows_all: bool) -> Home:
    db, workspace = build.db, build.workspace
    counts = {row["agent_version"]: row for row in records(db, _COUNTS)}
    names = [name for name in build.newest_first if name in counts]
    names_shown = capped(names, len(names) if shows_all else MOST_VERSIONS)
    stored = read_stored(db)
    versions = []
    for name in names_shown:
        pair = build.baselines[name].baseline, name
        ruling = ruling_on(db, workspace, *pair) if pair in stored else None
        versions.append(Version(name, ruling, counts[name]))
    has_production = any(row["production"] for row in counts.values())
    return Home(
        newest=build.remembered(compared, None, names[0]) if names else None,
        versions=Capped(versions, names_shown.left_out),
        open_incidents=[each for each in read_incidents(db) if each.status == "open"],
        watch_notes=watch_notes(db, workspace.config.release) if has_production else [],
        failure_modes=current_modes(read_failure_modes(db), names[:1]),
        queue=queue(db, names[0] if names else ""),
        notices=read_notices(db),
    )
