"""The address of every view, and the filter behind each kind of number."""

from dataclasses import replace
from urllib.parse import quote, urlencode

from evalhouse.analyse.gates.scorecard import Findings, Row
from evalhouse.analyse.incidents.slices import CRASHED
from evalhouse.analyse.incidents.table import Incident
from evalhouse.analyse.metrics import stored_name
from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.present.estimate import Estimate
from evalhouse.present.runs.filters import RunFilter

BY_QUERY = "-"
"""Stands in a path for an id that a browser would change there, and which follows as `id`."""


def address(path: str, wanted: RunFilter | None = None, **values: object) -> str:
    """A list gives its name several times, and an empty value not at all."""
    pairs = [*(wanted.pairs if wanted else ()), *(pair for pair in values.items() if pair[1])]
    return f"{path}?{urlencode(pairs, doseq=True)}".removesuffix("?")


def item(folder: str, id_: str, **values: object) -> str:
    """Of a run or a conversation."""
    if id_ in (".", "..", BY_QUERY) or not id_.isprintable():
        return address(f"/{folder}/{BY_QUERY}", None, id=id_, **values)
    return address(f"/{folder}/{quote(id_, safe='')}", None, **values)


def behind_estimate(estimate: Estimate, findings: Findings) -> RunFilter:
    """The candidate's runs that an estimate rests on."""
    wanted = RunFilter(
        version=(findings.candidate,),
        origin=estimate.origin,
        measured=estimate.measure.name,
        against="" if estimate.before is None else findings.baseline or "",
    )
    if estimate.gate:
        return _in_scope(wanted, estimate.gate, findings)
    return wanted.within(estimate.cohorts)


def behind_gate(row: Row, findings: Findings) -> RunFilter:
    """The runs that make an atomic gate block, or else all those that a gate looked at."""
    rule = row.rule
    wanted = RunFilter(version=(findings.candidate,), origin=rule.scope.origin, state=("counted",))
    if row.failed_runs:
        wanted = replace(wanted, score=(f"{stored_name(rule.metric)}!={rule.threshold:g}",))
    elif rule.is_comparison and findings.baseline:
        wanted = replace(wanted, state=(), measured=rule.metric, against=findings.baseline)
    else:
        wanted = replace(wanted, measured=rule.metric)
    return _in_scope(wanted, row, findings)


def behind_incident(incident: Incident) -> RunFilter:
    """The measured runs of its slice, on its days."""
    wanted = RunFilter(
        origin="production", since=str(incident.started_on), until=str(incident.ended_on or "")
    )
    slices = [] if incident.is_mix_shift else incident.slices
    return replace(wanted, measured="" if incident.metric == CRASHED else incident.metric).within(
        each for each in slices if each != ALL
    )


def _in_scope(wanted: RunFilter, row: Row, findings: Findings) -> RunFilter:
    parts: list[Cohort] = [each for each in row.cohorts if each[0] != "each"]
    wanted = replace(wanted, task=tuple(value for name, value in parts if name == "task"))
    periods = next((r.periods for r in findings.rows if r.rule == row.rule and r.periods), None)
    if periods and (start := periods.candidate.start) and (end := periods.candidate.end):
        wanted = replace(wanted, since=start.isoformat(), until=end.isoformat())
    return wanted.within(each for each in parts if each[0] != "task")
