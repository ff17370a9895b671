"""Keeps evidence in compressed files that are named by their content.

The tasks and each side are files of their own, so a baseline is stored once for all its decisions.
"""

import hashlib
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from evalhouse.analyse.gates.evidence import Evidence, Side, Task
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.files import write_atomically

T = TypeVar("T")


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
    outline = _read(folder, evidence_id, _Outline)
    return replace(
        outline.rest,
        tasks=_read(folder, outline.tasks, list[Task]),
        sides=[_read(folder, name, Side) for name in outline.sides],
    )


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def _read(folder: Path, name: str, kind: type[T]) -> T:
    path = _path(folder, name)
    try:
        content = zlib.decompress(path.read_bytes())
    except (OSError, zlib.error):
        content = b""
    if digest(content) != name:
        raise EvalhouseError(f"{path} is missing or damaged. Restore it from a backup.")
    return msgspec.msgpack.decode(content, type=kind)


def _path(folder: Path, name: str) -> Path:
    return folder / "evidence" / name
