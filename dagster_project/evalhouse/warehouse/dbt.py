"""Runs the bundled dbt project on a workspace, in this process."""

import os
import shutil
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import zstandard
from filelock import FileLock

from evalhouse.bundled import bundled
from evalhouse.files import write_atomically
from evalhouse.warehouse.state import code_version
from evalhouse.workspace import Workspace


class _Parsed(msgspec.Struct):
    """The parsed project in two forms: for dbt itself, and as the manifest.json of its tools."""

    packed: bytes
    manifest: dict[str, Any]


# It is the same for every workspace, so one process loads it at most once.
_parsed: dict[str, _Parsed] = {}


class DbtError(RuntimeError):
    """A model or a test failed. No input should be able to cause this."""


def load_manifest(workspace: Workspace) -> dict[str, Any]:
    return _project(workspace.home).manifest


def build_models(
    workspace: Workspace, names: Iterable[str], *, on_finish: Callable[[], None]
) -> list[Any]:
    """Run the named models and tests, and return dbt's result for each."""
    from dbt.contracts.graph.manifest import Manifest
    from dbt.parser.manifest import extended_mashumuro_decoder

    packed = _project(workspace.home).packed
    manifest = Manifest.from_msgpack(packed, decoder=extended_mashumuro_decoder)
    manifest.build_flat_graph()

    def on_event(event: Any) -> None:
        if event.info.name == "NodeFinished":
            on_finish()

    arguments = ["build", "--select", *names, "--indirect-selection", "empty"]
    outcome = _invoke(workspace, arguments, manifest=manifest, callbacks=[on_event])
    return list(outcome.result.results)


def raise_on_failure(results: Iterable[Any]) -> None:
    failures = [
        f"{result.node.name}: {result.message}"
        for result in results
        if result.status in ("error", "fail")
    ]
    if failures:
        raise DbtError("\n".join(failures))


def _project(workspace: Workspace) -> _Parsed:
    """Parsing takes seconds, so its result is kept in the workspace."""
    version = code_version()
    if version not in _parsed:
        path = _folder(workspace) / f"parsed-{version}.msgpack.zst"
        with FileLock(workspace.private / "dbt.lock"):
            try:
                content = zstandard.decompress(path.read_bytes())
            except (FileNotFoundError, zstandard.ZstdError):  # its checksum shows any damage
                shutil.rmtree(_folder(workspace), ignore_errors=True)
                content = msgspec.msgpack.encode(_parse(workspace), enc_hook=str)
                packer = zstandard.ZstdCompressor(write_checksum=True)
                write_atomically(path, packer.compress(content))
            _parsed[version] = msgspec.msgpack.decode(content, type=_Parsed)
    return _parsed[version]


def _parse(workspace: Workspace) -> _Parsed:
    from dbt.parser.manifest import extended_mashumaro_encoder

    result = _invoke(workspace, ["parse", "--no-partial-parse"]).result
    packed = result.to_msgpack(extended_mashumaro_encoder)
    return _Parsed(packed, result.writable_manifest().to_dict(omit_none=False))


def _invoke(workspace: Workspace, arguments: list[str], **runner: Any) -> Any:
    from dbt.cli.main import dbtRunner
    from dbt_common.behavior_flags import BehaviorFlagRendered

    # To label a log line, dbt searches every loaded module for each frame of our deep stack.
    BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt")  # type: ignore[method-assign]
    project, folder = str(bundled("dbt")), str(_folder(workspace))
    options = ["--project-dir", project, "--profiles-dir", project, "--target-path", folder]
    options += ["--log-path", folder, "--log-level", "none", "--log-level-file", "none"]
    with _pointed_at(workspace), _plain_interrupts():
        outcome = dbtRunner(**runner).invoke([*arguments, *options, "--no-write-json"])
    if outcome.exception:
        raise outcome.exception
    return outcome


@contextmanager
def _pointed_at(workspace: Workspace) -> Iterator[None]:
    """A user's own dbt settings, such as DBT_TARGET, are not meant for this project."""
    from dbt.adapters.duckdb.connections import DuckDBConnectionManager

    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("DBT_")}
    os.environ["EVALHOUSE_PRIVATE"] = str(workspace.private)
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


def _folder(workspace: Workspace) -> Path:
    return workspace.private / "dbt"
