"""Copies a database by bringing an older copy up to date, which writes only what has changed.

A night changes few of a large file's blocks. The former published file is therefore kept as a
*spare*, with a hash of each chunk, and the next published file is made from it.
"""

import fcntl
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from xxhash import xxh3_128_digest

from evalhouse.core.files import sync, write_atomically

LEAST_BYTES = 100_000_000
"""A smaller file is copied so quickly that no spare is kept."""
_CHUNK_BYTES, _HASH_BYTES = 256 << 10, 16


def copy_using(spare: Path, source: Path, target: Path) -> bytes:
    """Make `target` equal to `source`, and use `spare` up. Returns the hashes of its chunks."""
    with suppress(OSError):  # there is none, or it lies on another file system
        spare.replace(target)
    spare.unlink(missing_ok=True)
    if not _is_unused(target):
        target.unlink(missing_ok=True)
        target.touch(mode=0o600)
    target.chmod(0o600)
    noted, hashes = _hashes_file(target, spare), bytearray()
    former = (
        noted.read_bytes() if noted.exists() else b"".join(map(xxh3_128_digest, _chunks(target)))
    )
    with target.open("r+b") as stream:
        for number, chunk in enumerate(_chunks(source)):
            hashes += (found := xxh3_128_digest(chunk))
            if not former.startswith(found, number * _HASH_BYTES):
                stream.seek(number * _CHUNK_BYTES)
                stream.write(chunk)
        stream.truncate(source.stat().st_size)
    sync(target)
    return bytes(hashes)


def keep_as_spare(path: Path, spare: Path, successor: Path, hashes: bytes) -> None:
    """Let a large file outlive its replacement by `successor`, whose `hashes` are noted too."""
    if successor.stat().st_size < LEAST_BYTES:
        return
    kept = {_hashes_file(each, spare) for each in (path, successor) if each.exists()}
    for outdated in set(spare.parent.glob("*.hashes")) - kept:
        outdated.unlink()
    write_atomically(_hashes_file(successor, spare), hashes)
    with suppress(OSError):  # there is none yet, or the file system has no links
        spare.hardlink_to(path)


def _hashes_file(path: Path, spare: Path) -> Path:
    """Its name follows the file through a rename, and no longer fits once that is written to."""
    stat = path.stat()
    return spare.with_name(f"{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}.hashes")


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as stream:
        yield from iter(partial(stream.read, _CHUNK_BYTES), b"")


def _is_unused(path: Path) -> bool:
    """Whether the file has no other name, and no process has it open.

    Linux grants a write lease on just such a file. Other systems cannot say.
    """
    if sys.platform != "linux":
        return False
    with suppress(OSError), path.open("rb") as stream:
        # Opening a leased file signals its holder, by default with a signal that kills.
        fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        return path.stat().st_nlink == 1 and not path.is_symlink()
    return False
