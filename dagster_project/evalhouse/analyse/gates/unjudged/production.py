"""Reads what a version did in production that its judged runs do not show."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from evalhouse.analyse.gates.evidence import Evidence, Rule, Score
from evalhouse.analyse.gates.sides import times_of
from evalhouse.analyse.gates.unjudged.attempts import query_attempts
from evalhouse.analyse.periods.choosing import latest
from evalhouse.analyse.periods.period import RUN_TIME, window_length
from evalhouse.core.arrays import Floats
from evalhouse.core.config.release import DEFAULT_WINDOW
from evalhouse.core.storage.connections import Connection
from evalhouse.core.versions import UNKNOWN

_VIOLATIONS = """
select judged.agent_version, judged.run_id, list(attempts.run_id order by attempts.run_id)
from (
    from agent_runs
    semi join (from run_grades where dimension = 'policy' and verdict = 'fail') using (run_id)
) as attempts
inner join (from agent_runs where origin = 'production') as judged
    on coalesce(attempts.superseded_by, attempts.run_id) = judged.run_id
group by all
order by all
"""

_TIMES = f"""
select run_id, {RUN_TIME} as time
from eval_records
where origin = 'production' and agent_version = $version
"""

_RETRIED = "origin = 'production' and run_id in (select superseded_by from agent_runs)"
_SUPERSEDED = """
select superseded_by, metric, score
from attempts
where superseded_by is not null and score is not null
order by all
"""

# A run without a version may be that of any version which had begun, and which no newer one had
# relieved. Those are *usual* that the week before the version would lead one to expect, counting
# failed runs and others apart.
_NAMELESS = f"""
with runs as not materialized (
    select
        run_id,
        agent_version,
        agent_version = $unknown as is_nameless,
        nullif({RUN_TIME}, 'nan'::double) as time,
        agent_runs.loaded_at,
        (has_crashed or trace_status != 'ok' or 0 in (grade_task, outcome_success)) is true
            as has_failed,
    from eval_records
    inner join (select run_id, loaded_at from agent_runs) as agent_runs using (run_id)
    where origin = 'production'
),

stints as (
    select agent_version, min(time) as first, max(time) as last, min(loaded_at) as first_loaded_at
    from runs
    where not is_nameless
    group by agent_version
),

own as (
    select
        own.*,
        if(count(newer.first) > 0, greatest(min(newer.first), own.last), null) as relieved,
    from (from stints where agent_version = $version) as own
    left join stints as newer on newer.first > own.first
    group by own.agent_version, own.first, own.last, own.first_loaded_at
),

placed as (
    select
        runs.*,
        coalesce(
            time >= first and (time >= relieved) is not true, loaded_at >= first_loaded_at
        ) as is_during,
        time >= first - {window_length(DEFAULT_WINDOW)} and time < first as is_before,
    from runs, own
),

growth as (
    select count_if(is_during) / nullif(count_if(is_before), 0) as factor
    from placed
    where not is_nameless
),

expected as (
    select has_failed, count_if(is_before) * any_value(factor) as runs
    from placed, growth
    where is_nameless
    group by has_failed
)

select run_id, (row_number() over (partition by has_failed order by md5(run_id)) <= runs) is true
from placed
inner join expected using (has_failed)
where is_nameless and is_during
order by run_id
"""

Violations = dict[str, dict[str, list[str]]]
"""By version and production run: those of its attempts that break the policy."""


def production_violations(db: Connection) -> Violations:
    found: Violations = {}
    for version, run_id, attempts in db.execute(_VIOLATIONS).fetchall():
        found.setdefault(version, {})[run_id] = attempts
    return found


def recent_runs(db: Connection, version: str, rules: Sequence[Rule]) -> list[str]:
    """The version's production runs in the rules' longest window, settled or not."""
    runs = db.sql(_TIMES, params={"version": version}).to_arrow_table()
    return _in_window(runs["run_id"].to_pylist(), runs["time"].to_numpy(), rules)


def judged_runs(evidence: Evidence) -> list[str]:
    """The candidate's runs in the longest window of any production gate."""
    if not (side := evidence.side(evidence.candidate, "production")):
        return []
    return _in_window(side.run_ids, times_of(side), evidence.rules)


def nameless_runs(db: Connection, version: str) -> dict[str, bool]:
    """The production runs without a version that may be this one's, and whether each is usual."""
    any_run = "select 1 from eval_records where origin = 'production' and agent_version = ? limit 1"
    if not db.execute(any_run, [UNKNOWN]).fetchall():
        return {}
    return dict(db.execute(_NAMELESS, {"version": version, "unknown": UNKNOWN}).fetchall())


def superseded_scores(db: Connection, evidence: Evidence) -> list[Score]:
    """What each attempt scored that a production run has superseded, under that run's id."""
    rules = evidence.rules_on("production")
    return [Score(*row) for row in query_attempts(db, evidence, rules, _RETRIED, _SUPERSEDED)]


def _in_window(run_ids: Sequence[str], times: Floats, rules: Sequence[Rule]) -> list[str]:
    """Runs without a time count. With no gate on production, the window is the default one."""
    windows = [rule.window for rule in rules if rule.scope.origin == "production"]
    longest = max(map(window_length, windows or [DEFAULT_WINDOW]))
    return list(compress(run_ids, latest(times, longest).holds(times) | np.isnan(times)))
