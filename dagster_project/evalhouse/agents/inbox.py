"""The file that one command's runs go to."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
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
        self.run_count = 0
        self.errors: Counter[str] = Counter()
        self._reports_success = False
        self._failed_without_outcome: set[str] = set()

    def append(self, runs: Sequence[Json], error: str | None) -> None:
        """Add one attempt's runs in one write. If it failed, it did so in the last."""
        append_lines(self.path, map(msgspec.json.encode, runs))
        has_outcome = [run.get("outcomes", {}).get("success") is not None for run in runs]
        self._reports_success |= any(has_outcome)
        if error is not None:
            self.errors[error] += 1
            if not has_outcome[-1]:
                self._failed_without_outcome.add(runs[-1]["run_id"])
        self.run_count += 1

    def amend(self, changes: Mapping[str, Callable[[Json], Json]]) -> bool:
        """Apply `changes` to the runs with these ids. Whether there was anything to do.

        Failed runs also get `success: false`, if the agent reports that outcome at all. Left out,
        they would raise its success rate. If it reports none, they would be the only runs
        measured, and the rate would be 0.
        """
        failed = self._failed_without_outcome if self._reports_success else set()
        if not ((failed or changes) and self.path.exists()):
            return False
        with replacing(self.path) as draft, self.path.open("rb") as old, draft.open("wb") as new:
            for line in old:
                run = msgspec.json.decode(line)
                if change := changes.get(run["run_id"]):
                    line = msgspec.json.encode(run := change(run)) + b"\n"
                if run["run_id"] in failed:
                    run["outcomes"] = run.get("outcomes", {}) | {"success": False}
                    line = msgspec.json.encode(run) + b"\n"
                new.write(line)
        failed.clear()
        return True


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
        lock.release()
