"""What changed between two versions besides their paths. A build stores it for large pairs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import msgspec

from evalhouse.analyse.diffs.flips import Flips, flips
from evalhouse.analyse.diffs.setup import SetupChanges, setup_changes
from evalhouse.analyse.pairing.selection import Pair
from evalhouse.analyse.pairing.success import tasks_with_success
from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.storage.steps import steps_from

LEAST_TASKS = 10_000
"""A pair with fewer tasks in common is read quickly enough from its runs."""

_TABLE = "internal.pair_overviews"
# In SQL, since importing Arrow would slow `diff`.
_CREATE = f"""
create schema if not exists internal;
create table if not exists {_TABLE} (baseline varchar, candidate varchar, overview blob);
comment on table {_TABLE} is 'One row per stored pair of versions with many tasks in common.';
comment on column {_TABLE}.baseline is 'The version compared against.';
comment on column {_TABLE}.candidate is 'The version being judged.';
comment on column {_TABLE}.overview is 'Its changes of setup and flipped tasks, as MessagePack.'
"""
_OUTDATED = f"""
delete from {_TABLE}
where
    list_has_any($touched::varchar[], [baseline, candidate])
    or not list_contains($pairs::varchar[][], [baseline, candidate])
"""
_DUE = f"""
select baseline, candidate
from compared_tasks
anti join {_TABLE} using (baseline, candidate)
group by all
having count(*) >= ?
"""


@dataclass(frozen=True)
class Overview:
    """`measured_count` is how many tasks have the same measure of success on both sides."""

    setup: SetupChanges
    flips: Flips
    measured_count: int


def overview_of(db: Connection, baseline: str, candidate: str) -> Overview:
    """As the build stored it, or else from the runs."""
    query = f"select overview from {_TABLE} where baseline = ? and candidate = ?"
    if has_table(db, _TABLE) and (rows := db.execute(query, [baseline, candidate]).fetchall()):
        return msgspec.msgpack.decode(rows[0][0], type=Overview)
    return Overview(
        setup_changes(db, baseline, candidate, has_steps=steps_from(db) is None),
        flips(db, baseline, candidate),
        tasks_with_success(db, baseline, candidate),
    )


def update_overviews(db: Connection, pairs: Sequence[Pair], touched: Collection[str]) -> None:
    """Once `compared_tasks` is up to date. The `touched` versions' suite runs have changed."""
    db.execute(_CREATE)
    db.execute(_OUTDATED, {"touched": list(touched), "pairs": list(map(list, pairs))})
    for pair in db.execute(_DUE, [LEAST_TASKS]).fetchall():
        packed = msgspec.msgpack.encode(overview_of(db, *pair))
        db.execute(f"insert into {_TABLE} values (?, ?, ?)", [*pair, packed])
