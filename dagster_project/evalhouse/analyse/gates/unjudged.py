"""Reads what may belong to a version, and is none of the runs that its gates judge.

An *orphaned* run is a broken trace that names no task, a suite run that names no version, or a
violation that came with the suite in a trace of its own. A *superseded* attempt was replaced by a
retry under the same id. A *retired* run's task has left tasks/. An *unreadable* record is a trace
record that was rejected.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec import structs

from evalhouse.analyse.gates.evidence import Evidence, RetiredTask, Stray, Unjudged
from evalhouse.analyse.gates.frame import Frame
from evalhouse.analyse.gates.ledger import Ledger, count_attempts, has_room
from evalhouse.analyse.gates.policy import POLICY
from evalhouse.analyse.gates.retries import retried_tasks, versions_with_retries
from evalhouse.analyse.metrics import stored_name
from evalhouse.analyse.periods.choosing import latest
from evalhouse.analyse.periods.period import window_length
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
        min(started_at) as began_at,
        min(load_order) as first_load,
    from named_runs
    where origin = 'suite'
    group by agent_version
),

-- A sub-agent or a tool server that lost the trace's context leaves a whole trace with no task.
detached as (
    select run_id, agent_version, source_file, started_at
    from agent_runs
    semi join (from run_grades where dimension = 'policy' and verdict = 'fail') using (run_id)
    where origin = 'production' and task_id is null and (attributes ->> 'origin') is null
),

suite_files as (
    select source_file, unnest(list(distinct agent_version) filter (origin = 'suite')) as version
    from agent_runs
    semi join detached using (source_file)
    group by source_file
    having 2 * count_if(origin = 'suite') >= count(*)
),

strays as (
    select agent_version, 'orphaned' as kind, run_id from orphans
    union
    select version, 'orphaned', run_id
    from detached
    inner join suite_files using (source_file)
    where agent_version in (version, $unknown)
    union
    select suite.agent_version, 'orphaned', detached.run_id
    from detached
    inner join (from named_runs where origin = 'suite') as suite
        on detached.agent_version = suite.agent_version
        and epoch_ms(detached.started_at) - epoch_ms(suite.started_at) between 0 and latency_ms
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
),

-- Failures that came after a version's suite may be a later sitting that forgot to give the name.
nameless_failures as (
    select run_id, started_at, load_order, true as has_failed
    from agent_runs
    semi join (
        from eval_records where agent_version = $unknown and 0 in (grade_task, outcome_success)
    ) using (run_id)
)

select
    agent_version,
    kind,
    count(*),
    list(run_id order by run_id) filter (is_violation),
    bool_or(has_failed and coalesce(started_at >= began_at, load_order >= first_load)),
from strays
left join violations using (run_id)
left join nameless_failures using (run_id)
left join sittings using (agent_version)
group by all
order by all
"""

_REJECTED = "from rejected_records where kind = 'traces'"

# A record that names only other versions is theirs. A file of the version's suite runs that is cut
# off, or holds an orphan, may have lost whole trials, which leave no gap. So may a file that is cut
# off before its first whole run, if its record or its name gives a version without
# production runs.
_UNREADABLE = f"""
with records as (
    select row_number() over () as record, file, is_cut_off, mentions {_REJECTED}
),

suite as (
    select run_id, trace_id, task_id
    from agent_runs
    where origin = 'suite' and agent_version = $version
),

suite_files as (
    select source_file as file, true as is_suite_file, bool_or(task_id is null) as has_orphan
    from agent_runs
    where source_file in (select file from records)
    group by source_file
    having bool_and(agent_version = $version and task_id is not null)
        filter (task_id is not null or trace_status = 'ok')
),

stumps as (
    select record, regexp_matches(file, '[/_-]' || regexp_escape($version) || '([/_-]|[.][^0-9])')
        as is_named
    from records
    where is_cut_off
        and len(mentions) > 0
        and file not in (select source_file from agent_runs where trace_status = 'ok')
        and $version not in (
            select agent_version from agent_runs where origin = 'production' and trace_status = 'ok'
        )
),

known as (
    select distinct
        md5('version ' || agent_version) as mention,
        if(agent_version = $version, 'version', 'other version') as kind,
    from agent_runs
    union all
    select md5('run ' || unnest([run_id, trace_id])), 'run' from suite
    union all
    select md5('task ' || task_id), 'task'
    from (select task_id from suite union select task_id from tasks)
),

named as (
    select record, list(distinct kind) as kinds
    from (select record, unnest(mentions) as mention from records)
    inner join known using (mention)
    group by record
)

select
    file,
    count(*),
    bool_or(
        'run' in kinds
        or ('version' in kinds and 'task' in kinds)
        or (is_suite_file and ('version' in kinds or is_cut_off))
        or (is_suite_file and len(mentions) > 0 and $has_retired_runs)
        or (stumps.record is not null and ('version' in kinds or stumps.is_named))
        or has_orphan
    ) is true,
from records
left join suite_files using (file)
left join named using (record)
left join stumps using (record)
where ('other version' in kinds and not list_has_any(kinds, ['version', 'run'])) is not true
group by file
order by file
"""

_OTHERS_FILES = """
select source_file
from agent_runs
where list_contains($files, source_file)
group by source_file
having not bool_or(run_id in (select unnest($runs::varchar[])))
"""

_PRODUCTION_VIOLATIONS = """
select run_id
from eval_records
where origin = 'production' and agent_version = ? and grade_policy = 0 and trace_status = 'ok'
order by run_id
"""

# A failed attempt counts against its retired task even if a retry has superseded it.
_RETIRED_TASKS = """
with kept as (
    select
        run_id,
        task_id,
        agent_version = $candidate as is_candidate,
        has_crashed or (is_candidate and trace_status != 'ok') as has_failed,
    from eval_records
    where origin = 'suite' and is_task_retired and agent_version in ($baseline, $candidate)
),

runs as (
    from kept
    union all
    select failed.run_id, kept.task_id, true, true
    from (
        from agent_runs
        semi join (from run_grades where dimension = 'task' and verdict = 'fail') using (run_id)
    ) as failed
    inner join kept on failed.superseded_by = kept.run_id
    where kept.is_candidate
),

scores as (
    select
        task_id,
        metric,
        avg(coalesce(value, if(has_failed, 0, null))) filter (not is_candidate) as before,
        avg(coalesce(value, if(has_failed, 0, null))) filter (is_candidate) as after,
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


class _Unreadable(NamedTuple):
    """A file's rejected trace records that may be a version's."""

    file: str
    records: int
    names_an_attempt: bool
    """Whether what is left of one, or its file, shows it to be of the version's suite."""


class UnjudgedRecords:
    """Each version's orphaned, superseded and retired runs, and its unreadable records."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        self._has_rejections = bool(db.execute(f"{_REJECTED} limit 1").fetchall())
        self._unreadable = cache(self._read_unreadable)
        self._retrying = versions_with_retries(db)
        self._counts = defaultdict[str, Counter[str]](Counter)
        self._violations = defaultdict[str, list[Stray]](list)
        self._may_have_declined = set[str]()
        strays = db.execute(_STRAYS, {"unknown": UNKNOWN}).fetchall()
        for version, kind, count, runs, has_later_failure in strays:
            if has_later_failure and kind == "orphaned" and version != UNKNOWN:
                self._may_have_declined.add(version)
            self._counts[version][kind] = count
            self._violations[version] += (Stray(kind, run_id) for run_id in runs or ())

    def basis(self, version: str) -> object:
        """All that is read here on a version, apart from the values of its own runs."""
        strays = self._counts[version], self._violations[version]
        return self._unreadable(version), *strays, version in self._may_have_declined

    def ledger(self, evidence: Evidence) -> Ledger:
        return replace(
            count_attempts(Frame(evidence, "suite"), evidence.rules),
            unreadable=sum(each.records for each in self._unreadable(evidence.candidate)),
            **self._counts[evidence.candidate],
        )

    def added_to(self, evidence: Evidence) -> Evidence:
        """The evidence with what can bear on its verdict, so that junk undoes no resolution."""
        unreadable = self._unreadable(evidence.candidate)
        counts = self._counts[evidence.candidate]
        orphans = counts["orphaned"]
        has_gap = bool(unreadable or orphans) and has_room(Frame(evidence, "suite"), evidence.rules)
        has_retries = evidence.candidate in self._retrying
        # An orphan may also be of a task that was retired along with others that it ran.
        could_matter = has_gap or counts["retired"] or evidence.candidate in self._may_have_declined
        unjudged = Unjudged(
            violations=[*self._violations[evidence.candidate], *self._ungated_violations(evidence)],
            retired_tasks=self._retired_tasks(evidence),
            retried_tasks=retried_tasks(self._db, evidence) if has_retries else [],
            unreadable_files=[each.file for each in unreadable if has_gap or each.names_an_attempt],
            orphans=orphans if could_matter else 0,
            production_gaps=self._production_gaps(evidence),
        )
        return structs.replace(evidence, unjudged=unjudged)

    def _read_unreadable(self, version: str) -> list[_Unreadable]:
        if not self._has_rejections:
            return []
        asked = {
            "version": version,
            "has_retired_runs": self._counts[version]["retired"] > 0,
        }
        return [_Unreadable(*row) for row in self._db.execute(_UNREADABLE, asked).fetchall()]

    def _production_gaps(self, evidence: Evidence) -> int:
        """The unreadable records, but for those in a file of runs none of which is judged."""
        unreadable = self._unreadable(evidence.candidate)
        if not unreadable or not (runs := _judged_in_production(evidence)):
            return 0
        asked = {"files": [each.file for each in unreadable], "runs": runs}
        others = {file for (file,) in self._db.execute(_OTHERS_FILES, asked).fetchall()}
        return sum(each.records for each in unreadable if each.file not in others)

    def _ungated_violations(self, evidence: Evidence) -> list[Stray]:
        """The judged production runs that break the policy, unless a gate says how many may."""
        gated = {rule.metric for rule in evidence.rules if rule.scope.origin == "production"}
        if not gated or POLICY in gated:
            return []
        found = self._db.execute(_PRODUCTION_VIOLATIONS, [evidence.candidate]).fetchall()
        named = {stray.run_id for stray in self._violations[evidence.candidate]}
        judged = set(_judged_in_production(evidence) if found else ()) - named
        return [Stray("production", run_id) for (run_id,) in found if run_id in judged]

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


def _judged_in_production(evidence: Evidence) -> list[str]:
    """The candidate's runs in the longest window of any production gate, or without a time."""
    if not (side := evidence.side(evidence.candidate, "production")):
        return []
    times = np.frombuffer(side.times, dtype="<f8")
    windows = (window_length(r.window) for r in evidence.rules if r.scope.origin == side.origin)
    return list(compress(side.run_ids, latest(times, max(windows)).holds(times) | np.isnan(times)))
