"""Finds a workspace's input files and the source that each belongs to."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, get_args

import msgspec
from wcmatch import glob

from evalhouse.core.config.sources import Source, is_in_bucket, is_on_server
from evalhouse.core.files import stored_name
from evalhouse.core.imports import module_source
from evalhouse.core.parallel import without_garbage_collection
from evalhouse.core.records import Kind
from evalhouse.core.workspace import Workspace
from evalhouse.ingest import s3
from evalhouse.ingest.folders import Folders, State, is_data

# Raise this when a reader's output changes, so that files which are still there are read again.
READER_VERSION = 5

_GLOB_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.FOLLOW
_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}


class InputFile(NamedTuple):
    """A file or object as it was listed. `stamp` changes when it, or the way to read it, does.

    `mark` is the time of a file's last change of any sort, or an object's ETag.
    """

    name: str
    kind: Kind
    source: Source | None
    size: int
    modified_ns: int
    stamp: str
    mark: int | str = 0

    @property
    def state(self) -> State:
        return self.size, self.modified_ns, self.mark


class SourceMatcher:
    """Tells which entry of `sources` a file name falls under, whether or not it still exists.

    Attributes:
        patterns: For each source, its path as a pattern and as a literal name.
    """

    def __init__(self, root: Path, sources: tuple[Source, ...]) -> None:
        self.sources = sources
        self.patterns: list[list[str]] = []
        self._on_disk: list[tuple[int, re.Pattern[str]]] = []
        self._in_buckets: list[tuple[int, re.Pattern[str]]] = []
        self._servers = {each.path: index for index, each in enumerate(sources) if each.server}
        for index, source in enumerate(sources):
            if source.server:
                self.patterns.append([])
                continue
            is_remote = is_in_bucket(source.path)
            name = source.path.rstrip("/") if is_remote else stored_name(root, source.path)
            spellings = list(dict.fromkeys([name, glob.escape(name)]))
            self.patterns.append(spellings)
            contents = [f"{each}/**" for each in spellings]
            expressions, _ = glob.translate(spellings + contents, flags=_GLOB_FLAGS)
            matchers = self._in_buckets if is_remote else self._on_disk
            matchers.append((index, re.compile("|".join(expressions))))

    def index_of(self, name: str) -> int | None:
        if is_on_server(name):
            return self._servers.get(name)
        for index, expression in self._in_buckets if is_in_bucket(name) else self._on_disk:
            if expression.fullmatch(name):
                return index
        return None


_Listing = tuple[Path, tuple[Source, ...], list[InputFile]]
_held: ContextVar[_Listing | None] = ContextVar("listing", default=None)


@contextmanager
def listed_once(workspace: Workspace) -> Iterator[None]:
    """List the input files once, and have `find_inputs` reuse that list within the block."""
    token = _held.set((workspace.root, workspace.config.sources, find_inputs(workspace)))
    try:
        yield
    finally:
        _held.reset(token)


def find_inputs(workspace: Workspace) -> list[InputFile]:
    """Every input file, oldest first, which is the order of loading.

    Raises:
        SourceError: If a bucket cannot be listed.
    """
    if (held := _held.get()) and held[:2] == (workspace.root, workspace.config.sources):
        return list(held[2])
    return _list(workspace.root, workspace.config.sources, workspace.config.sources)


def find_task_files(workspace: Workspace) -> list[InputFile]:
    """The task files, in the order of loading. Buckets that hold no tasks are not asked."""
    sources = tuple(each for each in workspace.config.sources if each.kind == "tasks")
    files = _list(workspace.root, workspace.config.sources, sources)
    return [file for file in files if file.kind == "tasks"]


def still_there(workspace: Workspace, names: Collection[str]) -> list[str]:
    """Those of the files that still exist. What cannot be listed counts as existing."""
    matcher = SourceMatcher(workspace.root, workspace.config.sources)
    listed = {f.name for f in find_inputs(workspace)} if any(map(is_in_bucket, names)) else set()

    def is_there(name: str) -> bool:
        if is_in_bucket(name):
            return name in listed or matcher.index_of(name) is None
        return is_on_server(name) or (workspace.root / name).exists()

    return sorted(filter(is_there, names))


def way_of_reading(stamp: str) -> str:
    """The part of a file's stamp that stands for the readers and their settings."""
    return stamp.split(":", 3)[-1]


def server_stamp(source: Source) -> str:
    """The stamp of a server's fetches. When it changes, the server is fetched from the start."""
    return f"{READER_VERSION}:{source.age('since')}"


def _list(root: Path, sources: tuple[Source, ...], searched: tuple[Source, ...]) -> list[InputFile]:
    """The files in the inbox, in tasks/ and under the `searched` ones of the `sources`."""
    matcher = SourceMatcher(root, sources)
    settings: dict[int | None, tuple[Source | None, str]] = {None: (None, f"{READER_VERSION}:")}
    for index, each in enumerate(sources):
        settings[index] = each, f"{READER_VERSION}:{_reading(each, root)}"
    inputs = []
    with without_garbage_collection():
        for name, state, folder_kind in _candidates(root, matcher, searched):
            if not name.isascii():
                # A name that is not text cannot be stored. So spelt, it is rejected as not found.
                name = os.fsencode(name).decode(errors="backslashreplace")
            source, reading = settings[matcher.index_of(name) if sources else None]
            kind = folder_kind or (source.kind if source else "traces")
            size, modified_ns, mark = state
            stamp = f"{size}:{modified_ns}:{mark}:{reading}"
            inputs.append(InputFile(name, kind, source, size, modified_ns, stamp, mark))
        inputs.sort(key=attrgetter("modified_ns", "name"))
    return inputs


def _candidates(
    root: Path, matcher: SourceMatcher, searched: tuple[Source, ...]
) -> Iterator[tuple[str, State, Kind | None]]:
    """Each file once, with the kind that its folder gives it."""
    folders = Folders(root)
    folders.add_tree("inbox")
    folders.add_tree("tasks")
    own_count = len(folders.files)
    for source, patterns in zip(matcher.sources, matcher.patterns, strict=True):
        if patterns and source in searched and not is_in_bucket(source.path):
            for name in glob.iglob(patterns, flags=_GLOB_FLAGS, root_dir=root):
                folders.add_match(name)
    for number, (name, state) in enumerate(folders.files.items()):
        yield name, state, _folder_kind(name) if number < own_count else None
    for name, state in s3.list_objects(each for each in searched if is_in_bucket(each.path)):
        if is_data(name.rpartition("/")[2]) and matcher.index_of(name) is not None:
            yield name, state, None


def _folder_kind(name: str) -> Kind | None:
    top, folder, *_ = name.split("/", 2)
    return "tasks" if top == "tasks" else _KINDS.get(folder.lower())


def _reading(source: Source, root: Path) -> str:
    """The settings that act while a file is read. A trace's `set` and `fields` act in dbt."""
    settings: list[object] = [source.format]
    if source.reader:
        settings.append(module_source(source.reader, root))
    if source.kind != "traces":
        settings += [source.kind, source.renames, sorted(source.values)]
    if settings == [None]:
        return ""
    return hashlib.sha256(msgspec.json.encode(settings)).hexdigest()[:16]
