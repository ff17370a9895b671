"""Builds that run without Dagster, each noted in a file for `evalhouse ui` to show later."""

from datetime import UTC, datetime
from pathlib import Path

import msgspec

from evalhouse.core.files import write_atomically
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.outcomes import Outcome, run_every_step

_MOST_ENTRIES = 400
"""A year of nights, and some more."""


class Entry(msgspec.Struct):
    """One build. If it failed, the outcomes end at the step that did."""

    started_at: datetime
    outcomes: list[Outcome]


def run_and_note(workspace: Workspace) -> None:
    """Run a whole build with no orchestrator. The caller holds the workspace's lock."""
    entry = Entry(datetime.now(UTC), [])
    try:
        for outcome in run_every_step(workspace):
            entry.outcomes.append(outcome.without_private_text())
    finally:
        path = _folder(workspace) / f"{entry.started_at:%Y%m%dT%H%M%S.%f}.json"
        write_atomically(path, msgspec.json.encode(entry, enc_hook=str))
        for old in entry_files(workspace)[:-_MOST_ENTRIES]:
            old.unlink()


def entry_files(workspace: Workspace) -> list[Path]:
    """Oldest first, which is also the order of their names."""
    return sorted(_folder(workspace).glob("[0-9]*.json"))


def read_entry(path: Path) -> Entry | None:
    """None if the file is damaged. Nothing but the history depends on it."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=Entry)
    except msgspec.DecodeError:
        return None


def _folder(workspace: Workspace) -> Path:
    return workspace.private / "journal"
