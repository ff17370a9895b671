"""Notes which files of the workspace a user's code reads, so that editing one is a change of it.

A worker notes each file's digest the first time that it is read. Only a file that no longer has
that digest is part of the code's version, so noting a new one changes nothing during a build.
"""

import hashlib
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

_NOTES = ".evalhouse/data_files.jsonl"
_WRITTEN = "written"
"""In place of a digest: the code's own log or cache, whose changes mean nothing."""
_NO_DATA = ("inbox", "reports", "warehouse.duckdb", "warehouse.steps", "evalhouse.yml")
_MOST_BYTES_HASHED = 32 << 20


def edited_data(code: str, root: Path) -> bytes:
    """The names and digests of the files that have changed since `code` first read them.

    Args:
        code: What names the user's code: its `module:function`, or its source.
    """
    first = {name: digest for (key, name), digest in _notes(root).items() if key == _key(code)}
    now = {name: _digest(root / name) for name, digest in first.items() if digest != _WRITTEN}
    return "".join(f"\0{n}\0{d}" for n, d in sorted(now.items()) if d != first[n]).encode(
        errors="surrogateescape"
    )


def watch_reads(code: str, root: Path) -> None:
    """From now on, note what this process opens as read by `code`. It is only for a worker."""
    sys.addaudithook(_Watcher(_key(code), root))


class _Watcher:
    def __init__(self, key: str, root: Path) -> None:
        self._key, self._root, self._noted = key, root, _notes(root)
        self._seen: set[tuple[str, bool]] = set()

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            self._see(arguments[0], is_written=bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
        elif event in ("os.listdir", "os.scandir"):
            self._see(arguments[0], is_written=False)
        elif event == "os.rename":
            self._see(arguments[1], is_written=True)

    def _see(self, given: object, *, is_written: bool) -> None:
        if not isinstance(given, str | bytes | os.PathLike):
            return
        path = os.path.normpath(Path(os.fsdecode(given)).absolute())  # a link keeps its own name
        if (path, is_written) in self._seen:
            return
        self._seen.add((path, is_written))
        name = self._name_of(Path(path))
        if name and is_written:
            self._note(name, _WRITTEN)
            self._note(str(Path(name).parent), _WRITTEN)
        elif name and (self._key, name) not in self._noted:
            self._note(name, _digest(Path(path)))

    def _name_of(self, path: Path) -> str | None:
        """A data file's path in the workspace. None for code, inputs and evalhouse's own files."""
        if not path.is_relative_to(self._root) or "site-packages" in path.parts:
            return None
        parts = path.relative_to(self._root).parts
        is_data = (
            parts and parts[0] not in (".evalhouse", *_NO_DATA) and not any(map(_is_code, parts))
        )
        return "/".join(parts) if is_data else None

    def _note(self, name: str, digest: str) -> None:
        if self._noted.get((self._key, name)) != digest:
            self._noted[self._key, name] = digest
            with suppress(OSError), (self._root / _NOTES).open("a") as notes:
                notes.write(f"\n{json.dumps([self._key, name, digest])}")


def _notes(root: Path) -> dict[tuple[str, str], str]:
    """By code and file: the first digest, unless the code has ever written the file."""
    found: dict[tuple[str, str], str] = {}
    with suppress(OSError):
        for line in (root / _NOTES).read_bytes().splitlines():
            with suppress(ValueError):  # a worker was killed as it wrote
                key, name, digest = json.loads(line)
                if digest == _WRITTEN or (key, name) not in found:
                    found[key, name] = digest
    return found


def _digest(path: Path) -> str:
    """Of a file's content or the names in a folder. Empty if it is neither."""
    with suppress(OSError, ValueError):
        if path.is_dir():
            return _key("/".join(sorted(e.name for e in path.iterdir() if not _is_code(e.name))))
        if path.is_file():
            if (stat := path.stat()).st_size > _MOST_BYTES_HASHED:
                return f"{stat.st_size} {stat.st_mtime_ns}"
            return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    return ""


def _is_code(name: str) -> bool:
    return name == "__pycache__" or name.endswith((".py", ".pyc"))


def _key(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
