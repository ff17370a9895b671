"""The address of every view, and the filter behind each kind of number."""

from dataclasses import replace
from datetime import datetime, timedelta
from urllib.parse import quote, urlencode

from evalhouse.analyse.failures.table import FailureMode
from evalhouse.analyse.gates.scorecard import Findings, Row
from evalhouse.analyse.incidents.slices import CRASHED
from evalhouse.analyse.incidents.table import Incident
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.present.estimate import Estimate
from evalhouse.present.runs.filters import RunFilter
from evalhouse.present.runs.measured import BY
from evalhouse.present.runs.of_gates import failing_runs, judged_runs, without_exempt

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
    if estimate.gate:
        return _measured_by(estimate.gate, findings)
    return RunFilter(
        version=(findings.candidate,),
        origin=estimate.origin,
        measured=estimate.measure.name,
        against="" if estimate.before is None else findings.baseline or "",
    ).within(estimate.cohorts)


def behind_gate(row: Row, findings: Findings) -> RunFilter:
    """The runs that make an atomic gate block, or else all those that a gate measured."""
    failing = failing_runs(row, findings.candidate) if row.failed_runs else None
    return without_exempt(failing or _measured_by(row, findings), row, findings.rows)


def behind_incident(incident: Incident, closed_before: datetime) -> RunFilter:
    """The measured runs of its slice, on those of its days that have been tested.

    They can be more than its estimate rests on, which leaves out late values and quiet last days.
    """
    last_day = incident.ended_on or closed_before.date() - timedelta(days=1)
    wanted = RunFilter(origin="production", since=str(incident.started_on), until=str(last_day))
    slices = [] if incident.is_mix_shift else [each for each in incident.slices if each != ALL]
    return measuring(wanted, incident.metric, incident.scorer_version).within(slices)


def behind_modes(mode: FailureMode) -> RunFilter:
    """All the failed runs that a mode is among."""
    versions = () if mode.agent_version is None else (mode.agent_version,)
    return RunFilter(version=versions, origin=mode.origin, state=("failing",))


def other_side(wanted: RunFilter) -> RunFilter | None:
    """The baseline's runs in the same comparison. A gate's period is the candidate's alone."""
    if not wanted.against or wanted.since or wanted.until:
        return None
    return replace(wanted, version=(wanted.against,), against=wanted.version[0])


def measuring(wanted: RunFilter, metric: str, judge_version: str | None) -> RunFilter:
    """The filter, narrowed to the runs that count in a metric. All do in the rate of crashes."""
    measured = BY.join(filter(None, [metric, judge_version]))
    return wanted if metric == CRASHED else replace(wanted, measured=measured)


def _measured_by(row: Row, findings: Findings) -> RunFilter:
    periods = next((r.periods for r in findings.rows if r.rule == row.rule and r.periods), None)
    runs = judged_runs(replace(row, periods=periods), findings.candidate)
    if row.rule.is_comparison and findings.baseline:
        runs = replace(runs, state=(), against=findings.baseline)
    return measuring(runs, row.rule.metric, row.rule.judge_version)
