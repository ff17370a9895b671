"""Adds to the batch the runs that have no new input, but whose signals may change."""

import pyarrow as pa

from evalhouse.core.config.feedback import Feedback
from evalhouse.core.storage.changes import CHANGED_RUNS, add_to_batch
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import create_internal_table, described

_SEARCHED_RUNS = described(
    "One row per run of a conversation, as the last search for feedback saw it.",
    run_id=(pa.string(), "The run."),
    conversation_id=(pa.string(), "Its conversation then. A run that is sent again may leave it."),
)
_SEARCHED_UNTIL = described(
    "One row, about the last search for feedback.",
    newest_at=(pa.timestamp("us", tz="UTC"), "When the newest production run began. Null if none."),
)
_NEWEST = "select max(started_at) from agent_runs where origin = 'production'"

_CONVERSATIONS = f"""
create or replace temp table affected_conversations as
with clocks as (select (from internal.searched_until) as former, ({_NEWEST}) as present)

select conversation_id from agent_runs semi join {CHANGED_RUNS} using (run_id)

union

select conversation_id from internal.searched_runs semi join {CHANGED_RUNS} using (run_id)

union

-- Runs whose wait for a reply ended between the last search and this one may now be abandoned.
select conversation_id
from agent_runs, clocks
where
    origin = 'production'
    and started_at + to_minutes($minutes) > least(former, present)
    and started_at + to_minutes($minutes) <= greatest(former, present)
"""
# The conversations are a table so that DuckDB knows how few they are, and holds them in memory
# rather than all runs.
_THEIR_RUNS = "from agent_runs semi join affected_conversations using (conversation_id)"

_REMEMBER = f"""
begin;
delete from internal.searched_runs where run_id in (from {CHANGED_RUNS});
insert into internal.searched_runs
select run_id, conversation_id
from agent_runs
semi join {CHANGED_RUNS} using (run_id)
where conversation_id is not null;

delete from internal.searched_until;
insert into internal.searched_until {_NEWEST};
commit;
"""


def widen_batch(db: Connection, settings: Feedback) -> None:
    """Make the batch hold whole conversations, since a new run can complain of an old one."""
    create_internal_table(db, "searched_runs", _SEARCHED_RUNS)
    create_internal_table(db, "searched_until", _SEARCHED_UNTIL)
    if db.execute(f"from agent_runs anti join {CHANGED_RUNS} using (run_id) limit 1").fetchall():
        db.execute(_CONVERSATIONS, {"minutes": settings.abandoned_after_minutes})
        add_to_batch(db, _THEIR_RUNS)
    db.execute(_REMEMBER)
