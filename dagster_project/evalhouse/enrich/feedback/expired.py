"""Signals in messages that have expired: they stay as they were, without their words."""

from evalhouse.core.config.privacy import EXPIRED
from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection

# The runs whose signals are kept in `raw.kept_signals`, and are not searched for again.
SETTLED_RUNS = """
create or replace temp table settled_runs as
select run_id, record_id, searched_signals
from agent_runs
inner join raw.kept_runs on kept_as = record_id
where searched_signals is not null
"""
_RECALL = f"""
delete from scratch.main.extracted_signals
where coalesce(said_in_run_id, run_id) in (select run_id from settled_runs);

insert into scratch.main.extracted_signals by name
select *
from (
    select
        coalesce(other_run_id, run_id) as run_id,
        signal,
        strength,
        '{EXPIRED}' as evidence,
        if(is_said, '{EXPIRED}', null) as text,
        if(is_said, settled_runs.run_id, null) as said_in_run_id,
        message_position,
        extractor_version,
    from raw.kept_signals
    inner join settled_runs using (record_id)
)
semi join {CHANGED_RUNS} using (run_id);

delete from scratch.main.signal_searches where run_id in (select run_id from settled_runs);

insert into scratch.main.signal_searches
select run_id, searched_signals from settled_runs semi join {CHANGED_RUNS} using (run_id);
"""


def recall_signals(db: Connection) -> None:
    """Put the kept signals in place of those that were extracted from the same runs."""
    db.execute(SETTLED_RUNS)
    db.execute(_RECALL)
