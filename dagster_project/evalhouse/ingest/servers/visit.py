"""One pass over a server: which times to ask for, and which records are new."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol

import msgspec
from msgspec import Raw

from evalhouse.core.config.sources import Source
from evalhouse.ingest.servers.cursors import Cursor

Item = bytes | Raw
"""One span, trace or score, as a JSON object."""


class StoredSpans(Protocol):
    def __call__(self, since: datetime, *, only_open: bool = False) -> dict[str, str]:
        """The trace id by span id, for the runs that the source has delivered since then."""


EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_fields_of = msgspec.json.Decoder(dict[str, Raw]).decode


class Visit:
    """What a server's `pages` is told, and tells in return.

    The overlaps count back from the newest span that was fetched, not from the time of the fetch,
    so a clock that is behind or an exporter that has stalled loses nothing.

    Attributes:
        first_at: Nothing older is wanted.
        newest_at: The latest start of a span in earlier fetches.
        spans_from: Ask for the spans that started at this time or later.
        scores_from: Ask for the scores from this time on, or for those of the runs from then on.
    """

    def __init__(
        self, source: Source, key: bytes, cursor: Cursor | None, stored_spans: StoredSpans
    ) -> None:
        self.project = source.project or ""
        self.stored_spans = stored_spans
        self.now = datetime.now(UTC)
        self.first_at = cursor.first_at if cursor else _before(self.now, source.age("since"), EPOCH)
        self.newest_at = cursor.newest_at if cursor else self.first_at
        self.spans_from = _before(self.newest_at, source.age("overlap"), self.first_at)
        self.scores_from = _before(self.newest_at, source.age("score_overlap"), self.first_at)
        self._hasher = hashlib.sha256(key)
        self._seen_before = cursor.seen if cursor else frozenset()
        self._seen: set[int] = set()
        self._reached = self.newest_at

    def unseen(self, items: Iterable[Item]) -> list[Item]:
        """Those that the fetch before did not meet. All of them are remembered for the next."""
        new = []
        for item in items:
            hasher = self._hasher.copy()
            hasher.update(item)
            mark = int.from_bytes(hasher.digest()[:8])
            self._seen.add(mark)
            if mark not in self._seen_before:
                new.append(item)
        return new

    def note_starts(self, spans: Iterable[Item], name: str) -> None:
        """Move the cursor up to these spans, whose start is the field `name`."""
        for span in spans:
            # A span from the future has a wrong clock.
            if (start := instant(field(span, name))) and start > self._reached:
                self._reached = min(start, self.now)

    def cursor(self) -> Cursor:
        return Cursor(self.first_at, self._reached, frozenset(self._seen))


def field(item: Item, name: str) -> Any:
    """One of the item's values. None if it is not well formed, which its reader will report."""
    with suppress(KeyError, ValueError):
        return msgspec.json.decode(_fields_of(item)[name])
    return None


def instant(text: Any) -> datetime | None:
    with suppress(TypeError, ValueError):
        time = datetime.fromisoformat(text)
        return time if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def iso(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _before(time: datetime, age: timedelta | None, earliest: datetime) -> datetime:
    return earliest if age is None else max(time - age, earliest)
