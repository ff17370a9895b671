"""Finds the files in tables/ and models/, and tells which have changed since a build."""

from collections.abc import Mapping
from pathlib import Path

import xxhash

from evalhouse.core.workspace import Workspace
from evalhouse.ingest.folders import Folders

_BLOCK_BYTES = 1 << 20
# A folder of one of these names may also hold what is not dbt's, such as Python.
_DBT_SUFFIXES = {
    "models": (".sql", ".yml", ".yaml", ".md"),
    "macros": (".sql",),
    "tests": (".sql",),
}


def table_paths(workspace: Workspace) -> list[str]:
    return _paths_in(workspace, "tables")


def dbt_paths(workspace: Workspace) -> list[str]:
    """The models, with their YAML, macros and tests. Without a model, none."""
    if not any(path.endswith(".sql") for path in _paths_in(workspace, "models")):
        return []
    return [
        path
        for folder, suffixes in _DBT_SUFFIXES.items()
        for path in _paths_in(workspace, folder)
        if path.endswith(suffixes)
    ]


def digests_of(workspace: Workspace) -> dict[str, str]:
    """A hash of each file, by its path. Take it before reading them, so that no edit is missed."""
    paths = [*table_paths(workspace), *dbt_paths(workspace)]
    return {path: _digest(workspace.root / path) for path in paths}


def changed_since(workspace: Workspace, built: Mapping[str, str]) -> list[str]:
    """The files that were added, edited or deleted since they had these digests."""
    return sorted({path for path, _ in digests_of(workspace).items() ^ built.items()})


def _paths_in(workspace: Workspace, folder: str) -> list[str]:
    folders = Folders(workspace.root)
    folders.add_tree(folder)
    return sorted(folders.files)


def _digest(path: Path) -> str:
    digest = xxhash.xxh3_128()
    try:
        with path.open("rb") as stream:
            while block := stream.read(_BLOCK_BYTES):
                digest.update(block)
    except OSError:  # the build says why it cannot be read
        return ""
    return digest.hexdigest()
