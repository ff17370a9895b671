"""Adds to tonight's batch the runs whose signals can change although they did not."""

from evalhouse.core.config.feedback import Feedback
from evalhouse.core.storage.changes import CHANGED_RUNS, mark_changed
from evalhouse.core.storage.connections import Connection

# At this point of a build, eval_records still shows the night before.
_CONVERSATIONS = f"""
create or replace temp table affected_conversations as
with clocks as (
    select (select max(started_at) from eval_records where origin = 'production') as former,
        (select max(started_at) from agent_runs where origin = 'production') as present
)

select conversation_id from agent_runs semi join {CHANGED_RUNS} using (run_id)

union

select conversation_id from eval_records semi join {CHANGED_RUNS} using (run_id)

union

-- Newer runs show that these have stayed silent.
select conversation_id
from agent_runs, clocks
where
    origin = 'production'
    and started_at + to_minutes($minutes) > least(former, present)
    and started_at + to_minutes($minutes) <= greatest(former, present)
"""
# As a table they have a known size. Else DuckDB would hold all runs in memory, and not these.
_THEIR_RUNS = "from agent_runs semi join affected_conversations using (conversation_id)"


def widen_batch(db: Connection, settings: Feedback) -> None:
    """Make the batch hold whole conversations, since a new run can complain of an old one."""
    if db.execute(f"from agent_runs anti join {CHANGED_RUNS} using (run_id) limit 1").fetchall():
        db.execute(_CONVERSATIONS, {"minutes": settings.abandoned_after_minutes})
        mark_changed(db, _THEIR_RUNS)
