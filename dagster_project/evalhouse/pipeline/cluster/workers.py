"""Hands work to a Dask cluster. This is the only module that knows Dask."""

import asyncio
import logging
import pickle
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from filelock import FileLock

from evalhouse.core.errors import BuildError, EvalhouseError
from evalhouse.core.files import write_atomically
from evalhouse.core.parallel import collect_garbage_rarely
from evalhouse.core.processes import cancelled_unless
from evalhouse.core.workspace import Workspace
from evalhouse.pipeline.state import Versions

Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_SECONDS_WITHOUT_WORKERS = 60

# dbt keeps its state in globals, so a worker with several threads runs our tasks in turn.
_one_at_a_time = threading.Lock()


def check_cluster(workspace: Workspace) -> None:
    """Check that every shard answers, and wait for any that still works for a killed build.

    It comes before a build changes anything, since the one after a failure derives all again.
    """
    on_shards(workspace, repr)


def on_shards(
    workspace: Workspace, function: Callable[..., Result], *arguments: Any
) -> list[Result]:
    """Call `function(shard, *arguments)` for each shard. On one machine there is none.

    If its worker dies before it returns, it is called again, so that must do no harm.
    """
    calls = [(shard, *arguments) for shard in workspace.shards]
    return list(on_workers(workspace, function, calls)) if calls else []


def on_workers(
    workspace: Workspace, function: Callable[..., Result], calls: Sequence[tuple[Any, ...]]
) -> Iterator[Result]:
    """The results in order. Each call's first argument is the workspace, or a shard of it."""
    # Workers check this token, which shows that they see the workspace and work for this call.
    turn, versions = uuid4().hex, Versions.of(workspace)
    with _connected(workspace) as client:
        write_atomically(_turn_path(workspace), turn.encode())
        try:
            tasks = [_Task(function, call, turn, versions) for call in calls]
            for future in client.map(
                _Task.run, tasks, key=function.__name__.strip("_"), pure=False
            ):
                yield _result(client, future)
                future.release()  # or Dask would compute it again if its worker died
        finally:
            _turn_path(workspace).unlink()


class _Task:
    """One call for a worker. It is no dataclass, since Dask would search one for its own tasks."""

    def __init__(
        self,
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
        turn: str,
        versions: Versions,
    ) -> None:
        self._function, self._arguments = function, arguments
        self._turn, self._versions = turn, versions

    def run(self) -> Any:
        workspace: Workspace = self._arguments[0]
        try:
            with _one_at_a_time:
                self._check_turn(workspace)
                return self._call_once(workspace) if workspace.shard else self._call(workspace)
        except Exception as error:
            error.add_note(f"That was in a Dask worker on {socket.gethostname()}.")
            raise

    def _call_once(self, shard: Workspace) -> Any:
        """Run the task, or return its stored result: Dask repeats a task whose result it lost."""
        path, turn = shard.private / "task.result", self._turn.encode()
        # A worker that was given up for dead may still be at work on the shard, or wake up late.
        with FileLock(shard.private / "task.lock"):
            self._check_turn(shard)
            if path.exists() and (last := path.read_bytes()).startswith(turn):
                return pickle.loads(last.removeprefix(turn))
            result = self._call(shard)
            write_atomically(path, turn + pickle.dumps(result), mode=0o600)
            return result

    def _call(self, workspace: Workspace) -> Any:
        if Versions.of(workspace) != self._versions:
            raise EvalhouseError(
                "A Dask worker has another release of evalhouse, or other code for your graders. "
                "Install the same everywhere, and restart the workers."
            )
        collect_garbage_rarely()
        with cancelled_unless(lambda: self._has_turn(workspace)):
            return self._function(*self._arguments)

    def _has_turn(self, workspace: Workspace) -> bool:
        """False once the build has ended, as it does on SIGTERM, or another has begun."""
        with suppress(OSError):
            return _turn_path(workspace).read_text() == self._turn
        return False

    def _check_turn(self, workspace: Workspace) -> None:
        if not self._has_turn(workspace):
            raise EvalhouseError(
                f"A Dask worker cannot see {workspace.root}. Keep the workspace on storage that "
                "every worker mounts at that path, and run the workers as its owner."
            )


def _turn_path(workspace: Workspace) -> Path:
    return workspace.root / ".evalhouse" / "turn"


@contextmanager
def _connected(workspace: Workspace) -> Iterator[Any]:
    try:
        from distributed import Client
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise EvalhouseError(
            "`cluster` in evalhouse.yml needs Dask. In a clone of evalhouse, run: "
            "pip install '.[dask]'"
        ) from None
    assert workspace.config.cluster
    address = workspace.config.cluster.scheduler
    try:
        asyncio.run(_greet(address))
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (ValueError, TypeError) as error:
        raise EvalhouseError(
            f"evalhouse.yml: Dask cannot use the `scheduler` '{address}'. Write an address such as "
            f"tcp://10.0.0.5:8786.\n  {error}"
        ) from None
    except (OSError, MemoryError):  # Dask takes another server's first bytes for a length
        raise BuildError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, or correct "
            "`cluster.scheduler` in evalhouse.yml."
        ) from None
    # Dask would print tracebacks of its own above our message when the scheduler is lost.
    with silence_logging_cmgr(logging.CRITICAL), closing(client):
        yield client


async def _greet(address: str) -> None:
    """Check that a scheduler answers. Dask's client would wait for ever on a silent port."""
    from distributed import Security
    from distributed.comm.core import connect

    options = Security().get_connection_args("client")  # type: ignore[no-untyped-call]
    connecting = connect(address, **options)  # type: ignore[no-untyped-call]
    connection = await asyncio.wait_for(connecting, _CONNECT_SECONDS)
    await connection.close()


def _result(client: Any, future: Any) -> Any:
    """Wait for a task's result, and fail if there is no worker: Dask would wait for ever."""
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    had_workers = True
    try:
        while not future.done():
            try:
                future.exception(timeout=_SECONDS_WITHOUT_WORKERS / 2)
            except TimeoutError:
                has_workers = bool(client.nthreads())
                if not (had_workers or has_workers):
                    raise BuildError(
                        "The Dask scheduler has no workers. Start some with `dask worker`, in an "
                        "environment that has evalhouse."
                    ) from None
                had_workers = has_workers
        return future.result()
    except KilledWorker:
        raise BuildError(
            "Several Dask workers died on the same task, most often for lack of memory. Give them "
            "more, or raise `cluster.shards`."
        ) from None
    except CancelledError:
        raise BuildError("The Dask scheduler was lost. Start it, and build again.") from None
    except RuntimeError as error:
        if "deserialization of the task graph" not in str(error):
            raise
        raise BuildError(
            "The Dask scheduler needs this release of evalhouse too. Install it there, and restart "
            f"the scheduler.\n  {error.__cause__}"
        ) from None
