"""The verdict on a pair of versions. It is read, or else worked out, and never recorded."""

from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from evalhouse.analyse.deltas.comparison import check_versions
from evalhouse.analyse.gates import context
from evalhouse.analyse.gates.archive import Packed
from evalhouse.analyse.gates.baseline import default_baseline
from evalhouse.analyse.gates.causes import StrayViolations, Unmeasured
from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.gathering import gathering
from evalhouse.analyse.gates.log import Entry, Log
from evalhouse.analyse.gates.scorecard import Findings, Pair, Row
from evalhouse.analyse.gates.stored import read_stored
from evalhouse.analyse.stats.gate import Verdict
from evalhouse.core.storage.connections import Connection
from evalhouse.core.versions import UNKNOWN, ordered_versions
from evalhouse.core.workspace import Workspace
from evalhouse.present.estimate import place_text
from evalhouse.present.measures import Measure

_PASSES = {
    "min": "is high enough",
    "max": "is low enough",
    "margin": "holds up",
    "no_drop": "shows no clear drop",
}
_BREACHES = {
    "grade.task": ("Runs fail their task", "No run fails its task"),
    "grade.policy": ("Runs break the policy", "No run breaks the policy"),
    "grade.instrumentation": ("Traces are incomplete or malformed", "Every trace is intact"),
    "grade.max_repeats": ("Runs go round in a loop", "No run goes round in a loop"),
}


@dataclass(frozen=True, kw_only=True)
class Ruling(Findings):
    """The gates' findings, with the decision on them if one has been recorded."""

    decision: Entry | None
    resolution: Entry | None

    @property
    def verdict(self) -> Verdict:
        return self.resolution.verdict if self.resolution else super().verdict

    @property
    def holding(self) -> list[Row]:
        """The rows that do not pass: blocks first, and a whole suite before its cohorts."""
        return sorted(
            (row for row in self.rows if row.verdict != "pass"),
            key=lambda row: (row.verdict != "block", not row.rule.is_atomic, bool(row.cohorts)),
        )

    @property
    def passes(self) -> list[Row]:
        """The rows that pass, with the most telling first."""
        passing = (row for row in self.rows if row.verdict == "pass" and row.part[0] != "each")
        return sorted(passing, key=lambda row: (row.rule.is_atomic, row.delta is None))

    @property
    def tone(self) -> str:
        """The verdict's colour. A pass is green only if it rests on a measure of success."""
        return "unchecked" if self.verdict == "pass" and not self.checks_success else self.verdict

    @property
    def changes_besides(self) -> str:
        """What differs between the two sides besides the version."""
        return "; ".join(f"{c.name} {c.baseline} → {c.candidate}" for c in self.confounders)

    @property
    def headline(self) -> str:
        """The verdict as advice. The default checks alone are too little to recommend a release."""
        if not self.holding and not self.checks_success:
            return f"No check stops {self.candidate}, but none is on task success"
        if not self.holding and all(row.rule.is_default for row in self.rows):
            return f"No check stops {self.candidate}"
        return {
            "pass": f"{self.candidate} can be released",
            "review": f"{self.candidate} needs a person's decision",
            "block": f"Do not release {self.candidate}",
        }[self.verdict]


def chosen_pair(db: Connection, workspace: Workspace, *named: str) -> Pair | None:
    """Completes `[[baseline] candidate]`. Runs without a version count only if they are alone."""
    check_versions(db, *named)
    if not (versions := named or sorted(ordered_versions(db), key=lambda v: v != UNKNOWN)):
        return None
    candidate = versions[-1]
    baseline = named[0] if named[1:] else default_baseline(db, workspace, candidate).baseline
    return baseline, candidate


def ruling_on(db: Connection, workspace: Workspace, baseline: str | None, candidate: str) -> Ruling:
    pair = baseline, candidate
    findings, evidence_id = _stored(db, pair) or _judged_now(db, workspace, pair)
    log = Log(workspace.decisions)
    decisions = (
        e for e in reversed(log.entries) if e.evidence_id == evidence_id and not e.resolves
    )
    decision = next(decisions, None)
    resolution = log.resolution(decision) if decision else None
    return Ruling(**vars(findings), decision=decision, resolution=resolution)


def heading(row: Row) -> str:
    """What a gate has found, in a few words."""
    rule, metric = row.rule, row.rule.metric
    label = Measure(metric, is_rate=False).label
    if any(isinstance(doubt, StrayViolations) for doubt in row.doubts) and row.verdict == "review":
        words = "Runs outside the suite break the policy"
    elif isinstance(row.cause, Unmeasured) and row.cause.lack.is_of_baseline:
        words = f"{label} has nothing to be compared with"
    elif row.verdict == "review":
        words = f"{label} is {'not measured' if row.tasks == 0 else 'undecided'}"
    elif row.rule.is_atomic:
        some, none = _BREACHES.get(metric, (f"Runs fail on {metric}", f"No run fails on {metric}"))
        words = some if row.verdict == "block" else none
    elif row.verdict == "pass":
        words = f"{label} {_PASSES[rule.kind]}"
    else:
        state = {"min": "too low", "max": "too high"}.get(rule.kind, "worse")
        words = f"{label} is {state}"
    places = place_text(row.cohorts), "in production" if rule.scope.origin == "production" else ""
    return f"{words} {', '.join(filter(None, places))}".rstrip()


def _stored(db: Connection, pair: Pair) -> tuple[Findings, str] | None:
    """The build's findings and their evidence's id, unless an older evalhouse stored them."""
    if stored := read_stored(db).get(pair):
        with suppress(msgspec.ValidationError):
            return msgspec.msgpack.decode(stored.findings, type=Findings), stored.evidence_id
    return None


def _judged_now(db: Connection, workspace: Workspace, pair: Pair) -> tuple[Findings, str]:
    versions = sorted(version for version in pair if version is not None)
    with gathering(db, workspace, versions) as gatherer:
        evidence = gatherer.evidence(*pair)
        findings, differing = rule_on(evidence), len(gatherer.differing_tasks(*pair))
        ledger = gatherer.unjudged.completed(findings.ledger, evidence.candidate)
    origins = sorted({rule.scope.origin for rule in evidence.rules})
    confounders = context.confounders(
        context.settings_of(db, versions, origins), evidence, differing
    )
    findings = replace(
        findings,
        confounders=list(confounders),
        ledger=ledger,
        set_apart=context.set_apart(db, evidence),
    )
    return findings, Packed(evidence).id
