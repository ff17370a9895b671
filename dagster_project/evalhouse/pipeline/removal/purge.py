"""Gets removed text out of the files' bytes, where DuckDB leaves deleted rows.

A purge is announced in a file before anything is removed, and the file goes once the warehouse is
published. A build that finds it purges again, so no crash can leave a purge half done.
"""

from collections.abc import Iterable
from pathlib import Path

from evalhouse.core.config.privacy import EXPIRED
from evalhouse.core.files import append_lines
from evalhouse.core.storage.connections import delete_database, open_working, rewrite_database
from evalhouse.core.workspace import Workspace

# A reason can quote its record. The row stays, since health and tasks count on it.
_CLEAR_PAST_REJECTIONS = f"""
update raw.rejections
set reason = '{EXPIRED}'
where file_id not in (select max(file_id) from raw.files group by path)
"""


def announce(workspace: Workspace, run_hashes: Iterable[str] = ()) -> None:
    """Note that a purge is due. With `run_hashes`, also ask for those runs to be erased."""
    append_lines(_notice(workspace), [each.encode() for each in run_hashes])


def is_pending(workspace: Workspace) -> bool:
    return _notice(workspace).exists()


def requested_hashes(workspace: Workspace) -> list[str]:
    return _notice(workspace).read_text().split() if is_pending(workspace) else []


def may_expire_names(workspace: Workspace) -> bool:
    """Whether this build removes text under a `retention` by which identifiers expire."""
    return is_pending(workspace) and "identifiers" in workspace.config.retention.ages


def rewrite_storage(workspace: Workspace) -> None:
    """Copy the live rows of the raw and derived databases to new files, and drop all others."""
    with open_working(workspace) as db:
        db.execute(_CLEAR_PAST_REJECTIONS)
    for path in (workspace.raw_database, workspace.derived_database):
        rewrite_database(workspace, path)
    delete_database(workspace.scratch_database)


def finish(workspace: Workspace) -> None:
    _notice(workspace).unlink(missing_ok=True)


def _notice(workspace: Workspace) -> Path:
    return workspace.root / ".evalhouse" / "purge"
