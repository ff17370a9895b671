"""Puts what no gate judges into a candidate's evidence and its ledger."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from msgspec import structs

from evalhouse.analyse.gates.evidence import Evidence, Rule, Stray, Unjudged
from evalhouse.analyse.gates.frame import Frame
from evalhouse.analyse.gates.ledger import Ledger, has_room
from evalhouse.analyse.gates.policy import POLICY
from evalhouse.analyse.gates.trust import former_scores
from evalhouse.analyse.gates.unjudged import production
from evalhouse.analyse.gates.unjudged.retired import retired_tasks
from evalhouse.analyse.gates.unjudged.retries import retried_tasks, versions_with_retries
from evalhouse.analyse.gates.unjudged.strays import strays_by_version
from evalhouse.analyse.gates.unjudged.unreadable import Unreadable, count_beside, unreadable_records
from evalhouse.analyse.versions.latest import outdone_runs
from evalhouse.core.storage.connections import Connection
from evalhouse.core.versions import UNKNOWN


class UnjudgedRecords:
    """Each version's stray runs and unreadable records, as far as they bear on these rules."""

    def __init__(self, db: Connection, rules: Sequence[Rule]) -> None:
        self._db, self._rules = db, rules
        self._in_production = {rule.metric for rule in rules if rule.scope.origin == "production"}
        self._strays = strays_by_version(db)
        self._retrying = versions_with_retries(db)
        # A gate on the policy in production says how many violations there may be.
        self._breaking = (
            {} if POLICY in self._in_production else production.production_violations(db)
        )
        self._unreadable = cache(self._read_unreadable)
        self._violations = cache(self._read_violations)
        self._outdone = cache(partial(outdone_runs, db))
        self.nameless = cache(self._read_nameless)

    def basis(self, version: str) -> object:
        """All that is read here on a version, apart from the values of runs."""
        found = self._unreadable(version), self._violations(version), self.nameless(version)
        return self._strays[version], *found

    def completed(self, ledger: Ledger, version: str) -> Ledger:
        """The ledger with the counts of what was not judged."""
        unreadable = sum(each.records for each in self._unreadable(version))
        return replace(ledger, unreadable=unreadable, **self._strays[version].counts)

    def added_to(self, evidence: Evidence) -> Evidence:
        """The evidence with what can bear on its verdict, so that junk undoes no resolution."""
        db, version = self._db, evidence.candidate
        strays, unreadable = self._strays[version], self._unreadable(version)
        orphans, retired = strays.counts["orphaned"], strays.counts["retired"]
        has_gap = bool(unreadable or orphans) and has_room(Frame(evidence, "suite"), evidence.rules)
        judged = production.judged_runs(evidence) if unreadable else []
        unjudged = Unjudged(
            violations=self._violations(version),
            retired_tasks=retired_tasks(db, evidence) if retired else [],
            retried_tasks=retried_tasks(db, evidence) if version in self._retrying else [],
            unreadable_files=[each.file for each in unreadable if has_gap or each.names_an_attempt],
            # An orphan may also be of a task that was retired along with others that it ran.
            orphans=orphans if has_gap or retired or strays.may_have_declined else 0,
            production_gaps=count_beside(db, unreadable, judged),
            outdone_runs=self._outdone(version),
            former_baseline=former_scores(db, evidence),
            superseded_scores=production.superseded_scores(db, evidence),
            usual_nameless=[run for run, is_usual in self.nameless(version).items() if is_usual],
            late_metrics=sorted(m for m in self._in_production if m.startswith("outcome.")),
        )
        return structs.replace(evidence, unjudged=unjudged)

    def _read_unreadable(self, version: str) -> list[Unreadable]:
        has_retired_runs = self._strays[version].counts["retired"] > 0
        return unreadable_records(self._db, version, has_retired_runs=has_retired_runs)

    def _read_nameless(self, version: str) -> dict[str, bool]:
        return production.nameless_runs(self._db, version) if self._in_production else {}

    def _read_violations(self, version: str) -> list[Stray]:
        """Those among its strays, and those of its latest production runs."""
        own, nameless = self._breaking.get(version, {}), self._breaking.get(UNKNOWN, {})
        recent = production.recent_runs(self._db, version, self._rules) if own else []
        attempts = {each for run in recent for each in own.get(run, ())}
        attempts |= {each for run in self.nameless(version) for each in nameless.get(run, ())}
        strays = self._strays[version].violations
        attempts -= {stray.run_id for stray in strays}
        return [*strays, *(Stray("production", run_id) for run_id in sorted(attempts))]
