"""Which shard holds a trace."""

import glob
import shutil
from pathlib import Path

from evalhouse.core.storage.connections import open_in_memory, quote
from evalhouse.core.workspace import Workspace

_MENTIONS = "unnest(list_concat(input_message_ids, output_message_ids))"


def shard_of(shard_count: int) -> str:
    """SQL for the shard of a row's `trace_id`. Stored shards depend on it, so it never changes.

    Repeats of a run without an id are numbered after they are routed, so the number is left out.
    """
    unnumbered = r"regexp_replace(trace_id, '^([0-9a-f]{20})-\d+$', '\1')"
    return f"('0x' || left(md5({unnumbered}), 8))::uinteger % {shard_count}"


def belongs_to(shard: Workspace) -> str:
    """SQL for whether a row with a `trace_id` is this shard's."""
    assert shard.shard
    return f"{shard_of(shard.shard.total)} = {shard.shard.number}"


def messages_of(spans: str) -> str:
    """SQL for the `message_id` of each message that the rows of `spans` mention."""
    return f"select {_MENTIONS} as message_id from {spans}"


def route(folder: Path, shard_count: int) -> None:
    """Divide the `spans` and `messages` that were read into `folder` among `shard=N/` in it.

    A message goes to every shard that has a span with it.
    """
    rows = {
        "spans": f"select *, {shard_of(shard_count)} as shard from spans",
        "messages": f"""
            from messages
            inner join (
                select distinct shard, message_id
                from (select {shard_of(shard_count)} as shard, {_MENTIONS} as message_id from spans)
            ) using (message_id)
        """,
    }
    tables = [table for table in rows if (folder / table).exists()]
    with open_in_memory() as db:
        for table in tables:
            files = quote(f"{glob.escape(str(folder / table))}/*.parquet")
            db.execute(
                f"create view {table} as from read_parquet({files}, hive_partitioning = false)"
            )
        for table in tables if "spans" in tables else ():
            db.execute(
                f"copy ({rows[table]}) to {quote(folder)} (format parquet, compression lz4, "
                f"partition_by shard, filename_pattern '{table}.{{uuid}}', append)"
            )
    for table in tables:
        shutil.rmtree(folder / table)
