"""`stored_scorecards`: what a build found, kept for later builds and for `evalhouse gate`.

A scorecard is taken from it only if judging the pair again would give the same one.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta

import msgspec
import pyarrow as pa

from evalhouse.analyse.gates.log import Log
from evalhouse.analyse.gates.scorecard import Findings, Pair, Scorecard
from evalhouse.analyse.gates.tables import EVIDENCE_ID, PAIR
from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.storage.tables import described
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.state import Versions, read_build_info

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

_HAS_SETTLED = """
from agent_runs
where
    origin = 'production'
    and agent_version in ($baseline, $candidate)
    and started_at + $settling between (select started_at from build_info) and now()
limit 1
"""


@dataclass(frozen=True)
class Stored:
    baseline: str | None
    candidate: str
    evidence_id: str
    verdict: str
    basis_id: str
    findings: bytes

    def scorecard(self, log: Log) -> Scorecard | None:
        """None unless its decision is the pair's latest: recording one takes the evidence."""
        decision = log.latest(self.baseline, self.candidate)
        said = (self.evidence_id, self.verdict)
        if decision is None or (decision.evidence_id, decision.verdict) != said:
            return None
        findings = msgspec.msgpack.decode(self.findings, type=Findings)
        return Scorecard(**vars(findings), decision=decision, resolution=log.resolution(decision))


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


def published_scorecard(db: Connection, workspace: Workspace, pair: Pair) -> Scorecard | None:
    """The build's, if neither the code, the config, the log nor time has outdated it."""
    info, release = read_build_info(db), workspace.config.release
    if info is None or info.versions != Versions.of(workspace):
        return None
    settling = timedelta(hours=release.settle_hours)
    parameters = {"baseline": pair[0], "candidate": pair[1], "settling": settling}
    if release.gates_production and db.execute(_HAS_SETTLED, parameters).fetchall():
        return None
    stored = read_stored(db).get(pair)
    return stored.scorecard(Log(workspace.decisions)) if stored else None


def _encoded(card: Scorecard) -> bytes:
    """Of the runs that fail a gate, which may be all, a scorecard shows only its `failures`."""
    rows = [
        replace(row, failed_runs=tuple(sorted({each.run_id for each in card.failures_of(row)})))
        for row in card.rows
    ]
    findings = Findings(**{name: getattr(card, name) for name in Findings.__annotations__})
    return msgspec.msgpack.encode(replace(findings, rows=rows), enc_hook=lambda n: n.item())
