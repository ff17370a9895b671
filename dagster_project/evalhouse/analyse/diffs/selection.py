"""Which runs are compared by their paths, in SQL."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from evalhouse.core.storage.connections import Connection

Pair = tuple[str, str]

SUITE_RUNS = """
from agent_runs
anti join (from tasks where is_retired) using (task_id)
where
    origin = 'suite'
    and task_id is not null
    and agent_version in (select unnest($versions::varchar[]))
"""

# Expired arguments would differ from all others, so no arguments are compared on these tasks.
EXPIRED_TASKS = f"select task_id {SUITE_RUNS} and list_contains(expired_fields, 'tool_arguments')"


def versions_of(pairs: Sequence[Pair]) -> list[str]:
    return sorted({version for pair in pairs for version in pair})


@contextmanager
def temporary(db: Connection, name: str, query: str, **parameters: Any) -> Iterator[None]:
    db.execute(f"create or replace temporary table {name} as {query}", parameters)
    try:
        yield
    finally:
        db.execute(f"drop table {name}")
