"""Times a command in a process of its own, and watches the memory of all its processes."""

import contextlib
import itertools
import os
import platform
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

EVALHOUSE = (sys.executable, "-m", "evalhouse")
VERDICTS = (0, 1, 3)

_SAMPLE_SECONDS = 0.05
# Finding a process's children reads every process of the machine, so it is done less often.
_SAMPLES_PER_SEARCH = 10


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_gb: float


def measure(*command: object, codes: tuple[int, ...] = (0,), **options: Any) -> Measurement:
    """`options` are those of `subprocess.Popen`."""
    started = time.perf_counter()
    options = {"stdout": subprocess.DEVNULL, **options}
    process = subprocess.Popen([str(each) for each in command], **options)
    with watching_memory(process.pid) as peak_gb:
        process.wait()
        seconds = time.perf_counter() - started
    if process.returncode not in codes:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Measurement(seconds, peak_gb.result())


def best_of(repeats: int, *command: object, codes: tuple[int, ...] = (0,)) -> Measurement:
    return min((measure(*command, codes=codes) for _ in range(repeats)), key=lambda m: m.seconds)


@contextlib.contextmanager
def watching_memory(pid: int) -> Iterator[Future[float]]:
    """The largest sum of resident sizes in GB, which counts shared libraries twice."""
    is_over = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(_peak_gb, psutil.Process(pid), is_over)
        finally:
            is_over.set()


def hardware() -> str:
    cpu_info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (
        f"{cores} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}"
    )


def _peak_gb(process: psutil.Process, is_over: threading.Event) -> float:
    peak, family = 0, [process]
    for sample in itertools.count(1):
        if sample % _SAMPLES_PER_SEARCH == 0:
            with contextlib.suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
        peak = max(peak, sum(map(_resident_bytes, family)))
        if is_over.wait(_SAMPLE_SECONDS):
            break
    return peak / 1e9


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:  # it has ended
        return 0
