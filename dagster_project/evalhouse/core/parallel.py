"""Spreads jobs over the machine's cores."""

import gc
import os
import pickle
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

from evalhouse.core.processes import SECONDS_TO_EXIT, Worker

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
    """Yield once when the jobs are under way, and then their results."""
    workers, threads = [], ThreadPoolExecutor(count)
    idle: SimpleQueue[Worker] = SimpleQueue()
    try:
        for _ in range(count):
            workers.append(Worker())
            idle.put(workers[-1])
        results = threads.map(lambda job: _ask(idle, function, job), jobs)
        yield None
        yield from results
    except BaseException:  # such as Ctrl-C, which should not wait for a long job
        for worker in workers:
            worker.kill()
        raise
    finally:
        threads.shutdown(cancel_futures=True)
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            worker.stop(grace=SECONDS_TO_EXIT)


def _ask(idle: SimpleQueue[Worker], function: Callable[[Job], Any], job: Job) -> Any:
    """Have an idle worker run the job."""
    worker = idle.get()
    try:
        worker.send(_run, [(pickle.dumps((function, job)),)])
        return worker.receive()
    finally:
        idle.put(worker)


def _run(pickled: bytes) -> Any:
    """Run a job in a worker. Unpickling it imports its modules, so the settings come first."""
    # Arrow imports NumPy, whose idle threads would spin on the other workers' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    collect_garbage_rarely()
    function, job = pickle.loads(pickled)
    return function(job)
