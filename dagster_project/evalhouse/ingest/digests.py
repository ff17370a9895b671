"""Tells a file that changed from one that was only copied, restored or checked out again."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import msgspec

from evalhouse.core.files import write_atomically
from evalhouse.core.storage.connections import Connection
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.content_hash import BLOCK_BYTES, file_digest, hash_stretch
from evalhouse.ingest.inputs import InputFile, find_inputs

_THREADS = 4

Digests = dict[str, str]
"""By a file's name, kind and stamp: the digest of what it held when it had them."""


def loaded_stamps(db: Connection) -> dict[str, str]:
    """The kind and stamp of each loaded file, by its name."""
    return dict(db.execute("select file, kind || ':' || stamp from loaded_files").fetchall())


def kind_and_stamp(file: InputFile) -> str:
    return f"{file.kind}:{file.stamp}"


def add_digests(path: Path, hashed: Iterable[tuple[InputFile, Sequence[int | None]]]) -> None:
    """Store the digests of the files just loaded, from the hashes of their stretches."""
    write_atomically(path, msgspec.json.encode(_read(path) | _entries(hashed)))


def settle_digests(db: Connection, workspace: Workspace) -> None:
    """Drop the digests of files that are no longer loaded, and compute any that were lost."""
    loaded = loaded_stamps(db)
    known = _known(workspace.file_digests, loaded)
    lacking = [
        file
        for file in find_inputs(workspace)
        if file.name not in known and kind_and_stamp(file) == loaded.get(file.name)
    ]
    kept = {_key(name, loaded[name]): digest for name, digest in known.items()}
    digests = kept | _digests_of(workspace.root, lacking)
    write_atomically(workspace.file_digests, msgspec.json.encode(digests))


def unloaded_files(db: Connection, workspace: Workspace) -> list[str]:
    """The files whose content the warehouse lacks, and the task files that are gone."""
    loaded, files = loaded_stamps(db), find_inputs(workspace)
    known = _known(workspace.file_digests, loaded)
    restamped = [file for file in files if kind_and_stamp(file) != loaded.get(file.name)]
    comparable = [file for file in restamped if file.name in known]
    now = _digests_of(workspace.root, comparable)
    same = {f.name for f in comparable if now.get(_key(f.name, kind_and_stamp(f))) == known[f.name]}
    tasks = db.execute("select file from loaded_files where kind = 'tasks'").fetchall()
    gone = {name for (name,) in tasks} - {file.name for file in files}
    return sorted([*gone, *(file.name for file in restamped if file.name not in same)])


def _key(name: str, stamp: str) -> str:
    return f"{stamp} {name}"


def _known(path: Path, loaded: dict[str, str]) -> dict[str, str]:
    """By file name, the digest of what was loaded."""
    stored = _read(path)
    found = ((name, stored.get(_key(name, stamp))) for name, stamp in loaded.items())
    return {name: digest for name, digest in found if digest}


def _digests_of(root: Path, files: Sequence[InputFile]) -> Digests:
    # On small files, threads would only wait for each other.
    small = [file for file in files if file.size <= BLOCK_BYTES]
    large = [file for file in files if file.size > BLOCK_BYTES]
    hash_whole = partial(hash_stretch, str(root))
    with ThreadPoolExecutor(_THREADS) as pool:
        hashes = [*map(hash_whole, small), *pool.map(hash_whole, large)]
    return _entries((file, [each]) for file, each in zip(small + large, hashes, strict=True))


def _entries(hashed: Iterable[tuple[InputFile, Sequence[int | None]]]) -> Digests:
    return {
        _key(file.name, kind_and_stamp(file)): digest
        for file, stretches in hashed
        if (digest := file_digest(file, stretches))
    }


def _read(path: Path) -> Digests:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Digests)
    except (FileNotFoundError, ValueError):
        return {}
