"""A real `dask scheduler` and `dask worker` processes, on loopback."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

from distributed import Client

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self._folder, self._processes, self._workers = folder, [], []
        self._file = folder / "scheduler.json"
        self._start("scheduler", "--port", "0")

    @property
    def address(self):
        deadline = time.monotonic() + 60
        while not (self._file.exists() and self._file.read_text().endswith("}")):
            assert time.monotonic() < deadline, (self._folder / "dask.log").read_text()
            time.sleep(0.05)
        return json.loads(self._file.read_text())["address"]

    def add_worker(self):
        """With no nanny, so that the process is the worker, and stays dead when it is killed."""
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", self._folder]
        self._workers.append(self._start("worker", *options))

    def live_workers(self):
        return [worker for worker in self._workers if worker.poll() is None]

    def wait_for_workers(self):
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(len(self.live_workers()), timeout=120)

    def stop(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, *_LOOPBACK]
        with (self._folder / "dask.log").open("a") as log:
            process = subprocess.Popen(
                [*command, "--scheduler-file", self._file], stdout=log, stderr=log, cwd=self._folder
            )
        self._processes.append(process)
        return process


@contextmanager
def running_cluster(folder, workers=2):
    cluster = Cluster(folder)
    try:
        for _ in range(workers):
            cluster.add_worker()
        yield cluster
    finally:
        cluster.stop()
