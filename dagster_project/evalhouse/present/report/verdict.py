"""The verdict on a pair of versions. It is read, or else worked out, and never recorded."""

import re
from dataclasses import dataclass, fields

from evalhouse.analyse.deltas.comparison import check_versions
from evalhouse.analyse.gates import context
from evalhouse.analyse.gates.archive import Packed
from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.decisions import default_baseline
from evalhouse.analyse.gates.gathering import gathering
from evalhouse.analyse.gates.log import Entry, Log
from evalhouse.analyse.gates.scorecard import Missing, Pair
from evalhouse.analyse.gates.tables import row_columns
from evalhouse.analyse.gates.wording import missing_text
from evalhouse.analyse.stats.gate import Verdict
from evalhouse.core.config.release import Release
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import Connection
from evalhouse.core.versions import UNKNOWN, ordered_versions
from evalhouse.core.workspace import Workspace
from evalhouse.present.report.measures import Measure
from evalhouse.present.report.rows import Record, records

_STORED = """
from release_scorecard
where baseline is not distinct from $baseline and candidate = $candidate
order by position
"""
_SEVERAL = "several cohorts"
_PASSES = {
    "min": "is high enough",
    "max": "is low enough",
    "margin": "holds up",
    "no_drop": "shows no clear drop",
}
_BREACHES = {
    "grade.policy": ("Runs break the policy", "No run breaks the policy"),
    "grade.instrumentation": ("Traces are incomplete or malformed", "Every trace is intact"),
    "grade.max_repeats": ("Runs go round in a loop", "No run goes round in a loop"),
}


@dataclass(frozen=True)
class Ruling:
    """`gates` are rows of `release_scorecard`. `decision` is None until one is recorded."""

    baseline: str | None
    candidate: str
    gates: list[Record]
    decision: Entry | None
    resolution: Entry | None

    @property
    def verdict(self) -> Verdict:
        return self.resolution.verdict if self.resolution else self.gates[0]["release_verdict"]

    @property
    def holding(self) -> list[Record]:
        """The gates that do not pass: blocks first, and a whole suite before its cohorts."""
        return sorted(
            (gate for gate in self.gates if gate["verdict"] != "pass"),
            key=lambda g: (g["verdict"] != "block", not g["is_atomic"], g["cohort"] != "all"),
        )

    @property
    def passes(self) -> list[Record]:
        """The gates that pass, with the most telling first."""
        passing = (g for g in self.gates if g["verdict"] == "pass" and g["cohort"] != "each")
        return sorted(passing, key=lambda gate: (gate["is_atomic"], gate["delta"] is None))

    @property
    def headline(self) -> str:
        """The default checks alone are too little to recommend a release."""
        if not self.holding and all(gate["is_default"] for gate in self.gates):
            return f"No check stops {self.candidate}"
        return {
            "pass": f"{self.candidate} can be released",
            "review": f"{self.candidate} needs a person's decision",
            "block": f"Do not release {self.candidate}",
        }[self.verdict]


def chosen_pair(db: Connection, release: Release, *named: str) -> Pair | None:
    """Completes `[[baseline] candidate]`. Runs without a version count only if they are alone."""
    check_versions(db, *named)
    if not (versions := named or sorted(ordered_versions(db), key=lambda v: v != UNKNOWN)):
        return None
    candidate = versions[-1]
    baseline = named[0] if named[1:] else default_baseline(db, candidate, release.baseline)
    if baseline == candidate:
        raise EvalhouseError(f"Both sides are '{candidate}'. Name two different versions.")
    return baseline, candidate


def ruling_on(db: Connection, workspace: Workspace, baseline: str | None, candidate: str) -> Ruling:
    gates = records(db, _STORED, baseline=baseline, candidate=candidate)
    gates = [_placed(gate) for gate in gates or _judged_now(db, workspace, baseline, candidate)]
    log, evidence_id = Log(workspace.decisions), gates[0]["evidence_id"]
    decisions = [e for e in log.entries if e.evidence_id == evidence_id and not e.resolves]
    if not decisions:
        return Ruling(baseline, candidate, gates, None, None)
    return Ruling(baseline, candidate, gates, decisions[-1], log.resolution(decisions[-1]))


def finding(gate: Record) -> str:
    """What a gate has found, as a heading."""
    metric = gate["metric"]
    label = Measure(metric, is_rate=False).label
    if gate["verdict"] == "review":
        words = f"{label} is {'not measured' if gate['tasks'] == 0 else 'undecided'}"
    elif gate["is_atomic"]:
        some, none = _BREACHES.get(metric, (f"Runs fail on {metric}", f"No run fails on {metric}"))
        words = some if gate["verdict"] == "block" else none
    elif gate["verdict"] == "pass":
        words = f"{label} {_PASSES[gate['rule']]}"
    else:
        state = {"min": "too low", "max": "too high"}.get(gate["rule"], "worse")
        words = f"{label} is {state}"
    return " ".join(filter(None, [words, place(gate)]))


def place(row: Record) -> str:
    """Where a gate or an estimate holds. Empty for the whole suite."""
    cohort, value = row["cohort"], row["cohort_value"]
    where = {
        "all": "",
        "each": f"in further {value}s",
        "task": f"on task {value}",
        _SEVERAL: f"for {value}",
    }
    production = "in production" if row["origin"] == "production" else ""
    return ", ".join(filter(None, [where.get(cohort, f"where {cohort} is {value}"), production]))


def gaps_of(gate: Record) -> str:
    return missing_text(Missing(**{field.name: gate[field.name] for field in fields(Missing)}))


def _placed(gate: Record) -> Record:
    """A row names one cohort. If its gate has more, its figures must not pass for that one's."""
    cohort, value = gate["cohort"], gate["cohort_value"]
    scope = gate["gate"].removeprefix(gate["metric"]).partition(", ")[2]
    if gate["origin"] == "production":
        scope = re.sub("^production(, |$)|, production(?=, |$)", "", scope, count=1)
    is_whole = scope in ("", f"{cohort}={value}", f"{cohort} {value}") or cohort == "each"
    return gate if is_whole else gate | {"cohort": _SEVERAL, "cohort_value": scope}


def _judged_now(
    db: Connection, workspace: Workspace, baseline: str | None, candidate: str
) -> list[Record]:
    """For a pair that no build compares."""
    versions = [candidate] if baseline is None else sorted([baseline, candidate])
    with gathering(db, workspace, versions) as gatherer:
        evidence = gatherer.evidence(baseline, candidate)
    ruling = rule_on(evidence)
    origins = sorted({rule.scope.origin for rule in evidence.rules})
    confounders = context.confounders(db, context.settings_of(db, versions, origins), evidence)
    shared = {
        "release_verdict": ruling.verdict,
        "evidence_id": Packed(evidence).id,
        "confounders": [str(each) for each in confounders],
    }
    return [
        row_columns(row) | shared | {"position": n, "run_id": next(iter(row.failed_runs), None)}
        for n, row in enumerate(ruling.rows, start=1)
    ]
