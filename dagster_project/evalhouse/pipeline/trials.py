"""Reads the workspace as it is now, with no build: its tasks, and the runs that a version has."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from evalhouse.agents.plan import Trials
from evalhouse.core.config import Config
from evalhouse.core.config.fields import SET_PRIORITY, field_keys
from evalhouse.core.config.sources import Source
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.plugins import PluginHost
from evalhouse.core.records import Record, Rejection, Run, Span, Task
from evalhouse.core.storage.connections import open_published
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.inputs import InputFile, find_inputs, find_task_files
from evalhouse.ingest.pieces import Piece
from evalhouse.ingest.reading import PieceReader
from evalhouse.ingest.redaction import redactor_of
from evalhouse.pipeline.state import staleness

_STORED_RUNS = """
select run_id, if(origin = 'suite', task_id, null), trial from eval_records where agent_version in ?
"""
_FIELDS = ("agent_version", "task_id", "trial")


def read_tasks(workspace: Workspace) -> list[Task]:
    """Read the task files. An unreadable task is an error, or its runs would go missing."""
    tasks: dict[str, tuple[Task, str]] = {}
    for file in sorted(find_task_files(workspace), key=lambda file: file.name):
        for record in _records(workspace.root, workspace.config, file):
            if isinstance(record, Rejection):
                place = f"{file.name}, line {record.line}" if record.line else file.name
                reason = redactor_of(workspace).text(record.reason)
                raise EvalhouseError(f"{place}: {reason} No task was run.")
            if isinstance(record, Task):
                first, first_file = tasks.setdefault(record.task_id, (record, file.name))
                if first != record:
                    raise EvalhouseError(
                        f"{first_file} and {file.name} define the task '{record.task_id}' "
                        "differently. Keep one, or give it another id. No task was run."
                    )
    return [task for task, _ in tasks.values()]


def existing_trials(workspace: Workspace, version: str) -> Trials:
    """The version's trials so far, in the warehouse and in trace files not yet loaded."""
    # A stored version has passed redaction, like any other attribute.
    spellings = [version, redactor_of(workspace).text(version)]
    runs = list(_stored_runs(workspace, spellings))
    unseen = set(staleness(workspace).changed_files)
    for file in find_inputs(workspace):
        if file.kind == "traces" and file.name in unseen:
            runs += (
                (run_id, fields.get("task_id"), fields.get("trial"))
                for run_id, fields in _described_runs(
                    workspace.root, workspace.config, file
                ).items()
                if fields.get("agent_version") in spellings
            )
    trials: Trials = defaultdict(dict)
    for run_id, task_id, trial in runs:
        trials[task_id][run_id] = trial
    return dict(trials)


def _records(root: Path, config: Config, file: InputFile) -> Iterator[Record]:
    with PluginHost(config.plugins.timeout_seconds) as host:
        yield from PieceReader(root, Piece(0, file), host)


def _stored_runs(
    workspace: Workspace, versions: list[str]
) -> Iterator[tuple[str, str | None, str | None]]:
    if workspace.published.exists():
        with open_published(workspace) as db:
            yield from db.execute(_STORED_RUNS, [versions]).fetchall()


def _described_runs(root: Path, config: Config, file: InputFile) -> dict[str, dict[str, str]]:
    """Each run's version, task and trial, from the places in which a build looks for them."""
    source = file.source or Source(path="inbox")
    keys = [key for key in field_keys(config, source) if key[0] in _FIELDS]
    given = {(SET_PRIORITY, field, value) for field, value in source.values.items()}
    found: dict[str, set[tuple[int, str, str]]] = defaultdict(given.copy)
    for record in _records(root, config, file):
        if isinstance(record, Run | Span):
            span = record.spans[0] if isinstance(record, Run) else record
            run_id = record.run_id if isinstance(record, Run) else record.trace_id
            stated = (span.resource or {}) | (span.attributes or {})
            found[run_id or ""].update(
                (priority, field, str(stated[key]))
                for field, key, priority in keys
                if key in stated
            )
    return {
        run_id: {field: value for _, field, value in sorted(values, reverse=True)}
        for run_id, values in found.items()
    }
