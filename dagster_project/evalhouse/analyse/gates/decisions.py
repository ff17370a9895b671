"""Judges releases and records each decision. The build and `evalhouse gate` both come here."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from evalhouse import __version__
from evalhouse.analyse.gates import archive, context
from evalhouse.analyse.gates.deciding import rule_on
from evalhouse.analyse.gates.evidence import Evidence
from evalhouse.analyse.gates.gathering import gathering
from evalhouse.analyse.gates.log import Entry, Log
from evalhouse.analyse.gates.scorecard import Findings, Pair, Scorecard
from evalhouse.analyse.gates.wording import decision_text
from evalhouse.core.config.release import Release
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import Connection
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of


def gated_origins(release: Release) -> list[str]:
    return sorted({"suite", *(gate.origin for gate in release.gates)})


def scorecards(db: Connection, workspace: Workspace, pairs: Sequence[Pair]) -> list[Scorecard]:
    """Judge each pair, and record a decision wherever the evidence is new."""
    versions = sorted({version for pair in pairs for version in pair if version is not None})
    origins = gated_origins(workspace.config.release)
    settings, log, cards = context.settings_of(db, versions, origins), Log(workspace.decisions), []
    policy = _json([_given(gate) for gate in workspace.config.release.gates])
    shown_policy = redactor_of(workspace).text(policy) if '"cohort"' in policy else policy
    with gathering(db, workspace, versions) as gatherer:
        for baseline, candidate in pairs:
            evidence = gatherer.evidence(baseline, candidate)
            findings, packed = rule_on(evidence), archive.Packed(evidence)
            differing = len(gatherer.differing_tasks(baseline, candidate))
            confounders = list(context.confounders(settings, evidence, differing))
            entry = Entry(
                baseline=baseline,
                candidate=candidate,
                verdict=findings.verdict,
                reason=decision_text(findings),
                evidence_id=packed.id,
                baseline_runs=_run_count(evidence, baseline),
                candidate_runs=_run_count(evidence, candidate),
                tasks_version=packed.tasks_id,
                policy_version=archive.digest(f"{policy} {evidence.seed}".encode()),
                policy=shown_policy,
                grader_versions=_json(evidence.grader_versions),
                judge_versions=_json(context.judge_versions(settings, evidence)),
                confounders=[str(each) for each in confounders],
                evalhouse_version=__version__,
            )
            decision = log.standing(entry) or _record(workspace.decisions, log, entry, packed)
            card = Scorecard(
                baseline=baseline,
                candidate=candidate,
                rows=findings.rows,
                ledger=gatherer.unjudged.completed(findings.ledger, candidate),
                broken_tasks=findings.broken_tasks,
                confounders=confounders,
                set_apart=context.set_apart(db, evidence),
                notes=list(_notes(evidence)),
                decision=decision,
                resolution=log.resolution(decision),
            )
            cards.append(card)
    failures = context.failures(db, [card.rows for card in cards])
    return [dataclasses.replace(c, failures=f) for c, f in zip(cards, failures, strict=True)]


def replay(folder: Path, decision_id: str) -> tuple[Entry, Evidence, Findings]:
    """Judge a decision's stored evidence again. A resolution stands for the one it resolves."""
    log = Log(folder)
    entry = log.find(decision_id)
    evidence = archive.load(folder, entry.evidence_id)
    return log.find(entry.resolves or decision_id), evidence, rule_on(evidence)


def resolve(
    log: Log,
    decision_id: str,
    verdict: Literal["pass", "block"],
    *,
    by: str,
    reason: str,
    redact: Callable[[str], str],
) -> Entry:
    """Record a person's verdict on a review."""
    if not (by.strip() and reason.strip()):
        raise EvalhouseError("A resolution needs a name (--by) and a reason (--reason).")
    decision = log.find(log.find(decision_id).resolves or decision_id)
    if decision.verdict != "review":
        raise EvalhouseError(
            f"Decision {decision_id} is a {decision.verdict}, and only a review can be resolved. "
            "To get another verdict, change the agent or the gates."
        )
    resolution = replace(
        decision,
        verdict=verdict,
        reason=redact(reason.strip()),
        decided_by=by.strip(),
        resolves=decision.decision_id,
        evalhouse_version=__version__,
    )
    with log.writing():
        if (latest := log.standing(decision)) is None:
            raise EvalhouseError(
                f"The evidence on {decision.candidate} has changed since decision {decision_id}. "
                "Run `evalhouse gate` again, and resolve the decision that it names."
            )
        return log.append(replace(resolution, resolves=latest.decision_id))


def _run_count(evidence: Evidence, version: str | None) -> int:
    return sum(len(side.run_ids) for side in evidence.sides if side.version == version)


def _record(folder: Path, log: Log, entry: Entry, packed: archive.Packed) -> Entry:
    with log.writing():
        packed.store(folder)
        return log.standing(entry) or log.append(entry)


def _notes(evidence: Evidence) -> Iterator[str]:
    if evidence.baseline is not None and not _run_count(evidence, evidence.baseline):
        yield f"The baseline {evidence.baseline} has no runs that the gates can compare with."
    if all(rule.is_default_floor for rule in evidence.rules):
        yield "With no gates and no baseline, a version that fails every task would pass too."


def _given(gate: msgspec.Struct) -> dict[str, object]:
    return {k: v for k, v in msgspec.structs.asdict(gate).items() if v not in (None, {})}


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
