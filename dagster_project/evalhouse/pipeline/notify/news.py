"""All that there is to tell now. The outbox knows which of it has been told before."""

from collections.abc import Iterator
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


def published_news(workspace: Workspace) -> list[News]:
    with open_published(workspace) as db:
        incidents = reversed(recent_incidents(db))
        stale = (each for each in read_notices(db) if each.kind == input_is_fresh.__name__)
        return [
            *(_of_incident(workspace, each) for each in incidents),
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


def _of_incident(workspace: Workspace, incident: Incident) -> News:
    """Late runs can move an incident's first day, so it is known by any of its days."""
    message = messages.of_incident(incident, private_cohorts(workspace.config))
    length = ((incident.ended_on or incident.detected_on) - incident.started_on).days + 1
    days = (incident.started_on + timedelta(n) for n in range(length))
    series = f"{message.event} {incident.metric} {incident.scorer_version}"
    return News([f"{series} {day}" for day in days], message)
