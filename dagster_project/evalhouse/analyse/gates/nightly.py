"""A build's scorecards. Only the pairs whose evidence may have changed are judged again."""

from collections.abc import Callable, Sequence
from itertools import product

import msgspec
import pyarrow as pa

from evalhouse.analyse.changes import find_changes, is_incremental
from evalhouse.analyse.gates import stored
from evalhouse.analyse.gates.archive import digest
from evalhouse.analyse.gates.baseline import baselines
from evalhouse.analyse.gates.decisions import gated_origins, scorecards
from evalhouse.analyse.gates.gathering import REFUSED_TASK_FILES, TASKS
from evalhouse.analyse.gates.log import Log
from evalhouse.analyse.gates.policy import rules_of, success_rule
from evalhouse.analyse.gates.scorecard import Pair, Scorecard
from evalhouse.analyse.gates.tables import DECISIONS, SCORECARD, scorecard_rows
from evalhouse.analyse.gates.unjudged.records import UnjudgedRecords
from evalhouse.analyse.metrics import SUCCESS_METRICS, catalog
from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.own import own_metrics
from evalhouse.core.versions import UNKNOWN, default_pairs
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.rules import load_graders
from evalhouse.enrich.judges.trust import shortfall
from evalhouse.ingest.redaction import redactor_of

_JUDGES = """
select criterion, judge_version, preference
from judge_versions
where list_contains($criteria::varchar[], criterion)
order by all
"""

_LEFT_OUT = """
select agent_version, bit_xor(md5_number(judge_version || ' ' || run_id))::varchar
from judge_samples
inner join agent_runs using (run_id)
where not is_sampled and list_contains($judges::varchar[], judge_version)
group by agent_version
"""


def release_tables(db: Connection, workspace: Workspace) -> tuple[dict[str, pa.Table], int]:
    """The tables of verdicts by name, and how many pairs were judged again for them."""
    release, basis_of = workspace.config.release, _basis(db, workspace)
    valid = _still_valid(db, workspace, basis_of)
    by_pair: dict[Pair, Scorecard] = {}

    def judge(pairs: Sequence[Pair]) -> None:
        due = [pair for pair in pairs if pair not in by_pair and pair not in valid]
        judged = dict(zip(due, scorecards(db, workspace, due) if due else [], strict=True))
        by_pair.update({p: judged.get(p) or valid[p] for p in pairs if p not in by_pair})

    def has_passed(pair: Pair) -> bool:
        judge([pair])
        decision = by_pair[pair].decision
        passed = Log(workspace.decisions).has_passed(*pair, decision.verdict, decision.evidence_id)
        return passed and by_pair[pair].can_be_baseline

    judge(default_pairs(db, release.baseline))
    own = {version: choice.baseline for version, choice in baselines(db, workspace, has_passed)}
    # A version is judged on its own only while there is no pair at all.
    judge([(b, v) for v, b in own.items() if not by_pair or (b in own and v != UNKNOWN)])
    cards, bases = list(by_pair.values()), {pair: basis_of(pair) for pair in by_pair}
    rows = [row for card in cards for row in scorecard_rows(card)]
    decisions = [msgspec.structs.asdict(entry) for entry in Log(workspace.decisions).entries]
    tables = {
        "release_scorecard": pa.Table.from_pylist(rows, SCORECARD),
        "release_decisions": pa.Table.from_pylist(decisions, DECISIONS),
        stored.TABLE: stored.stored_table(cards, bases),
    }
    return tables, len(by_pair.keys() - valid.keys())


def compared_pairs(db: Connection, release: Release) -> list[tuple[str, str]]:
    """The default pairs, and each version with its baseline. Call it after the verdicts."""
    own = [(b, candidate) for b, candidate in stored.read_stored(db) if b is not None]
    return list(dict.fromkeys([*default_pairs(db, release.baseline), *own]))


def _still_valid(
    db: Connection, workspace: Workspace, basis_of: Callable[[Pair], str]
) -> dict[Pair, Scorecard]:
    """The stored scorecards whose runs are untouched, and whose basis is the same."""
    if not is_incremental(db):
        return {}
    release, log = workspace.config.release, Log(workspace.decisions)
    changes, origins = find_changes(db, release), gated_origins(release)
    nameless = [("production", UNKNOWN)] * release.gates_production
    return {
        pair: card
        for pair, last in stored.read_stored(db).items()
        if last.basis_id == basis_of(pair)
        if changes.spares([*product(origins, filter(None, pair)), *nameless])
        if (card := last.scorecard(log))
    }


def _basis(db: Connection, workspace: Workspace) -> Callable[[Pair], str]:
    """For each pair, a hash of what its scorecard rests on besides its runs and the config.

    For example, another version's value can widen a metric's range, and a label can make a judge
    trusted.
    """
    config, metrics = workspace.config, catalog(db)
    rules = rules_of(
        config, metrics, lambda text: redactor_of(workspace).text(text), own_metrics(db)
    )
    if not config.release.gates:
        rules += (success_rule(metric, config, metrics) for metric in sorted(SUCCESS_METRICS))
    judged = {
        rule.metric.removeprefix("judge."): metrics[rule.metric].scorer_versions
        for rule in rules
        if rule.metric.startswith("judge.") and rule.metric in metrics
    }
    graded = [grader.criterion for grader in load_graders(config, workspace.root).values()]
    judges = db.execute(_JUDGES, {"criteria": [*judged, *filter(None, graded)]}).fetchall()
    shared = [
        *(rules, judged, judges),
        [shortfall(db, criterion, version, config) for criterion, version, _ in judges],
        db.execute(f"select bit_xor(md5_number(t::varchar))::varchar from ({TASKS}) t").fetchall(),
        db.execute(REFUSED_TASK_FILES).fetchall(),
    ]
    scorers = [version for versions in judged.values() for version in versions]
    left_out = dict(db.execute(_LEFT_OUT, {"judges": scorers}).fetchall())
    unjudged = UnjudgedRecords(db, rules)
    return lambda pair: digest(
        msgspec.json.encode([shared, unjudged.basis(pair[1]), *map(left_out.get, pair)])
    )
