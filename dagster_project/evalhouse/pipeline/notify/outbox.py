"""Who has been told what, and what still waits.

It is a file of its own, so that it outlasts a full refresh and works when no database opens.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock

from evalhouse.core.config.notify import Recipient
from evalhouse.core.files import write_atomically
from evalhouse.core.workspace import Workspace
from evalhouse.present.messages import Message

MOST_WAITING = 50


class News(NamedTuple):
    """A message, unless one of its `keys` has been told. What `is_old` no new recipient gets.

    It may also have been told under one of its `aliases`, which are left free for other news.
    """

    keys: list[str]
    message: Message
    is_old: bool = False
    aliases: Sequence[str] = ()


class Letter(msgspec.Struct, frozen=True):
    """A message on its way. The `id` is the same on every try."""

    id: str
    at: datetime
    message: Message


class Mailbox(msgspec.Struct):
    """One recipient's share of the outbox. `known` has a hash of each key."""

    known: set[str] = set()
    waiting: list[Letter] = []
    is_new: bool = True

    def add(self, news: Iterable[News]) -> None:
        for keys, message, is_old, aliases in news:
            hashes, now = set(map(_hash, keys)), datetime.now(UTC)
            is_told = not self.known.isdisjoint([*hashes, *map(_hash, aliases)])
            if not is_told and not (is_old and self.is_new):
                self.waiting.append(Letter(_hash(f"{keys} {now}"), now, message))
            self.known |= hashes
        del self.waiting[:-MOST_WAITING]

    def forget(self, key: str) -> None:
        self.known.discard(_hash(key))


class Outbox:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self._boxes = msgspec.json.decode(path.read_bytes(), type=dict[str, Mailbox])
        except (FileNotFoundError, msgspec.DecodeError):
            self._boxes = {}

    def of(self, recipient: Recipient) -> Mailbox:
        """A recipient is known by its `url` or `command` as written, before variables."""
        name = _hash(repr((recipient.url, recipient.arguments)))
        return self._boxes.setdefault(name, Mailbox())

    def save(self) -> None:
        write_atomically(self._path, msgspec.json.encode(self._boxes, order="sorted"), mode=0o600)


@contextmanager
def open_outbox(workspace: Workspace) -> Iterator[Outbox]:
    """`gate` tells without the build's lock, so the outbox has its own."""
    with FileLock(workspace.private / "outbox.lock"):
        yield Outbox(workspace.private / "outbox.json")


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
