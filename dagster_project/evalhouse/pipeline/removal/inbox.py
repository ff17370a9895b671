"""Deletes loaded files from the inbox, since they are not redacted."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

from evalhouse.core.storage.connections import Connection
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.folders import State, state_of
from evalhouse.ingest.inputs import find_inputs

Deadlines = Mapping[tuple[str, State], datetime]
"""When a file may go, by its name and the state that it must still have."""

# Tasks are a snapshot, so deleting their file would retire them. An open row may be half written.
_WHOLLY_LOADED = """
select path, stamp
from raw.files
inner join scratch.settings.shown_names on path = name
where kind != 'tasks' and shown not in (select file from rejected_records)
qualify
    file_id = max(file_id) over (partition by path)
    and file_id not in (select file_id from raw.open_rows)
"""


def inbox_deadlines(db: Connection, workspace: Workspace) -> Deadlines:
    if (age := workspace.config.retention.age("inbox")) is None:
        return {}
    loaded = set(db.execute(_WHOLLY_LOADED).fetchall())
    is_plain_folder = cache(lambda name: (path := workspace.root / name).resolve() == path)
    return {
        (file.name, file.state): datetime.fromtimestamp(file.modified_ns / 1e9, UTC) + age
        for file in find_inputs(workspace)
        if (file.name, file.stamp) in loaded
        and file.size > 0  # or its writer has yet to begin
        and file.name.startswith(f"{workspace.inbox.name}/")
        and is_plain_folder(file.name.rpartition("/")[0])
        and not (workspace.root / file.name).is_symlink()
    }


def delete_loaded_files(workspace: Workspace, deadlines: Deadlines) -> None:
    """Delete the files that are due and unchanged. Call it once the warehouse is published."""
    now = datetime.now(UTC)
    for (name, state), deadline in deadlines.items():
        with suppress(FileNotFoundError):
            if deadline <= now and state_of((path := workspace.root / name).lstat()) == state:
                path.unlink()
