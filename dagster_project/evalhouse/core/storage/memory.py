"""How much memory DuckDB may use in a build."""

import os
from functools import cache

import duckdb

from evalhouse.core.workspace import Workspace

_LEAST_BYTES = 10**9
# A batch is derived in parts, but statistics list a whole version's runs, which cannot be spilled.
# This allows about 250 bytes for each stored run.
_FILE_BYTES_PER_MEMORY_BYTE = 6


def memory_limit(workspace: Workspace) -> str:
    """DuckDB's `memory_limit`. It grows with the history, up to half of DuckDB's own default."""
    if given := os.environ.get("EVALHOUSE_MEMORY"):
        return given
    files = (workspace.raw_database, workspace.derived_database)
    stored = sum(each.stat().st_size for each in files if each.exists())
    wanted = stored // _FILE_BYTES_PER_MEMORY_BYTE
    if wanted > _LEAST_BYTES:
        wanted = min(wanted, _most_bytes())
    return f"{max(wanted, _LEAST_BYTES)}B"


@cache
def _most_bytes() -> int:
    """Half of DuckDB's default limit, which follows the machine's or the container's memory."""
    with duckdb.connect() as db:
        [(default,)] = db.execute(
            "select parse_formatted_bytes(current_setting('memory_limit'))"
        ).fetchall()
    return int(default) // 2
