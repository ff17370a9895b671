"""Spreads jobs over the machine's cores."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

_MAX_WORKERS = 8


def collect_garbage_rarely() -> None:
    """We allocate millions of objects with no cycles, which the collector would trace in vain."""
    gc.set_threshold(200_000, 50, 100)


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """For work whose objects hold no cycles and are freed together at its end."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def map_in_processes(
    function: Callable[[Job], Result], jobs: Sequence[Job]
) -> Generator[Result, None, None]:
    """The results in order. The processes start at once, and closing the results stops them.

    A single job runs here when its result is asked for, which saves starting a process.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(cores or 1, len(jobs), _MAX_WORKERS)
    if workers <= 1:
        return (function(job) for job in jobs)
    results = _in_pool(function, jobs, workers)
    next(results)
    return results


def _in_pool(
    function: Callable[[Job], Any], jobs: Sequence[Job], workers: int
) -> Generator[Any, None, None]:
    """Yields once when the jobs are under way, and then their results."""
    others = set(multiprocessing.active_children())
    # Forking is unsafe once DuckDB or Arrow has started threads.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    try:
        results = pool.map(function, jobs)
        yield None
        yield from results
    except BaseException:  # such as Ctrl-C, which should not wait for a long job
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        # The pool would wait for ever for the rest of a result that was half sent.
        pool._result_queue._writer.close()  # type: ignore[attr-defined]
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    # Arrow imports NumPy, whose idle threads would spin on the other workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_garbage_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
