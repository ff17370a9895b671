"""Runs dbt in this process: on the bundled project, and on a team's own."""

import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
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
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.files import write_atomically
from evalhouse.core.storage.keeping import lent_to_dbt
from evalhouse.core.storage.memory import memory_limit
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.state import code_version

_FAILURES = ("error", "fail")


class Parsed(msgspec.Struct):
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
_parsed: dict[str, Parsed] = {}
_copy: ContextVar[_Copy | None] = ContextVar("copy", default=None)
# dbt keeps its settings and connections in globals.
_ONE_AT_A_TIME = threading.Lock()


class DbtError(RuntimeError):
    """dbt failed. In the bundled project, no input should be able to cause this."""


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


def is_published(node: dict[str, Any]) -> bool:
    """Whether a node of the bundled project is a table that users see."""
    is_stored = node["resource_type"] == "model" and node["config"]["materialized"] != "ephemeral"
    return bool(is_stored and node["database"] == "warehouse")


def project_version() -> str:
    """Changes whenever a kept parse is out of date."""
    return "-".join([code_version(), *map(metadata.version, ("dbt-core", "dbt-duckdb"))])


def parse_project(project: Path, private: Path) -> Parsed:
    """Parse any project. After an edit, dbt finds in `private` what it need not parse again.

    Raises:
        DbtError: With dbt's message, if it refuses a file.
    """
    with _as_dbt_error():
        parsed = _invoke(private, ["parse"], project=project).result
    manifest = (private / "dbt" / "manifest.json").read_bytes()
    parsed.files, parsed.docs, parsed.disabled = {}, {}, {}  # only parsing needs them
    return Parsed(parsed.to_msgpack(), msgspec.json.decode(manifest))


def build_project(
    project: Path, private: Path, packed: bytes, select: Sequence[str], exclude: Sequence[str]
) -> list[Any]:
    """Build and test a selection of a team's parsed project, and return dbt's result for each."""
    arguments = ["build", "--no-write-json", "--select", *select]
    arguments += ["--exclude", *exclude] if exclude else []
    with _as_dbt_error():
        outcome = _invoke(private, arguments, project=project, manifest=_unpacked(packed))
    return list(outcome.result.results)


def run_command(project: Path, private: Path, target: Path, arguments: Sequence[str]) -> int:
    """Run a command as typed, with dbt's own output, and return dbt's exit code."""
    from dbt.cli.exceptions import DbtUsageException
    from dbt.cli.main import dbtRunner

    places = {
        "PROJECT_DIR": project,
        "PROFILES_DIR": project,
        "TARGET_PATH": target,
        "LOG_PATH": target,
    }
    settings = {**places, "LOG_LEVEL_FILE": "none", "USE_COLORS": sys.stdout.isatty()}
    with _ONE_AT_A_TIME, _pointed_at(private, **{f"DBT_{k}": str(v) for k, v in settings.items()}):
        outcome = dbtRunner().invoke(list(arguments))
    if isinstance(outcome.exception, DbtUsageException):
        raise EvalhouseError(f"dbt: {outcome.exception}")
    if outcome.exception and not isinstance(outcome.exception, Exception):
        raise outcome.exception
    return 0 if outcome.success else 2 if outcome.exception else 1  # dbt has printed the error


def has_failed(results: Iterable[Any]) -> bool:
    return any(result.status in _FAILURES for result in results)


def raise_on_failure(results: Iterable[Any]) -> None:
    failures = [
        f"{result.node.name}: {result.message}" for result in results if result.status in _FAILURES
    ]
    if failures:
        raise DbtError("\n".join(failures))


def _project(workspace: Workspace) -> Parsed:
    """The parsed project. Parsing takes seconds, so its result is kept on disk."""
    name = project_version()
    if name not in _parsed:
        try:
            _parsed[name] = _kept_in(_INSTALLATION_CACHE, name)
        except OSError:  # such as an installation that is read-only
            _parsed[name] = _kept_in(workspace.home.private / "dbt", name)
    return _parsed[name]


def _kept_in(folder: Path, name: str) -> Parsed:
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
    return msgspec.msgpack.decode(content, type=Parsed)


def _read(path: Path) -> Parsed | None:
    with suppress(FileNotFoundError, zstandard.ZstdError):  # its checksum shows any damage
        return msgspec.msgpack.decode(zstandard.decompress(path.read_bytes()), type=Parsed)
    return None


def _parse(folder: Path) -> Parsed:
    """Parse the project. Config reaches the models as tables, so this needs no workspace.

    dbt leaves its work in `folder`, and after an edit parses only the files that have changed.
    """
    own = folder / __version__
    if not own.exists():
        shutil.rmtree(folder, ignore_errors=True)
    return parse_project(bundled("dbt"), own)


def _runnable(workspace: Workspace, names: Collection[str]) -> Any:
    """A copy of the parsed project in which these nodes have not run, since dbt changes those.

    The steps of a build run different nodes, and so share one copy.
    """
    packed, copy = _project(workspace).packed, _copy.get()
    if not (copy and copy.packed is packed and copy.has_run.isdisjoint(names)):
        _copy.set(copy := _Copy(packed, _unpacked(packed), set()))
    copy.has_run.update(names)
    return copy.manifest


def _unpacked(packed: bytes) -> Any:
    from dbt.contracts.graph.manifest import Manifest

    manifest = Manifest.from_msgpack(packed)
    manifest.build_flat_graph()
    return manifest


@contextmanager
def _as_dbt_error() -> Iterator[None]:
    """A team's files can make dbt raise nearly anything, from Jinja's errors to Python's."""
    try:
        yield
    except OSError:
        raise
    except Exception as error:
        raise DbtError(str(error)) from error


def _invoke(
    private: Path,
    arguments: list[str],
    memory: str = "1GB",
    raw: str = "raw",
    project: Path | None = None,
    **runner: Any,
) -> Any:
    """Run a dbt command on the databases in the folder `private`, and return its outcome."""
    from dbt.cli.main import dbtRunner

    source, folder = str(project or bundled("dbt")), str(private / "dbt")
    options = ["--project-dir", source, "--profiles-dir", source, "--target-path", folder]
    options += ["--log-path", folder, "--log-level", "none", "--log-level-file", "none"]
    options += ["--vars", "in_build: true"]  # leaves out the tests that only developers need
    pointed = _pointed_at(private, EVALHOUSE_DBT_MEMORY=memory, EVALHOUSE_RAW=raw)
    with _ONE_AT_A_TIME, pointed, _plain_interrupts(), _quick_lexer():
        outcome = dbtRunner(**runner).invoke([*arguments, *options])
    if outcome.exception:
        raise outcome.exception
    return outcome


@contextmanager
def _pointed_at(private: Path, **variables: str) -> Iterator[None]:
    """Tell profiles.yml where the databases are, and hide the user's own DBT_ settings."""
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager

    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("DBT_")}
    os.environ.update(variables, EVALHOUSE_PRIVATE=str(private))
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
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
