"""Removes erased runs from the raw tables, and remembers them without keeping their ids."""

from typing import NamedTuple

from evalhouse.core.storage.connections import Connection

# A promoted task copies the input of one run, and may copy those of the turns before it.
_PROMOTED_FROM = "(attributes ->> 'promoted_from')"
_EARLIER_TURNS = "unnest(attributes ->> '$.promoted_after[*]')"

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
# A clock that is ahead must not make an erased run look like a later one.
_NOTE_ERASURES = """
insert into erasures
select
    run_hash,
    greatest(now(), max(make_timestamptz((started_ns // 1000)::bigint)), max(erased_at)),
from erasing
left join deliveries on run_hash = hash_of(trace_id)
left join erasures using (run_hash)
group by run_hash;

delete from erasures
where (run_hash, erased_at) not in (select run_hash, max(erased_at) from erasures group by run_hash)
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
# Nothing says whose a refused value was, so an erasure takes every reason that could quote one.
# The name of the field stays. A reason's tombstone keeps it out when its file is read again.
_BURY_REASONS = """
insert into tombstones
select hash_of('reason ' || reason)
from rejections
semi join (from files where kind != 'tasks') using (file_id)
where not regexp_full_match(reason, '([A-Za-z ,.-]|UTF-8)*|\\[expired\\]')
except
from tombstones
"""
_WITHHOLD_REASONS = r"""
update rejections
set reason = regexp_extract(reason, '^(''[a-z_]+'' cannot be read|[a-z_]+): ')
    || 'The reason was removed by an erasure, since it may have quoted the erased.'
where is_erased('reason ' || reason)
"""
# A rejected record's `mentions` are unkeyed hashes, so those of an erased run's id go too.
_MENTIONS = "(select unnest(mentions) as mention from rejections)"
_BURY_MENTIONS = f"""
insert into tombstones
select hash_of('mention ' || mention)
from {_MENTIONS}
where mention in (
    select md5('run ' || trace_id) from deliveries where hash_of(trace_id) in (from erasing)
)
except
from tombstones
"""
_WITHHOLD_MENTIONS = f"""
update rejections
set mentions = list_filter(mentions, lambda mention: not list_contains(erased, mention))
from (select list(mention) as erased from {_MENTIONS} where is_erased('mention ' || mention))
where list_has_any(mentions, erased)
"""


class Named(NamedTuple):
    """The ids in erased rows. A row about two runs also names one that may stay."""

    runs: set[str]
    tasks: set[str]


def load_tombstones(db: Connection) -> bool:
    """Define `hash_of(run_id)` and `is_erased(run_id)` on the raw database. False if no run is."""
    db.execute(_MACROS)
    return bool(db.execute("from tombstones limit 1").fetchall())


def naming_columns(db: Connection) -> dict[str, list[str]]:
    """For each raw table that names runs, the SQL for each id in a row."""
    columns = {"tasks": [_PROMOTED_FROM, _EARLIER_TURNS]}
    for table, column in db.execute(_ID_COLUMNS).fetchall():
        columns.setdefault(table, []).append(column)
    return columns


def names_erased(columns: list[str], test: str = "is_erased({})") -> str:
    """SQL for whether any id in a row's `naming_columns` meets the test."""
    return " or ".join(
        f"exists (from (select {column} as id) where {test.format('id')})"
        if column == _EARLIER_TURNS
        else test.format(column)
        for column in columns
    )


def withhold_reasons(db: Connection) -> None:
    """Remove from `rejections` what an erasure has removed before."""
    if load_tombstones(db):
        db.execute(_WITHHOLD_REASONS)
        db.execute(_WITHHOLD_MENTIONS)


def erase_runs(db: Connection, run_hashes: list[str]) -> Named:
    """Delete every row about these runs, and the messages and replies that only they used."""
    db.begin()
    db.execute("insert into tombstones select unnest(?) except from tombstones", [run_hashes])
    load_tombstones(db)
    db.execute(_BURY_REASONS)
    db.execute("create or replace temp table erasing as select unnest(?) as run_hash", [run_hashes])
    db.execute(_BURY_MENTIONS)
    withhold_reasons(db)
    digests, named = [], Named(set(), set())
    db.execute(_NOTE_ERASURES)
    for table, columns in naming_columns(db).items():
        is_named = names_erased(columns, "hash_of({}) in (from erasing)")
        if "run_id" in columns and "digest" in db.table(table).columns:
            erased = f"select hash_of('record ' || digest) from {table} where {is_named}"
            db.execute(f"insert into tombstones {erased} except from tombstones")
        found, ids = (named.tasks, ["task_id"]) if table == "tasks" else (named.runs, columns)
        deleted = db.execute(f"delete from {table} where {is_named} returning {', '.join(ids)}")
        found.update(each for row in deleted.fetchall() for each in row if each)
        digests += [f"select digest from {table}"] if "digest" in db.table(table).columns else []
    db.execute(f"delete from copies where digest not in ({' union all '.join(digests)})")
    db.execute(_UNUSED)
    db.execute("delete from stretches")  # so that a file's next reading counts what it withholds
    db.commit()
    return named
