"""The file that one command's runs go to."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from evalhouse.core.errors import EvalhouseError
from evalhouse.core.files import append_lines, replacing
from evalhouse.core.values import Json
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.redaction import redactor_of


class RunFile:
    """Appends each attempt as it finishes. The file is made by the first."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.run_count = self._line_count = 0
        self.errors: Counter[str] = Counter()
        self._reports_success = False
        self._failed_without_outcome: set[int] = set()

    def append(self, runs: Sequence[Json], error: str | None) -> None:
        """Add one attempt's runs in one write. If it failed, it did so in the last."""
        append_lines(self.path, map(msgspec.json.encode, runs))
        has_outcome = [run.get("outcomes", {}).get("success") is not None for run in runs]
        self._reports_success |= any(has_outcome)
        self._line_count += len(runs)
        if error is not None:
            self.errors[error] += 1
            if not has_outcome[-1]:
                self._failed_without_outcome.add(self._line_count - 1)
        self.run_count += 1

    def score_failures(self) -> None:
        """Give failed runs `success: false`, if the agent reports that outcome at all.

        Left out, they would raise its success rate. If it reports none, they would be the only
        runs measured, and the rate would be 0.
        """
        if not (self._reports_success and self._failed_without_outcome):
            return
        with replacing(self.path) as draft, self.path.open("rb") as old, draft.open("wb") as new:
            for number, line in enumerate(old):
                if number in self._failed_without_outcome:
                    record = msgspec.json.decode(line)
                    record["outcomes"] = record.get("outcomes", {}) | {"success": False}
                    line = msgspec.json.encode(record) + b"\n"
                new.write(line)


@contextmanager
def run_file(workspace: Workspace, version: str) -> Iterator[RunFile]:
    """Lock the version and open a file for its runs. Two commands would take the same run ids."""
    digest = hashlib.sha256(version.encode()).hexdigest()[:8]
    lock = FileLock(workspace.private / f"run-{digest}.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise EvalhouseError(
            f"Another command is running the version '{version}'. Let it finish first."
        ) from None
    name = re.sub(r"[^A-Za-z0-9.]+", "-", redactor_of(workspace).text(version))[:60].strip(".-")
    started = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"
    file = RunFile(workspace.inbox / "traces" / f"run-{name or digest}-{started}.jsonl")
    try:
        yield file
    finally:
        file.score_failures()
        lock.release()
