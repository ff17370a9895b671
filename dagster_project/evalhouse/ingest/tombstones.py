"""Removes erased runs from the raw tables, and remembers them without keeping their ids."""

from evalhouse.core.storage.connections import Connection

PROMOTED_FROM = "attributes ->> 'promoted_from'"
"""SQL for the run whose input a task copies."""

_MACROS = """
set variable tombstone_key = (select key from tombstone_key);

create or replace temp macro hash_of(id) as sha256(getvariable('tombstone_key') || id);

create or replace temp macro is_erased(id) as
    coalesce(hash_of(id) in (select run_hash from tombstones), false)
"""
_ID_COLUMNS = """
select table_name, column_name
from duckdb_columns()
semi join duckdb_tables() using (table_oid)
where database_name = current_database() and column_name in ('trace_id', 'run_id', 'other_run_id')
"""
_UNUSED = """
delete from messages
where message_id not in (
    select unnest(input_message_ids) from spans
    union
    select unnest(output_message_ids) from spans
);

delete from judge_replies
where request_key not in (select request_key from judge_requests where request_key is not null);
"""


def load_tombstones(db: Connection) -> bool:
    """Define `hash_of(run_id)` and `is_erased(run_id)` on the raw database. False if no run is."""
    db.execute(_MACROS)
    return bool(db.execute("from tombstones limit 1").fetchall())


def naming_columns(db: Connection) -> dict[str, list[str]]:
    """For each raw table that names runs, the SQL for each id in a row."""
    columns = {"tasks": [PROMOTED_FROM]}
    for table, column in db.execute(_ID_COLUMNS).fetchall():
        columns.setdefault(table, []).append(column)
    return columns


def names_erased(columns: list[str]) -> str:
    return " or ".join(f"is_erased({column})" for column in columns)


def erase_runs(db: Connection, run_hashes: list[str]) -> None:
    """Delete every row about these runs, and the messages and replies that only they used."""
    db.begin()
    db.execute("insert into tombstones select unnest(?) except from tombstones", [run_hashes])
    load_tombstones(db)
    digests = []
    for table, columns in naming_columns(db).items():
        db.execute(f"delete from {table} where {names_erased(columns)}")
        digests += [f"select digest from {table}"] if "digest" in db.table(table).columns else []
    db.execute(f"delete from copies where digest not in ({' union all '.join(digests)})")
    db.execute(_UNUSED)
    db.commit()
