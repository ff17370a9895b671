"""Moves the stored spans when `cluster` is added or removed, or its number of shards changes.

The new holders are filled first, one commit then makes them count, and the old ones go last.
"""

import shutil
from contextlib import ExitStack

from evalhouse.core.config.privacy import EXPIRED
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import (
    Connection,
    attached,
    create_database,
    open_raw,
    rewrite_database,
)
from evalhouse.core.storage.migrations import migrate
from evalhouse.core.workspace import Shard, Workspace
from evalhouse.pipeline.cluster.routing import belongs_to, messages_of
from evalhouse.pipeline.cluster.workers import on_shards

# A message may have expired in one shard while a younger run in another still holds it. And a build
# may have failed before it brought a shard in line with new redaction rules.
_PULL = f"""
insert into spans by name from {{spans}};

insert into copies by name
from {{source}}.copies semi join {{spans}} using (digest) where file_id <= {{last}};

update messages as own
set
    content = if(own.content = '{EXPIRED}', other.content, own.content),
    tool_calls = if(contains(own.tool_calls, '{EXPIRED}'), other.tool_calls, own.tool_calls)
from {{messages}} as other
where
    own.message_id = other.message_id
    and (own.content = '{EXPIRED}' or contains(own.tool_calls, '{EXPIRED}'));

insert into messages by name from {{messages}} anti join messages as own using (message_id);

update redaction set rules_version = '' where rules_version not in (from {{source}}.redaction)
"""


def reshard(workspace: Workspace) -> None:
    """Bring the raw tables in line with the config. The caller holds the lock."""
    wanted = len(workspace.shards)
    with open_raw(workspace) as db:
        [(present, last_file_id)] = db.execute(
            "select shard_count, (select coalesce(max(file_id), 0) from files) from sharding"
        ).fetchall()
    if present != wanted:
        sources = [workspace.at(Shard(number, present)) for number in range(present)]
        for source in sources:
            _check(source, last_file_id)
        on_shards(workspace, _fill_shard, sources or [workspace], last_file_id)
        with open_raw(workspace) as db:
            _switch(db, sources, wanted, last_file_id)
        if last_file_id and not present:  # or the file would keep the size that the spans gave it
            rewrite_database(workspace, workspace.raw_database)
    kept = {shard.private for shard in workspace.shards}
    for folder in set(workspace.private.glob("shards/*")) - kept:
        shutil.rmtree(folder)


def _check(source: Workspace, last_file_id: int) -> None:
    if source.raw_database.exists():
        with open_raw(source) as db:
            migrate(db)
            [(last,)] = db.execute("select coalesce(max(file_id), 0) from files").fetchall()
        if last >= last_file_id:
            return
    raise EvalhouseError(
        f"{source.raw_database} is missing, or older than the rest of the workspace. Restore "
        ".evalhouse/ from a backup."
    )


def _fill_shard(shard: Workspace, sources: list[Workspace], last_file_id: int) -> None:
    is_own = belongs_to(shard)
    create_database(shard.raw_database)
    with open_raw(shard) as db:
        migrate(db)
        with attached(db, shard.home.raw_database, "home"):
            for table in ("files", "redaction"):
                db.execute(f"insert into {table} by name from home.{table}")
            db.execute(f"insert into kept_runs from home.kept_runs where {is_own}")
        for source in sources:
            with attached(db, source.raw_database, "source"):
                pull_spans(db, "source", is_own, last_file_id)


def _switch(db: Connection, sources: list[Workspace], wanted: int, last_file_id: int) -> None:
    pulled = {} if wanted else {f"source_{number}": each for number, each in enumerate(sources)}
    with ExitStack() as stack:
        for name, source in pulled.items():
            stack.enter_context(attached(db, source.raw_database, name))
        db.begin()
        db.execute("delete from copies where digest in (select digest from spans)")
        db.execute("delete from spans; delete from messages")
        for name in pulled:
            pull_spans(db, name, "true", last_file_id)
        db.execute("update sharding set shard_count = ?", [wanted])
        db.commit()


def pull_spans(db: Connection, source: str, condition: str, last_file_id: int) -> None:
    """Copy spans from the database `source`, with their messages and copies.

    Rows after `last_file_id` are of a load that was never committed.
    """
    spans = f"(from {source}.spans where {condition} and file_id <= {last_file_id})"
    messages = f"(from {source}.messages semi join ({messages_of(spans)}) using (message_id))"
    db.execute(_PULL.format(source=source, spans=spans, messages=messages, last=last_file_id))
