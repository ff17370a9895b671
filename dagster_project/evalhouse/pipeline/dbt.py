"""Runs the bundled dbt project on a workspace, in this process."""

import os
import shutil
import signal
import threading
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import zstandard
from filelock import FileLock

from evalhouse import __version__
from evalhouse.core.bundled import bundled
from evalhouse.core.files import write_atomically
from evalhouse.core.storage.keeping import lent_to_dbt
from evalhouse.core.storage.memory import memory_limit
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.state import code_version

_FAILURES = ("error", "fail")


class _Parsed(msgspec.Struct):
    """The parsed project in two forms: for dbt itself, and as the manifest.json of its tools."""

    packed: bytes
    manifest: dict[str, Any]


class _Copy(NamedTuple):
    """A parsed project, unpacked for dbt, and the nodes that dbt has run in it."""

    packed: bytes
    manifest: Any
    has_run: set[str]


# The project is the same for every workspace, so its parse is kept where Python keeps bytecode.
_INSTALLATION_CACHE = Path(__file__).parent / "__pycache__"
_parsed: dict[str, _Parsed] = {}
_copy: ContextVar[_Copy | None] = ContextVar("copy", default=None)
# dbt keeps its settings and connections in globals.
_ONE_AT_A_TIME = threading.Lock()


class DbtError(RuntimeError):
    """A model or a test failed. No input should be able to cause this."""


def import_dbt() -> None:
    """Import now what a build will need, which takes seconds that reading files can share."""
    import dbt.adapters.duckdb
    import dbt.cli.main
    import dbt.task.build  # noqa: F401


def load_manifest(workspace: Workspace) -> dict[str, Any]:
    return _project(workspace).manifest


def build_models(
    workspace: Workspace, names: Collection[str], on_finish: Callable[[], None], raw: str = "raw"
) -> list[Any]:
    """Run the named models and tests, and return dbt's result for each.

    `raw` names the database in the workspace's private folder that holds the raw tables.
    """
    if not names:  # to dbt, that would mean all
        return []
    manifest = _runnable(workspace, names)

    def on_event(event: Any) -> None:
        if event.info.name == "NodeFinished":
            on_finish()

    arguments = ["build", "--select", *names, "--indirect-selection", "empty", "--no-write-json"]
    private, memory = workspace.private, memory_limit(workspace)
    with lent_to_dbt(workspace):
        outcome = _invoke(private, arguments, memory, raw, manifest=manifest, callbacks=[on_event])
    return list(outcome.result.results)


def nodes_in(workspace: Workspace, folders: Container[str]) -> set[str]:
    """The names of the models and tests under these folders of models/."""
    nodes = load_manifest(workspace)["nodes"].values()
    return {
        node["name"]
        for node in nodes
        if node["fqn"][1] in folders and node["config"]["materialized"] != "ephemeral"
    }


def has_failed(results: Iterable[Any]) -> bool:
    return any(result.status in _FAILURES for result in results)


def raise_on_failure(results: Iterable[Any]) -> None:
    failures = [
        f"{result.node.name}: {result.message}" for result in results if result.status in _FAILURES
    ]
    if failures:
        raise DbtError("\n".join(failures))


def _project(workspace: Workspace) -> _Parsed:
    """The parsed project. Parsing takes seconds, so its result is kept on disk."""
    name = "-".join([code_version(), *map(metadata.version, ("dbt-core", "dbt-duckdb"))])
    if name not in _parsed:
        try:
            _parsed[name] = _kept_in(_INSTALLATION_CACHE, name)
        except OSError:  # such as an installation that is read-only
            _parsed[name] = _kept_in(workspace.home.private / "dbt", name)
    return _parsed[name]


def _kept_in(folder: Path, name: str) -> _Parsed:
    path = folder / f"parsed-{name}.msgpack.zst"
    if parsed := _read(path):
        return parsed
    folder.mkdir(exist_ok=True)
    with FileLock(folder / "parsed.lock"):
        if parsed := _read(path):  # by the process that held the lock
            return parsed
        for outdated in folder.glob("parsed-*"):
            outdated.unlink()
        content = msgspec.msgpack.encode(_parse(folder / "parsing"))
        write_atomically(path, zstandard.ZstdCompressor(write_checksum=True).compress(content))
    return msgspec.msgpack.decode(content, type=_Parsed)


def _read(path: Path) -> _Parsed | None:
    with suppress(FileNotFoundError, zstandard.ZstdError):  # its checksum shows any damage
        return msgspec.msgpack.decode(zstandard.decompress(path.read_bytes()), type=_Parsed)
    return None


def _parse(folder: Path) -> _Parsed:
    """Parse the project. Config reaches the models as tables, so this needs no workspace.

    dbt leaves its work in `folder`, and after an edit parses only the files that have changed.
    """
    own = folder / __version__
    if not own.exists():
        shutil.rmtree(folder, ignore_errors=True)
    project = _invoke(own, ["parse"]).result
    manifest = (own / "dbt" / "manifest.json").read_bytes()
    project.files, project.docs, project.disabled = {}, {}, {}  # only parsing needs them
    return _Parsed(project.to_msgpack(), msgspec.json.decode(manifest))


def _runnable(workspace: Workspace, names: Collection[str]) -> Any:
    """A copy of the parsed project in which these nodes have not run, since dbt changes those.

    The steps of a build run different nodes, and so share one copy.
    """
    from dbt.contracts.graph.manifest import Manifest

    packed, copy = _project(workspace).packed, _copy.get()
    if not (copy and copy.packed is packed and copy.has_run.isdisjoint(names)):
        _copy.set(copy := _Copy(packed, Manifest.from_msgpack(packed), set()))
        copy.manifest.build_flat_graph()
    copy.has_run.update(names)
    return copy.manifest


def _invoke(
    private: Path, arguments: list[str], memory: str = "1GB", raw: str = "raw", **runner: Any
) -> Any:
    """Run a dbt command on the databases in the folder `private`, and return its outcome."""
    from dbt.cli.main import dbtRunner

    project, folder = str(bundled("dbt")), str(private / "dbt")
    options = ["--project-dir", project, "--profiles-dir", project, "--target-path", folder]
    options += ["--log-path", folder, "--log-level", "none", "--log-level-file", "none"]
    options += ["--vars", "in_build: true"]  # leaves out the tests that only developers need
    with _ONE_AT_A_TIME, _pointed_at(private, memory, raw), _plain_interrupts(), _quick_lexer():
        outcome = dbtRunner(**runner).invoke([*arguments, *options])
    if outcome.exception:
        raise outcome.exception
    return outcome


@contextmanager
def _pointed_at(private: Path, memory: str, raw: str) -> Iterator[None]:
    """Tell profiles.yml where the databases are, and hide the user's own DBT_ settings."""
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager

    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("DBT_")}
    os.environ.update(
        EVALHOUSE_PRIVATE=str(private), EVALHOUSE_DBT_MEMORY=memory, EVALHOUSE_RAW=raw
    )
    try:
        yield
    finally:
        os.environ.update(hidden)
        DuckDBConnectionManager.close_all_connections()  # dbt would keep the files locked


@contextmanager
def _quick_lexer() -> Iterator[None]:
    """Have sqlparse read only the opening of a query, and take the rest as one token.

    dbt uses it for one thing: to find the `with` behind which it puts ephemeral models. Reading
    whole queries for that takes a seventh of dbt's time in a small build. The lexer is set up as
    https://sqlparse.readthedocs.io/en/latest/extending.html describes.
    """
    from sqlparse import tokens
    from sqlparse.lexer import Lexer

    lexer = Lexer.get_default_instance()  # type: ignore[no-untyped-call]
    lexer.set_SQL_REGEX(
        [
            (r"\s+", tokens.Whitespace),
            (r"--.*|/\*[\s\S]*?\*/", tokens.Comment),
            (r"(with|recursive)\b", tokens.Keyword),
            (r"[\s\S]+", tokens.Other),
        ]
    )
    try:
        yield
    finally:
        lexer.default_initialization()


@contextmanager
def _plain_interrupts() -> Iterator[None]:
    """Let Ctrl-C and SIGTERM raise KeyboardInterrupt, on which alone dbt cancels its query."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    stops = (signal.SIGINT, signal.SIGTERM)
    former = [signal.signal(each, signal.default_int_handler) for each in stops]
    try:
        yield
    finally:
        for each, handler in zip(stops, former, strict=True):
            signal.signal(each, handler)
