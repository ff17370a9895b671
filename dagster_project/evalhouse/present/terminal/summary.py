"""What a user should know about the published warehouse, and what to run next."""

import shlex
from collections.abc import Iterator

from evalhouse.analyse.health.checks import CHECKS
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted
from evalhouse.core.versions import ordered_versions
from evalhouse.core.workspace import Workspace

_SHOWN = 5

# Of the version with fewer distinct inputs, how many does another version have too?
_SHARED_INPUTS = """
with inputs as (
    select distinct agent_version, hash(input) as input from agent_runs
    where task_id is null and input is not null
),
sizes as (select agent_version, count(*) as size from inputs group by all)
select a.agent_version, b.agent_version
from inputs as a
inner join inputs as b on a.input = b.input and a.agent_version < b.agent_version
inner join sizes as a_size on a.agent_version = a_size.agent_version
inner join sizes as b_size on b.agent_version = b_size.agent_version
group by a.agent_version, b.agent_version, a_size.size, b_size.size
having count(*) > least(a_size.size, b_size.size) / 2
order by all
limit 1
"""


def contents(db: Connection) -> str:
    [(runs, versions, tasks)] = db.execute(
        "select count(*), count(distinct agent_version), count(distinct task_id) from agent_runs"
    ).fetchall()
    return f"{counted(runs, 'run')} of {counted(versions, 'version')} on {counted(tasks, 'task')}"


def notices(db: Connection, workspace: Workspace) -> Iterator[str]:
    """Each names something that keeps data out of the results, and its remedy."""
    yield from _rejections(db)
    yield from _run_notices(db)
    yield from _pairing_notices(db, workspace)
    for check in CHECKS:
        yield from (f"Warning: {warning}" for warning in check(db, workspace))


def next_step(db: Connection) -> str:
    versions = [each for each in ordered_versions(db) if each != "unknown"]
    if len(versions) > 1:
        return f"evalhouse gate {shlex.quote(versions[-1])}"
    if db.execute("select 1 from agent_runs limit 1").fetchall():
        return "evalhouse sql \"from eval_aggregates where cohort = 'all'\""
    return "put trace files in inbox/traces/, then run evalhouse build"


def _rejections(db: Connection) -> Iterator[str]:
    rows = db.execute(
        "select file, line, reason, count(*) over () from rejected_records order by all limit ?",
        [_SHOWN],
    ).fetchall()
    if rows:
        lines = [
            f"  {file}{f':{line}' if line else ''}: {reason}" for file, line, reason, _ in rows
        ]
        if rows[0][3] > _SHOWN:
            lines.append('  See them all with: evalhouse sql "from rejected_records"')
        yield "\n".join([f"Rejected {counted(rows[0][3], 'record')}; the rest is loaded.", *lines])


def _run_notices(db: Connection) -> Iterator[str]:
    [(unknown, unknown_file, broken, shared, shared_id)] = db.execute(
        """
        select
            count(*) filter (agent_version = 'unknown'),
            min(source_file) filter (agent_version = 'unknown'),
            count(*) filter (trace_status != 'ok'),
            count(*) filter (run_id != trace_id),
            min(run_id) filter (run_id != trace_id),
        from agent_runs
        """
    ).fetchall()
    if unknown:
        yield (
            f"No version on {counted(unknown, 'run')}, filed under 'unknown'. Record agent_version "
            "in the traces, or set it in evalhouse.yml:\n"
            f"  sources:\n    - path: {unknown_file}\n      set: {{agent_version: v1}}"
        )
    if shared:
        yield (
            f"Different runs share a run_id. All {shared:,} are kept, with the version, task and "
            f"trial added to the id, as in '{shared_id}'. Labels must name that longer id."
        )
    if broken:
        yield (
            f"Incomplete or malformed: {counted(broken, 'trace')}. See why with: evalhouse sql "
            "\"select run_id, trace_status_reason from agent_runs where trace_status != 'ok'\""
        )


def _pairing_notices(db: Connection, workspace: Workspace) -> Iterator[str]:
    """Only the first source that matches a file applies, so one more might change nothing."""
    for first, second in db.execute(_SHARED_INPUTS).fetchall():
        remedy = "add to evalhouse.yml:\n  sources:\n    - path: inbox/traces"
        if workspace.config.sources:
            remedy = "add this to each entry of `sources` that their files use, or to a new one:"
        yield (
            f"The runs of {first} and {second} have no task_id, but mostly share their first user "
            f"messages. To pair them on those, {remedy}\n      fields: {{task_id: input}}"
        )
