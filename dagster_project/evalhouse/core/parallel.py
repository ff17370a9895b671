"""Spreads jobs over the machine's cores."""

import gc
import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_MAX_WORKERS = 8


def collect_garbage_rarely() -> None:
    """Make the garbage collector run seldom. Our millions of objects have no cycles to find."""
    gc.set_threshold(200_000, 50, 100)


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """Turn the garbage collector off, for work whose objects hold no cycles."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def map_in_processes(
    function: Callable[[Job], Result], jobs: Sequence[Job]
) -> Generator[Result, None, None]:
    """Run the jobs in other processes, and yield the results in order.

    The processes start at once, and closing the results stops them. A single job runs here when
    its result is asked for, which saves starting a process.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(cores or 1, len(jobs), _MAX_WORKERS)
    if workers <= 1:
        return (function(job) for job in jobs)
    results = _in_pool(function, jobs, workers)
    next(results)
    return results


def _in_pool(
    function: Callable[[Job], Any], jobs: Sequence[Job], count: int
) -> Generator[Any, None, None]:
    """Yield once when the jobs are under way, and then their results.

    Each worker has a pipe of its own, so killing it ends the wait for its answer. Those of a
    ProcessPoolExecutor share one, which waits for ever for the rest of a half-sent result.
    """
    context = multiprocessing.get_context("spawn")  # DuckDB's and Arrow's threads make fork unsafe
    workers, threads = [], ThreadPoolExecutor(count)
    idle: SimpleQueue[Connection] = SimpleQueue()
    try:
        for _ in range(count):
            ours, theirs = context.Pipe()
            with theirs:
                (worker := context.Process(target=_serve, args=(theirs,))).start()
            workers.append(worker)
            idle.put(ours)
        results = threads.map(lambda job: _ask(idle, function, job), jobs)
        yield None
        yield from results
    except BaseException:  # such as Ctrl-C, which should not wait for a long job
        for worker in workers:
            worker.kill()
        raise
    finally:
        threads.shutdown(cancel_futures=True)
        while not idle.empty():
            idle.get().close()
        for worker in workers:
            worker.join()


def _ask(idle: "SimpleQueue[Connection]", function: Callable[[Job], Any], job: Job) -> Any:
    """Have an idle worker run the job. Its error is raised here, with its traceback as cause."""
    pipe = idle.get()
    try:
        pipe.send((function, job))
        result, failure = pipe.recv()
    except (EOFError, OSError) as error:
        raise BrokenProcessPool("A worker ended before its job did.") from error
    finally:
        idle.put(pipe)
    if failure:
        raise result from RuntimeError(f"In a worker:\n{failure}")
    return result


def _serve(pipe: Connection) -> None:
    """A worker's life: answer each job with its result or error, until the pipe is closed."""
    # Arrow imports NumPy, whose idle threads would spin on the other workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_garbage_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    answer: tuple[Any, str | None]
    with suppress(EOFError, ConnectionError):
        while True:
            function, job = pipe.recv()
            try:
                answer = function(job), None
            except BaseException as error:
                answer = error, traceback.format_exc()
            pipe.send(answer)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
