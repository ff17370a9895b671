"""Replaces files so that a reader, or a crash, sees the old one or the new one and never a part."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, *, mode: int = 0o644) -> Iterator[Path]:
    """Yield an empty, hidden draft beside `path`, which takes its place when the block succeeds."""
    draft = path.with_name(f".{path.name}.tmp")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    try:
        yield draft
        sync(draft)
        draft.chmod(mode)
        draft.replace(path)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes, *, mode: int = 0o644) -> None:
    with replacing(path, mode=mode) as draft:
        draft.write_bytes(content)


def append_lines(path: Path, lines: Iterable[bytes]) -> None:
    """Add the lines durably, in one write. A last line that lacks its end is ended first."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as stream:
        stream.seek(max(stream.tell() - 1, 0))
        opening = b"" if stream.read(1) in (b"", b"\n") else b"\n"
        stream.write(opening + b"".join(line + b"\n" for line in lines))
    for each in (path, path.parent, path.parent.parent):
        sync(each)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def stored_name(root: Path, path: str | Path) -> str:
    """How a path or pattern is stored and shown: from `root`, unless it is absolute and outside."""
    given = Path(path).expanduser()
    absolute = Path(os.path.normpath(root / given))
    if given.is_absolute() and not absolute.is_relative_to(root):
        return absolute.as_posix()
    return Path(os.path.relpath(absolute, root)).as_posix()
