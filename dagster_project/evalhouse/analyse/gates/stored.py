"""`stored_scorecards`: what a build found, kept for later builds and for `evalhouse gate`.

A scorecard is taken from it only if judging the pair again would give the same one.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import msgspec
import pyarrow as pa

from evalhouse.analyse.changes import settled_since
from evalhouse.analyse.gates.log import Log
from evalhouse.analyse.gates.scorecard import Findings, Pair, Scorecard
from evalhouse.analyse.gates.tables import EVIDENCE_ID, PAIR
from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.storage.tables import described
from evalhouse.core.versions import UNKNOWN
from evalhouse.core.workspace import Workspace

TABLE = "stored_scorecards"

_SCHEMA = described(
    "One row per pair of versions: its scorecard in the form that `evalhouse gate` and the next "
    "build read. Query release_scorecard instead.",
    **PAIR,
    evidence_id=EVIDENCE_ID,
    verdict=(pa.string(), "The gates' verdict, before any person's."),
    basis_id=(pa.string(), "A hash of what the scorecard rests on besides the pair's runs."),
    findings=(pa.binary(), "Its rows, failing runs, confounders and notes, as MessagePack."),
)


@dataclass(frozen=True)
class Stored:
    baseline: str | None
    candidate: str
    evidence_id: str
    verdict: str
    basis_id: str
    findings: bytes

    def decoded(self) -> Findings:
        return msgspec.msgpack.decode(self.findings, type=Findings)

    def scorecard(self, log: Log) -> Scorecard | None:
        """The scorecard, or None if the log's latest decision on the pair is another one."""
        decision = log.latest(self.baseline, self.candidate)
        said = (self.evidence_id, self.verdict)
        if decision is None or (decision.evidence_id, decision.verdict) != said:
            return None
        findings = vars(self.decoded())
        return Scorecard(**findings, decision=decision, resolution=log.resolution(decision))


def read_stored(db: Connection) -> dict[Pair, Stored]:
    rows = db.execute(f"from {TABLE}").fetchall() if has_table(db, TABLE) else []
    return {(row[0], row[1]): Stored(*row) for row in rows}


def stored_table(cards: Iterable[Scorecard], bases: Mapping[Pair, str]) -> pa.Table:
    rows = [
        Stored(
            baseline=card.baseline,
            candidate=card.candidate,
            evidence_id=card.decision.evidence_id,
            verdict=card.decision.verdict,
            basis_id=bases[card.baseline, card.candidate],
            findings=_encoded(card),
        )
        for card in cards
    ]
    return pa.Table.from_pylist(list(map(vars, rows)), _SCHEMA)


def published_scorecard(
    db: Connection, workspace: Workspace, pair: Pair, analysis_version: str
) -> Scorecard | None:
    """The build's scorecard, unless the code, the config, the log or time has outdated it.

    Args:
        analysis_version: The hash of today's code and config, as in `build_info`.
    """
    release = workspace.config.release
    query = "select started_at, settle_hours from build_info where analysis_version = ?"
    if not (builds := db.execute(query, [analysis_version]).fetchall()):
        return None
    settled = settled_since(db, release, *builds[0]) if release.gates_production else ()
    if any(version in (*pair, UNKNOWN) for _, version in settled):
        return None
    stored = read_stored(db).get(pair)
    return stored.scorecard(Log(workspace.decisions)) if stored else None


def _encoded(card: Scorecard) -> bytes:
    """The findings as MessagePack, with only those failing runs that the scorecard shows."""
    rows = [
        replace(row, failed_runs=tuple(sorted({each.run_id for each in card.failures_of(row)})))
        for row in card.rows
    ]
    findings = Findings(**{name: getattr(card, name) for name in Findings.__annotations__})
    return msgspec.msgpack.encode(replace(findings, rows=rows), enc_hook=lambda n: n.item())
