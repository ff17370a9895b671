"""The decisions and resolutions of a workspace: a file with one line for each.

Commands and builds both append to it, and `release_decisions` is a copy of it.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec

from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.files import append_lines, write_atomically


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """A row of `release_decisions`, where the fields are described."""

    decision_id: str = ""
    decided_at: datetime | None = None
    baseline: str | None
    candidate: str
    verdict: Literal["pass", "review", "block"]
    reason: str
    decided_by: str | None = None
    resolves: str | None = None
    evidence_id: str
    baseline_runs: int
    candidate_runs: int
    tasks_version: str
    policy_version: str
    policy: str
    grader_versions: str
    judge_versions: str
    confounders: list[str]
    evalhouse_version: str


def _case(entry: Entry) -> tuple[object, ...]:
    return entry.baseline, entry.candidate, entry.candidate_runs, entry.policy_version


class Log:
    """Reads and appends to the log in a workspace's `decisions` folder."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "log.jsonl"
        self.entries: list[Entry] = []
        self._size = 0
        self._read()

    def standing(self, entry: Entry) -> Entry | None:
        """The last decision on the same pair, if it says the same from the same evidence."""
        last = self.latest(entry.baseline, entry.candidate)
        is_same = last and (last.evidence_id, last.verdict) == (entry.evidence_id, entry.verdict)
        return last if is_same else None

    def latest(self, baseline: str | None, candidate: str) -> Entry | None:
        decisions = (e for e in reversed(self.entries) if not e.resolves)
        return next(
            (e for e in decisions if (e.baseline, e.candidate) == (baseline, candidate)), None
        )

    def resolution(self, decision: Entry) -> Entry | None:
        """The latest word of a person on this very evidence."""
        found = (e for e in reversed(self.entries) if e.resolves)
        mine = (e for e in found if e.evidence_id == decision.evidence_id)
        return next(mine, None) if decision.verdict == "review" else None

    def has_passed(
        self, baseline: str | None, candidate: str, verdict: str, evidence_id: str
    ) -> bool:
        """Whether a candidate counts as passed, given the gates' verdict on today's evidence.

        A review does if a person passed it, or if the same runs passed the same gates before, as
        when tasks have been added since.
        """
        if verdict != "review" or not (latest := self.latest(baseline, candidate)):
            return verdict == "pass"
        settled = (
            entry.verdict
            for entry in reversed(self.entries)
            if entry.verdict != "review"
            and (entry.evidence_id == evidence_id or _case(entry) == _case(latest))
        )
        return next(settled, None) == "pass"

    def was_refused_as_first(self, version: str) -> bool:
        """Whether a version was blocked when it had no baseline, and never passed without one."""
        own = {e.verdict for e in self.entries if (e.baseline, e.candidate) == (None, version)}
        return "block" in own and "pass" not in own

    def find(self, decision_id: str) -> Entry:
        by_id = {entry.decision_id: entry for entry in self.entries}
        if decision_id not in by_id:
            raise EvalhouseError(
                f"There is no decision '{decision_id}'. {suggest(decision_id, by_id)}"
            )
        return by_id[decision_id]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Lock the log against other writers, and read what they have added."""
        from filelock import FileLock

        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path.with_suffix(".lock")):
                self._read()
                yield
        except OSError as error:
            raise EvalhouseError(
                f"Cannot record the decision in {self.path.parent}: {error.strerror}."
            ) from None

    def append(self, entry: Entry) -> Entry:
        """Record the entry, and return it with its id and time. Call it while `writing`."""
        name = hashlib.sha256(f"{len(self.entries)} {entry.evidence_id}".encode()).hexdigest()[:10]
        entry = msgspec.structs.replace(entry, decision_id=name, decided_at=datetime.now(UTC))
        append_lines(self.path, [msgspec.json.encode(entry)])
        self.entries.append(entry)
        self._size = self.path.stat().st_size
        return entry

    def rewrite(self, entries: list[Entry]) -> None:
        """Replace the entries, to take text out of them. Call it while `writing`."""
        if entries != self.entries:
            write_atomically(self.path, msgspec.json.Encoder().encode_lines(entries))
            self.entries, self._size = entries, self.path.stat().st_size

    def _read(self) -> None:
        if not self.path.exists() or self.path.stat().st_size == self._size:
            return
        content = self.path.read_bytes()
        self.entries, decoder = [], msgspec.json.Decoder(Entry)
        for line in content.splitlines():
            with suppress(msgspec.DecodeError):  # a writer was killed, and reported no decision
                self.entries.append(decoder.decode(line))
        self._size = len(content)
