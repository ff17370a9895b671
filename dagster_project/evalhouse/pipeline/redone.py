"""Lists for dbt the traces that it must derive again although they are in no new file."""

from evalhouse.core.storage.connections import Connection

_REDONE = """
create table scratch.settings.redone as
select null::varchar as run_id, trace_id from raw.unpublished where trace_id is not null
"""


def write_redone(db: Connection) -> None:
    db.execute(_REDONE)
