"""The other ids under which a label, judgment, feedback event or outcome finds its run."""

from evalhouse.core.conversations import CONVERSATION_PREFIX, stored_name_sql
from evalhouse.core.storage.changes import (
    CHANGED_RUNS,
    CONVERSATION_TRACES,
    RUN_ALIASES,
    add_to_batch,
)
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import TEXT, create_internal_table, described

_SCHEMA = described(
    "One row per other id that a remark may give for a run.",
    alias=(TEXT, "A later trace of the run, or the conversation whose last run it is."),
    run_id=(TEXT, "The run."),
)
_NAMED = " union ".join(
    f"select run_id as alias from raw.{table} where starts_with(run_id, '{CONVERSATION_PREFIX}')"
    for table in ("labels", "judgments", "feedback", "outcomes")
)
_ALIASES = f"""
delete from {RUN_ALIASES};

insert into {RUN_ALIASES}
with named as ({_NAMED}),

last_runs as (
    select {{name}} as alias, arg_max(run_id, (coalesce(started_at, '-infinity'), turn, run_id))
    from {CONVERSATION_TRACES}
    where exists (from named)
    group by alias
)

select turn_id as alias, run_id from {CONVERSATION_TRACES} where trace_number > 1
union all
from last_runs semi join named using (alias)
"""
# What has waited under an alias for its run is published under that alias until now.
_AFFECTED = f"""
select unnest([alias, run_id]) as run_id
from {RUN_ALIASES}
where alias in (from {CHANGED_RUNS}) or run_id in (from {CHANGED_RUNS})
"""


def list_aliases(db: Connection, key: bytes) -> None:
    """Write `RUN_ALIASES`: a run's later traces, and a conversation for its last run."""
    create_internal_table(db, "run_aliases", _SCHEMA)
    db.execute(_ALIASES.format(name=stored_name_sql("conversation_id", key)))
    add_to_batch(db, _AFFECTED)
