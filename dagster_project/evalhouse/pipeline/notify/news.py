"""All that there is to tell now. The outbox knows which of it has been told before."""

from collections.abc import Collection, Iterator
from datetime import timedelta

from evalhouse.analyse.gates.baseline import default_baseline
from evalhouse.analyse.gates.log import Log
from evalhouse.analyse.gates.scorecard import Findings
from evalhouse.analyse.gates.stored import read_stored
from evalhouse.analyse.incidents.table import Incident, recent_incidents
from evalhouse.analyse.notices.inputs import input_is_fresh
from evalhouse.analyse.notices.notice import read_notices
from evalhouse.core.storage.connections import Connection, open_published
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.notify.outbox import News
from evalhouse.pipeline.removal.identifiers import private_cohorts
from evalhouse.present import messages
from evalhouse.present.pages.verdict import chosen_pair, ruling_on

_SHIFT = 3


def published_news(workspace: Workspace) -> list[News]:
    with open_published(workspace) as db:
        incidents, private = recent_incidents(db), private_cohorts(workspace.config)
        stale = (each for each in read_notices(db) if each.kind == input_is_fresh.__name__)
        return [
            *(of_incident(each, incidents, private) for each in reversed(incidents)),
            *_blocks(db, workspace),
            *(News([n.message], messages.Message("input_stale", [n.message])) for n in stale),
        ]


def of_block(workspace: Workspace, findings: Findings, *, is_old: bool = False) -> News:
    """A version is news again only if it has passed in between, whatever else was decided."""
    pair = findings.baseline, findings.candidate
    own = [e for e in Log(workspace.decisions).entries if (e.baseline, e.candidate) == pair]
    passed = next((e.decision_id for e in reversed(own) if e.verdict == "pass"), "never")
    message = messages.of_block(findings, own[-1].decision_id, private_cohorts(workspace.config))
    return News([f"{findings.candidate} blocked, last passed {passed}"], message, is_old)


def _blocks(db: Connection, workspace: Workspace) -> Iterator[News]:
    """The versions that `evalhouse gate VERSION` would block."""
    log, newest = Log(workspace.decisions), chosen_pair(db, workspace)
    blocked = {(each.baseline, each.candidate) for each in log.entries if each.verdict == "block"}
    for baseline, candidate in (pair for pair in read_stored(db) if pair in blocked):
        if default_baseline(db, workspace, candidate).baseline == baseline:
            ruling = ruling_on(db, workspace, baseline, candidate)
            if ruling.verdict == "block":
                yield of_block(workspace, ruling, is_old=(baseline, candidate) != newest)


def of_incident(incident: Incident, others: list[Incident], private: Collection[str]) -> News:
    """Late runs can move its first days, so it is also known by the nearby days of no other."""
    message, series = messages.of_incident(incident, private), _series(incident)
    near = {day + timedelta(n) for day in incident.first_days for n in range(-_SHIFT, _SHIFT + 1)}
    taken = {day for each in others if _series(each) == series for day in each.first_days}
    keys, aliases = (
        [f"{message.event} {series} {day}" for day in days]
        for days in (incident.first_days, near - taken)
    )
    return News(keys, message, aliases=aliases)


def _series(incident: Incident) -> str:
    return f"{incident.metric} {incident.scorer_version}"
