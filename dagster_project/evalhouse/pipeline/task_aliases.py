"""Lets a run find its task although redaction replaced the task id in its attributes."""

from typing import NamedTuple

import msgspec
import pyarrow as pa

from evalhouse.core.config.fields import field_keys
from evalhouse.core.config.sources import Source
from evalhouse.core.storage.connections import open_raw
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of

_TASK_IDS = "select task_id, min(file_id) as first_file_id from tasks group by all order by 2, 1"


class TaskAlias(NamedTuple):
    """What redaction makes of a task's id, and the reading of a file that first had the task."""

    alias: str
    task_id: str
    file_id: int


def task_aliases(workspace: Workspace) -> list[TaskAlias]:
    """The aliases under every attribute that can give a task id. Of two tasks, the older has it."""
    config = workspace.config
    sources = (Source(path="inbox"), *config.sources)
    keys = {
        key for each in sources for field, key, _ in field_keys(config, each) if field == "task_id"
    }
    with open_raw(workspace) as db:
        tasks = db.execute(_TASK_IDS).fetchall()
    cases = [(key, task_id, file_id) for task_id, file_id in tasks for key in sorted(keys)]
    objects = [msgspec.json.encode({key: task_id}).decode() for key, task_id, _ in cases]
    redacted = redactor_of(workspace).column(pa.array(objects, pa.large_string())).to_pylist()
    aliases: dict[str, TaskAlias] = {}
    for (key, task_id, file_id), before, after in zip(cases, objects, redacted, strict=True):
        if after != before and isinstance(alias := msgspec.json.decode(after).get(key), str):
            aliases.setdefault(alias, TaskAlias(alias, task_id, file_id))
    return list(aliases.values())
