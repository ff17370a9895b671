"""Keeps the tables of diffs up to date, comparing only the tasks that tonight's batch bears on."""

from collections.abc import Sequence

import pyarrow as pa

from evalhouse.analyse.changes import TOUCHED_TASKS, find_changes, is_incremental
from evalhouse.analyse.diffs.overview import update_overviews
from evalhouse.analyse.diffs.suite import EXPIRED_TASKS
from evalhouse.analyse.diffs.table import SCHEMAS, compared_rows
from evalhouse.analyse.pairing.selection import SUITE_RUNS, Pair, versions_of
from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.storage.tables import replace_table, temporary

_KEY = "baseline, candidate, task_id"

_DUE = f"""
with pairs as (
    select unnest($baselines::varchar[]) as baseline, unnest($candidates::varchar[]) as candidate
),

new_pairs as (
    from pairs except select distinct baseline, candidate from compared_tasks
),

new_groups as (
    select distinct agent_version, task_id
    {SUITE_RUNS} and agent_version in (select unnest([baseline, candidate]) from new_pairs)
),

touched_groups as (
    select agent_version, task_id from {TOUCHED_TASKS} where origin = 'suite'
)

select {_KEY}
from new_pairs
inner join new_groups as old on baseline = old.agent_version
inner join new_groups as new using (task_id)
where candidate = new.agent_version

union

select {_KEY} from pairs inner join touched_groups on baseline = agent_version

union

select {_KEY} from pairs inner join touched_groups on candidate = agent_version

union

-- The arguments may have expired in a third version's run of the task.
select {_KEY} from compared_tasks where has_arguments != (task_id not in ({EXPIRED_TASKS}))

union

select {_KEY} from compared_tasks anti join pairs using (baseline, candidate)
"""

_IS_DUE = """
(agent_version, task_id) in (select unnest([baseline, candidate]), task_id from due_tasks)
"""


def update_diffs(db: Connection, pairs: Sequence[Pair], release: Release) -> int:
    """Update the tables. Returns how many tasks were compared, each once for every pair."""
    if is_incremental(db) and has_table(db, "compared_tasks"):
        changes = find_changes(db, release)
        touched = [version for origin, version in changes.touched if origin == "suite"]
        count = _compare_due(db, pairs)
    else:
        touched, count = versions_of(pairs), _compare_all(db, pairs)
    update_overviews(db, pairs, touched)
    return count


def _compare_all(db: Connection, pairs: Sequence[Pair]) -> int:
    tables = compared_rows(db, pairs)
    for name, rows in tables.items():
        replace_table(db, name, rows)
    return len(tables["compared_tasks"])


def _compare_due(db: Connection, pairs: Sequence[Pair]) -> int:
    baselines, candidates = ([pair[side] for pair in pairs] for side in (0, 1))
    lists = {"baselines": baselines, "candidates": candidates, "versions": versions_of(pairs)}
    with temporary(db, "due_tasks", _DUE, **lists):
        if not db.execute("from due_tasks limit 1").fetchall():
            return 0
        tables = compared_rows(db, pairs, _IS_DUE)
        counts = {name: _replace_due(db, name, tables[name]) for name in SCHEMAS}
    return counts["compared_tasks"]


def _replace_due(db: Connection, name: str, rows: pa.Table) -> int:
    db.register("new_rows", rows)
    db.execute(f"delete from {name} where ({_KEY}) in (from due_tasks)")
    added = db.execute(f"insert into {name} from new_rows semi join due_tasks using ({_KEY})")
    [(count,)] = added.fetchall()
    db.unregister("new_rows")
    return int(count)
