"""The files in inbox/labels/review/, to which the page appends one reviewer's labels."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from evalhouse.core.files import append_lines
from evalhouse.core.records import Label
from evalhouse.core.storage.connections import Connection
from evalhouse.core.workspace import Workspace
from evalhouse.readers.tables.cells import NOT_ENOUGH_EVIDENCE

_FOLDER = "labels/review"


class Journal:
    """One reviewer's labels, in a file for each day, so that a build reads no old ones again."""

    def __init__(self, inbox: Path, redact: Callable[[str], str], reviewer: str) -> None:
        self._redact = redact
        self.reviewer = self._redact(reviewer)
        self._folder = inbox / _FOLDER
        self._suffix = f"-{hashlib.sha256(self.reviewer.lower().encode()).hexdigest()[:8]}.jsonl"

    def record(self, labels: Iterable[Label]) -> None:
        """Append the labels, redacted and dated. They are on disk when this returns."""
        now = datetime.now(UTC)
        last = next(self._newest_first(), None)
        if last and last.labeled_at:  # the later row counts, even if the clock was set back
            now = max(now, last.labeled_at + timedelta(microseconds=1))
        lines = [self._line(replace(label, labeled_at=now)) for label in labels]
        append_lines(self._folder / f"{now:%Y-%m-%d}{self._suffix}", lines)

    def last_saved(self, *, adjudicated: bool) -> list[Label]:
        """The labels of the latest save that has not been withdrawn."""
        saved: list[Label] = []
        withdrawn = set()
        for label in self._newest_first():
            if saved and label.labeled_at != saved[0].labeled_at:
                break
            if label.adjudicated != adjudicated:
                continue
            if label.withdrawn:
                withdrawn.add((label.run_id, label.criterion))
            elif (label.run_id, label.criterion) not in withdrawn:
                saved.insert(0, label)
        return saved

    def standing(self, run_id: str, *, adjudicated: bool) -> list[Label]:
        """The labels of one run that have been neither replaced nor withdrawn."""
        latest: dict[str, Label] = {}
        for label in self._newest_first(holding=msgspec.json.encode(run_id)):
            if label.run_id == run_id and label.adjudicated == adjudicated:
                latest.setdefault(label.criterion, label)
        return [label for label in reversed(latest.values()) if not label.withdrawn]

    def withdraw(self, labels: Iterable[Label]) -> None:
        self.record(replace(label, withdrawn=True, note=None) for label in labels)

    def _newest_first(self, holding: bytes = b"") -> Iterator[Label]:
        for path in sorted(self._folder.glob(f"*{self._suffix}"), reverse=True):
            lines = reversed(path.read_bytes().splitlines())
            yield from _labels(line for line in lines if holding in line)

    def _line(self, label: Label) -> bytes:
        row = {key: value for key, value in asdict(label).items() if value not in (None, False)}
        row["score"] = NOT_ENOUGH_EVIDENCE if label.score is None else label.score
        for key in row.keys() & {"criterion", "criterion_version", "note"}:
            row[key] = self._redact(row[key])
        return msgspec.json.encode(row)


def unbuilt_labels(db: Connection, workspace: Workspace) -> Iterator[Label]:
    """Every reviewer's rows, from the files that have grown since the warehouse was built."""
    stamps = dict(
        db.execute("select file, stamp from loaded_files where kind = 'labels'").fetchall()
    )
    for path in (workspace.inbox / _FOLDER).glob("*.jsonl"):
        # A stamp starts with the size that a build has read, and the file only grows.
        if not stamps.get(workspace.name_of(path), "").startswith(f"{path.stat().st_size}:"):
            yield from _labels(path.read_bytes().splitlines())


def _labels(lines: Iterable[bytes]) -> Iterator[Label]:
    for line in lines:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # the build reports a torn line
            row = msgspec.json.decode(line, type=dict)
            if row.get("score") == NOT_ENOUGH_EVIDENCE:
                row["score"] = None
            yield msgspec.convert(row, Label)
