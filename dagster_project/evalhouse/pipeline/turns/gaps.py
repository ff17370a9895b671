"""Remembers where an erasure took turns out of a conversation in production.

A gap is a tombstone, and so a keyed hash: of the trace before it, or else of its conversation.
"""

from evalhouse.core.conversations import stored_name_sql
from evalhouse.core.storage.changes import CONVERSATION_TRACES

_TOMBSTONES = "select run_hash from raw.tombstones"
_TOMBSTONE_KEY = "(select key from raw.tombstone_key)"
_AFTER_TRACE = "'gap after ' || {}"


def new_gaps_sql(key: bytes) -> str:
    """A query for the name of each gap that the traces in the table `erased` would leave."""
    return f"""
    with traces as (
        select *, run_id in (from erased) as is_erased
        from {CONVERSATION_TRACES}
        where trial is null
    )

    select distinct coalesce(
        {_AFTER_TRACE.format("last_value(if(is_erased, null, turn_id) ignore nulls) over earlier")},
        {_at_start(key)}
    )
    from traces
    semi join (from traces where is_erased) using (conversation_id)
    window earlier as (partition by conversation_id, tenant order by turn, trace_number)
    qualify is_erased
    """


def known_gaps_sql(key: bytes) -> str:
    """The columns `precedes_gap` and `lost_start`, for a query of `CONVERSATION_TRACES`."""
    names = {"precedes_gap": _AFTER_TRACE.format("turn_id"), "lost_start": _at_start(key)}
    return ", ".join(
        f"if(exists ({_TOMBSTONES}), sha256({_TOMBSTONE_KEY} || {name}), '') in ({_TOMBSTONES}) "
        f"as {column}"
        for column, name in names.items()
    )


def _at_start(key: bytes) -> str:
    return f"'gap opens ' || {stored_name_sql('conversation_id', key)}"
