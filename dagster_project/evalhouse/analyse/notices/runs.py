"""Checks on the runs: whether they are whole, and can be told apart and compared."""

from collections.abc import Iterator

from evalhouse.analyse.notices.notice import Level, Notice
from evalhouse.core.storage.connections import Connection
from evalhouse.core.text import counted
from evalhouse.core.workspace import Workspace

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


def runs_have_versions(db: Connection, _: Workspace) -> Iterator[Notice]:
    """Every run says which version of the agent made it."""
    [(count, file)] = db.execute(
        "select count(*), min(source_file) from agent_runs "
        "where agent_version = 'unknown' and superseded_by is null"
    ).fetchall()
    if count:
        yield Notice(
            f"No version on {counted(count, 'run')}, filed under 'unknown'.",
            "Record agent_version in the traces, or set it in evalhouse.yml:",
            f"sources:\n  - path: {file}\n    set: {{agent_version: v1}}",
        )


def runs_are_sound(db: Connection, _: Workspace) -> Iterator[Notice]:
    """Notes the runs that share an id, and the traces that are incomplete or malformed."""
    [(shared, shared_id, broken)] = db.execute(
        """
        select
            count(*) filter (run_id != trace_id),
            min(run_id) filter (run_id != trace_id),
            count(*) filter (trace_status != 'ok'),
        from agent_runs
        where superseded_by is null
        """
    ).fetchall()
    if shared:
        yield Notice(
            f"Different runs share a run_id. All {shared:,} are kept, with the version, task and "
            "trial added to the id.",
            "Labels must name that longer id.",
            examples=(shared_id,),
            level=Level.NOTE,
        )
    if broken:
        yield Notice(
            f"Incomplete or malformed: {counted(broken, 'trace')}.",
            "Most graders abstain on them. See why with:",
            'evalhouse sql "select run_id, trace_status_reason from agent_runs '
            "where trace_status != 'ok'\"",
            level=Level.NOTE,
        )


def runs_can_be_paired(db: Connection, workspace: Workspace) -> Iterator[Notice]:
    """Notes two versions that answered the same questions, but have no task ids to pair them."""
    where, snippet = "evalhouse.yml", "sources:\n  - path: inbox/traces\n    "
    if workspace.config.sources:  # a file belongs to its first source, so one more may do nothing
        where, snippet = "each entry of `sources` that their files use, or to a new one", ""
    for first, second in db.execute(_SHARED_INPUTS).fetchall():
        yield Notice(
            f"The runs of {first} and {second} have no task_id, but mostly share their first user "
            "messages.",
            f"To pair them on those, add this to {where}:",
            f"{snippet}fields: {{task_id: input}}",
            level=Level.NOTE,
        )
