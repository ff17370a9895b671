"""Runs the bundled dbt project on a workspace, in this process."""

import os
import signal
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import zstandard
from filelock import FileLock

from evalhouse.core.bundled import bundled
from evalhouse.core.files import write_atomically
from evalhouse.core.storage.memory import memory_limit
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.state import code_version

_FAILURES = ("error", "fail")


class _Parsed(msgspec.Struct):
    """The parsed project in two forms: for dbt itself, and as the manifest.json of its tools."""

    packed: bytes
    manifest: dict[str, Any]


# The project is the same for every workspace, so its parse is kept where Python keeps bytecode.
_INSTALLATION_CACHE = Path(__file__).parent / "__pycache__"
_parsed: dict[str, _Parsed] = {}
# dbt keeps its settings and connections in globals.
_ONE_AT_A_TIME = threading.Lock()


class DbtError(RuntimeError):
    """A model or a test failed. No input should be able to cause this."""


def load_manifest(workspace: Workspace) -> dict[str, Any]:
    return _project(workspace).manifest


def build_models(
    workspace: Workspace, names: Iterable[str], *, on_finish: Callable[[], None]
) -> list[Any]:
    """Run the named models and tests, and return dbt's result for each."""
    manifest = _unpacked(_project(workspace).packed)

    def on_event(event: Any) -> None:
        if event.info.name == "NodeFinished":
            on_finish()

    arguments = ["build", "--select", *names, "--indirect-selection", "empty"]
    private, memory = workspace.private, memory_limit(workspace)
    outcome = _invoke(private, arguments, memory, manifest=manifest, callbacks=[on_event])
    return list(outcome.result.results)


def nodes_in(workspace: Workspace, folders: Collection[str]) -> set[str]:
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
    """Parsing takes seconds, so its result is kept: in the workspace if need be."""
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
        content = msgspec.msgpack.encode(_parse(), enc_hook=str)
        write_atomically(path, zstandard.ZstdCompressor(write_checksum=True).compress(content))
    return msgspec.msgpack.decode(content, type=_Parsed)


def _read(path: Path) -> _Parsed | None:
    with suppress(FileNotFoundError, zstandard.ZstdError):  # its checksum shows any damage
        return msgspec.msgpack.decode(zstandard.decompress(path.read_bytes()), type=_Parsed)
    return None


def _parse() -> _Parsed:
    """Config reaches the models as tables, so their SQL too is the same in every build.

    It is compiled here, without a database, and takes the place of each model's template.
    """
    from dbt.parser.manifest import extended_mashumaro_encoder

    with TemporaryDirectory() as folder:
        project = _invoke(Path(folder), ["parse", "--no-partial-parse"]).result
        manifest = project.writable_manifest().to_dict(omit_none=False)
        copy = _unpacked(project.to_msgpack(extended_mashumaro_encoder))
        _invoke(Path(folder), ["compile", "--no-introspect", "--no-populate-cache"], manifest=copy)
    for unique_id, node in project.nodes.items():
        if not node.is_ephemeral_model:
            node.raw_code = "{% raw %}" + copy.nodes[unique_id].compiled_code + "{% endraw %}"
    return _Parsed(project.to_msgpack(extended_mashumaro_encoder), manifest)


def _unpacked(packed: bytes) -> Any:
    from dbt.contracts.graph.manifest import Manifest
    from dbt.parser.manifest import extended_mashumuro_decoder

    manifest = Manifest.from_msgpack(packed, decoder=extended_mashumuro_decoder)
    manifest.build_flat_graph()
    return manifest


def _invoke(private: Path, arguments: list[str], memory: str = "1GB", **runner: Any) -> Any:
    from dbt.cli.main import dbtRunner
    from dbt_common.behavior_flags import BehaviorFlagRendered

    # To label a log line, dbt searches every loaded module for each frame of our deep stack.
    BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt")  # type: ignore[method-assign]
    project, folder = str(bundled("dbt")), str(private / "dbt")
    options = ["--project-dir", project, "--profiles-dir", project, "--target-path", folder]
    options += ["--log-path", folder, "--log-level", "none", "--log-level-file", "none"]
    with _ONE_AT_A_TIME, _pointed_at(private, memory), _plain_interrupts():
        outcome = dbtRunner(**runner).invoke([*arguments, *options, "--no-write-json"])
    if outcome.exception:
        raise outcome.exception
    return outcome


@contextmanager
def _pointed_at(private: Path, memory: str) -> Iterator[None]:
    """A user's own dbt settings, such as DBT_TARGET, are not meant for this project."""
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager

    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("DBT_")}
    os.environ.update(EVALHOUSE_PRIVATE=str(private), EVALHOUSE_DBT_MEMORY=memory)
    try:
        yield
    finally:
        os.environ.update(hidden)
        DuckDBConnectionManager.close_all_connections()  # dbt would keep the files locked


@contextmanager
def _plain_interrupts() -> Iterator[None]:
    """dbt stops its thread on KeyboardInterrupt alone, and Dagster would raise another error."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, former)
