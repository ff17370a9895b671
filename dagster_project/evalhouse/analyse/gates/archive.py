"""Keeps evidence in compressed files that are named by their content.

The tasks and each side are files of their own, so a baseline is stored once for all its decisions.
Evidence that had names taken out keeps its id, and `revised.json` says where it now is.
"""

import hashlib
import zlib
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from evalhouse.analyse.gates.evidence import Evidence, Side, Task
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.files import write_atomically

T = TypeVar("T")

_REVISED = "revised.json"


class _Outline(msgspec.Struct):
    """Evidence with names in place of its large parts."""

    rest: Evidence
    tasks: str
    sides: list[str]


class Packed:
    """Evidence as it would be stored. Its `id` changes when anything in it does."""

    def __init__(self, evidence: Evidence) -> None:
        self._parts: dict[str, bytes] = {}
        self.tasks_id = self._add(evidence.tasks)
        sides = [self._add(side) for side in evidence.sides]
        self.id = self._add(_Outline(replace(evidence, tasks=[], sides=[]), self.tasks_id, sides))

    def store(self, folder: Path) -> None:
        def write(name: str) -> None:
            if not (path := _path(folder, name)).exists():
                write_atomically(path, zlib.compress(self._parts[name], level=1))

        with ThreadPoolExecutor() as threads:
            list(threads.map(write, self._parts))

    def _add(self, part: object) -> str:
        content = msgspec.msgpack.encode(part)
        self._parts[name := digest(content)] = content
        return name


def load(folder: Path, evidence_id: str) -> Evidence:
    outline = _read(folder, _revisions(folder).get(evidence_id, evidence_id), _Outline)
    return replace(
        outline.rest,
        tasks=_read(folder, outline.tasks, list[Task]),
        sides=[_read(folder, name, Side) for name in outline.sides],
    )


def revise(folder: Path, revised: Mapping[str, str], evidence_ids: Iterable[str]) -> None:
    """Point ids at their revised evidence, and delete each file that none of `evidence_ids` needs.

    The caller holds the log's lock.
    """
    revisions = _revisions(folder) | dict(revised)
    needed: set[str] = set()
    if revised:
        write_atomically(folder / _REVISED, msgspec.json.encode(revisions))
    for name in {revisions.get(each, each) for each in evidence_ids}:
        with suppress(EvalhouseError):
            outline = _read(folder, name, dict[str, Any])
            del outline["rest"]
            parts = [
                n for each in outline.values() for n in ([each] if type(each) is str else each)
            ]
            for part in set(parts) - needed:
                _content(folder, part)
            needed |= {name, *parts}
    for path in _path(folder, "").glob("*"):
        if path.name not in needed:
            path.unlink()


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def _revisions(folder: Path) -> dict[str, str]:
    if not (path := folder / _REVISED).exists():
        return {}
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[str, str])
    except msgspec.DecodeError:
        raise _damaged(path) from None


def _read(folder: Path, name: str, kind: type[T]) -> T:
    return msgspec.msgpack.decode(_content(folder, name), type=kind)


def _content(folder: Path, name: str) -> bytes:
    path = _path(folder, name)
    try:
        content = zlib.decompress(path.read_bytes())
    except (OSError, zlib.error):
        content = b""
    if digest(content) != name:
        raise _damaged(path)
    return content


def _damaged(path: Path) -> EvalhouseError:
    return EvalhouseError(f"{path} is missing or damaged. Restore it from a backup.")


def _path(folder: Path, name: str) -> Path:
    return folder / "evidence" / name
