"""A worker: another Python process that calls functions for this one, and can always be stopped."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from evalhouse.core.errors import BuildError

_START = "from evalhouse.core.processes import _serve; _serve()"
# Its input ends when this process does, even by SIGKILL. A thread in the worker could not do this
# job, since code that is stuck in C lets no other thread run.
_WATCHDOG = 'read line; kill -s KILL -- "-$0"'
_STDERR = 2
_LENGTH_BYTES = 8
SECONDS_TO_EXIT = 2
_SECONDS_BETWEEN_LOOKS = 0.5

_running: set["Worker"] = set()
_is_cancelled = threading.Event()


class WorkerLostError(RuntimeError):
    """A worker ended, or was stopped for taking too long. The message completes "It ..."."""

    def __init__(self, how: str, is_timeout: bool = False) -> None:
        super().__init__(how)
        self.is_timeout = is_timeout


class Worker:
    """A process that runs the calls it is sent, in order. What it prints goes to stderr.

    It has a session of its own. So Ctrl-C is left to this process, and stopping the worker stops
    all that it has started. It never outlives this process.
    """

    def __init__(self) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-P", "-c", _START, str(theirs.fileno()), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=_STDERR,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._channel = _Channel(ours)
        _running.add(self)

    def fileno(self) -> int:
        """What to `select` on, to wait for the result of a single call."""
        return self._channel.socket.fileno()

    def send(
        self,
        function: Callable[..., Any],
        calls: Sequence[tuple[Any, ...]],
        seconds: float | None = None,
    ) -> None:
        """Have `function` called with each tuple of arguments. `seconds` limits the sending."""
        with suppress(OSError):  # `receive` finds out what became of the worker
            self._channel.write((function, calls), seconds)

    def receive(self, seconds: float | None = None) -> Any:
        """Wait for the next call's result. Its error is raised here, with its traceback as cause.

        Raises:
            WorkerLostError: The worker has ended, or has now been stopped after `seconds`.
            BuildError: The work was cancelled. See `cancelled_unless`.
        """
        try:
            if self.fileno() < 0:
                raise EOFError
            result, failure = self._channel.read(seconds)
        except TimeoutError:
            self.stop()
            raise WorkerLostError(f"timed out after {seconds:g} s", is_timeout=True) from None
        except (EOFError, OSError):
            code = self.stop(grace=SECONDS_TO_EXIT)
            if _is_cancelled.is_set():
                raise BuildError("The build that asked for this work has stopped.") from None
            raise WorkerLostError(f"ended its process with code {code}") from None
        if failure:
            raise result from RuntimeError(f"In a worker:\n{failure}")
        return result

    def dismiss(self) -> None:
        """Say that no call follows, so that the worker exits. `stop` must still be called."""
        self._channel.close()

    def kill(self) -> None:
        """End the worker and all that it has started. It may be called from any thread."""
        if self._watchdog.returncode is None:  # after `stop`, the id may be another process's
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def stop(self, grace: float = 0) -> int:
        """Give the worker `grace` seconds to exit, kill what is left, and return its exit code."""
        try:
            self.dismiss()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(grace)
        finally:
            self.kill()
            _running.discard(self)
            with self._watchdog:
                self._watchdog.kill()
        return self._process.wait()


@contextmanager
def cancelled_unless(is_wanted: Callable[[], bool]) -> Iterator[None]:
    """Kill this process's workers once `is_wanted` is false, for work that no signal reaches."""
    is_done = threading.Event()

    def watch() -> None:
        while not is_done.wait(_SECONDS_BETWEEN_LOOKS):
            if not is_wanted():
                _is_cancelled.set()
                for worker in list(_running):
                    worker.kill()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_done.set()
        watcher.join()
        _is_cancelled.clear()


class _Channel:
    """Pickled messages over a socket. Reading is buffered, so many small ones cost little."""

    def __init__(self, end: socket.socket) -> None:
        self.socket, self._reader = end, end.makefile("rb")

    def write(self, message: object, seconds: float | None = None) -> None:
        content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self._limit(seconds)
        self.socket.sendall(len(content).to_bytes(_LENGTH_BYTES) + content)

    def read(self, seconds: float | None = None) -> Any:
        self._limit(seconds)
        return pickle.loads(self._take(int.from_bytes(self._take(_LENGTH_BYTES))))

    def close(self) -> None:
        self._reader.close()
        self.socket.close()

    def _limit(self, seconds: float | None) -> None:
        if seconds != self.socket.gettimeout():
            self.socket.settimeout(seconds)

    def _take(self, size: int) -> bytes:
        if len(content := self._reader.read(size)) < size:
            raise EOFError
        return content


def _serve() -> None:
    """A worker's life: answer each call with its result or error, until it is dismissed."""
    _, descriptor, *sys.path[:] = sys.argv
    del sys.argv[1:]  # a user's module may parse arguments of its own
    channel = _Channel(socket.socket(fileno=int(descriptor)))
    channel.socket.set_inheritable(False)
    os.register_at_fork(after_in_child=channel.close)  # a copy must not answer for this process
    answer: tuple[Any, str | None]
    try:
        while True:
            function, calls = channel.read()
            for arguments in calls:
                try:
                    answer = function(*arguments), None
                except Exception as error:  # an exit must end this process, and not the parent
                    answer = error, traceback.format_exc()
                channel.write(answer)
    except (EOFError, OSError):
        pass
    finally:
        channel.close()
