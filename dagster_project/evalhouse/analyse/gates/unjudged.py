"""Reads what may belong to a version, and is none of the runs that its gates judge.

An *orphaned* run is a broken trace that names no task, or a suite run that names no version. A
*superseded* attempt was replaced by a retry under the same id. A *retired* run's task has left
tasks/. An *unreadable* record is a trace record that was rejected.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from evalhouse.analyse.gates.evidence import Evidence, RetiredTask, Stray, Unjudged
from evalhouse.analyse.gates.frame import Frame
from evalhouse.analyse.gates.ledger import Ledger, count_attempts
from evalhouse.analyse.metrics import stored_name
from evalhouse.core.storage.connections import Connection
from evalhouse.core.versions import UNKNOWN

# A run without a version may be that of any version with suite runs in its file. In a file that
# names no version, it may be that of any version whose suite was not run on other days.
_STRAYS = """
with orphans as (
    select run_id, agent_version, source_file, started_at
    from agent_runs
    where origin = 'production' and task_id is null and trace_status != 'ok'
),

nameless as (
    select run_id, source_file, started_at from orphans where agent_version = $unknown
    union all
    select run_id, source_file, started_at
    from agent_runs
    anti join (from tasks where is_retired) using (task_id)
    where agent_version = $unknown and (origin = 'suite' or task_id is not null)
),

named_runs as not materialized (
    from agent_runs where agent_version != $unknown
),

sittings as (
    select
        agent_version,
        min(started_at) - interval 1 day as earliest,
        max(started_at) + interval 1 day as latest,
    from named_runs
    where origin = 'suite'
    group by agent_version
),

strays as (
    select agent_version, 'orphaned' as kind, run_id from orphans
    union
    select files.agent_version, 'orphaned', run_id
    from nameless
    inner join (select distinct agent_version, source_file from named_runs where origin = 'suite')
        as files using (source_file)
    union
    select sittings.agent_version, 'orphaned', run_id
    from (from nameless anti join named_runs using (source_file))
    inner join sittings on (started_at between earliest and latest) is not false
    union
    select agent_version, 'retired', run_id
    from eval_records
    where origin = 'suite' and is_task_retired
    union
    select agent_version, 'superseded', run_id
    from agent_runs
    where origin = 'superseded' and task_id is not null
),

violations as (
    select distinct run_id, true as is_violation
    from run_grades
    semi join strays using (run_id)
    where dimension = 'policy' and verdict = 'fail'
)

select agent_version, kind, count(*), list(run_id order by run_id) filter (is_violation)
from strays
left join violations using (run_id)
group by all
order by all
"""

_UNREADABLE = """
select file, count(*) from rejected_records where kind = 'traces' group by file order by file
"""

# A file without a readable run may be anyone's.
_UNREADABLE_IN_PRODUCTION = """
select count(*)
from rejected_records
where kind = 'traces' and (
    file in (select source_file from agent_runs where run_id in (select unnest($runs::varchar[])))
    or file not in (select source_file from agent_runs)
)
"""

_RETIRED_TASKS = """
with runs as (
    select run_id, task_id, agent_version = $candidate as is_candidate, has_crashed
    from eval_records
    where origin = 'suite' and is_task_retired and agent_version in ($baseline, $candidate)
),

scores as (
    select
        task_id,
        metric,
        avg(coalesce(value, if(has_crashed, 0, null))) filter (not is_candidate) as before,
        avg(coalesce(value, if(has_crashed, 0, null))) filter (is_candidate) as after,
    from runs
    cross join (select unnest($metrics::varchar[]) as metric)
    left join run_metrics using (run_id, metric)
    group by all
),

cohorts as (
    select task_id, list_sort(list(distinct [cohort, cohort_value])) as cohorts
    from runs
    inner join run_cohorts using (run_id)
    where cohort != 'day'
    group by task_id
)

select task_id, metric, round(before, 9), round(after, 9), coalesce(cohorts, [])
from scores
left join cohorts using (task_id)
where after is not null
order by task_id, metric
"""


class UnjudgedRecords:
    """Each version's orphaned, superseded and retired runs, and the unreadable records."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._unreadable: dict[str, int] = dict(db.execute(_UNREADABLE).fetchall())
        self._counts = defaultdict[str, Counter[str]](Counter)
        self._violations = defaultdict[str, list[Stray]](list)
        for version, kind, count, runs in db.execute(_STRAYS, {"unknown": UNKNOWN}).fetchall():
            self._counts[version][kind] = count
            self._violations[version] += (Stray(kind, run_id) for run_id in runs or ())

    def basis(self, version: str) -> object:
        """All that is read here on a version, apart from the values of its own runs."""
        return self._unreadable, self._counts[version], self._violations[version]

    def ledger(self, evidence: Evidence) -> Ledger:
        return replace(
            count_attempts(Frame(evidence, "suite"), evidence.rules),
            unreadable=sum(self._unreadable.values()),
            **self._counts[evidence.candidate],
        )

    def added_to(self, evidence: Evidence) -> Evidence:
        """The evidence with what can bear on its verdict, so that junk undoes no resolution."""
        has_gap_to_fill = bool(self._unreadable) and self.ledger(evidence).absent > 0
        production = evidence.side(evidence.candidate, "production")
        unjudged = Unjudged(
            violations=self._violations[evidence.candidate],
            retired_tasks=self._retired_tasks(evidence),
            unreadable_files=list(self._unreadable) if has_gap_to_fill else [],
            production_gaps=self._production_gaps(production.run_ids) if production else 0,
        )
        return structs.replace(evidence, unjudged=unjudged)

    def _production_gaps(self, run_ids: Sequence[str]) -> int:
        if not self._unreadable:
            return 0
        [(count,)] = self._db.execute(_UNREADABLE_IN_PRODUCTION, {"runs": run_ids}).fetchall()
        return int(count)

    def _retired_tasks(self, evidence: Evidence) -> list[RetiredTask]:
        if not self._counts[evidence.candidate]["retired"]:
            return []
        metrics = sorted({stored_name(r.metric) for r in evidence.rules if not r.is_default_floor})
        asked = {"baseline": evidence.baseline, "candidate": evidence.candidate, "metrics": metrics}
        return [
            RetiredTask(task, metric, before, after, [(name, value) for name, value in cohorts])
            for task, metric, before, after, cohorts in self._db.execute(
                _RETIRED_TASKS, asked
            ).fetchall()
        ]
