"""Tells a file that changed from one that was only copied, restored or checked out again."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import msgspec
from xxhash import xxh3_128

from evalhouse.config.sources import is_in_bucket
from evalhouse.files import write_atomically
from evalhouse.ingest.folders import state_of
from evalhouse.ingest.inputs import InputFile, find_inputs
from evalhouse.warehouse.connections import Connection
from evalhouse.workspace import Workspace

_BLOCK_BYTES = 256 << 10  # stays in the processor's cache between reading and hashing
_THREADS = 4


class _Digests(msgspec.Struct):
    """By file: a kind and stamp, and the digest of what the file held when it had them."""

    xxh3_128: dict[str, tuple[str, str]]


def loaded_stamps(db: Connection) -> dict[str, str]:
    """By file, as `kind_and_stamp` gives them."""
    return dict(db.execute("select file, kind || ':' || stamp from loaded_files").fetchall())


def kind_and_stamp(file: InputFile) -> str:
    return f"{file.kind}:{file.stamp}"


def remember_digests(db: Connection, workspace: Workspace) -> None:
    """Only files that are new since the last build are read."""
    loaded, known = loaded_stamps(db), _read(workspace)
    digests = {name: entry for name, entry in known.items() if loaded.get(name) == entry[0]}
    new = [
        file
        for file in find_inputs(workspace)
        if file.name not in digests and kind_and_stamp(file) == loaded.get(file.name)
    ]
    digests |= {name: (loaded[name], each) for name, each in _digests_of(workspace, new).items()}
    write_atomically(_path(workspace), msgspec.json.encode(_Digests(digests)))


def unloaded_files(db: Connection, workspace: Workspace) -> list[str]:
    """The files whose content the warehouse lacks, and the task files that are gone."""
    loaded, files = loaded_stamps(db), find_inputs(workspace)
    known = {
        name: digest
        for name, (stamp, digest) in _read(workspace).items()
        if stamp == loaded.get(name)
    }
    restamped = [file for file in files if kind_and_stamp(file) != loaded.get(file.name)]
    now = _digests_of(workspace, [file for file in restamped if file.name in known])
    same = {name for name, digest in now.items() if digest == known[name]}
    tasks = db.execute("select file from loaded_files where kind = 'tasks'").fetchall()
    gone = {name for (name,) in tasks} - {file.name for file in files}
    return sorted([*gone, *(file.name for file in restamped if file.name not in same)])


def _digests_of(workspace: Workspace, files: Sequence[InputFile]) -> dict[str, str]:
    """Objects need none, since copying a workspace leaves their stamps as they are."""
    on_disk = [file for file in files if not is_in_bucket(file.name)]
    # On small files, threads would only wait for each other.
    small = [file for file in on_disk if file.size <= _BLOCK_BYTES]
    large = [file for file in on_disk if file.size > _BLOCK_BYTES]
    digest_of = partial(_digest, str(workspace.root))
    with ThreadPoolExecutor(_THREADS) as pool:
        digests = [*map(digest_of, small), *pool.map(digest_of, large)]
    return {file.name: each for file, each in zip(small + large, digests, strict=True) if each}


def _digest(root: str, file: InputFile) -> str | None:
    """Of the content and the way to read it. None if the file is no longer as it was listed."""
    digest = xxh3_128(f"{file.kind}:{file.stamp.split(':', 3)[-1]}:".encode())
    try:
        with open(os.path.join(root, file.name), "rb", buffering=0) as stream:  # noqa: PTH118, PTH123
            while block := stream.read(_BLOCK_BYTES):
                digest.update(block)
            is_as_listed = state_of(os.fstat(stream.fileno())) == file.state
    except OSError:
        return None
    return digest.hexdigest() if is_as_listed else None


def _read(workspace: Workspace) -> dict[str, tuple[str, str]]:
    try:
        return msgspec.json.decode(_path(workspace).read_bytes(), type=_Digests).xxh3_128
    except (FileNotFoundError, ValueError):
        return {}


def _path(workspace: Workspace) -> Path:
    return workspace.private / "digests.json"
