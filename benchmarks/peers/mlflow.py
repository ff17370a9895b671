"""MLflow's server on SQLite, from the first OTLP request until every span can be queried.

It is sent what a Collector would send: protobuf, 512 spans or so a request. Starting the server
and encoding the requests are not timed.
"""

import base64
import contextlib
import json
import os
import signal
import socket
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from benchmarks.measure import Measurement, watching_memory
from benchmarks.peers.environments import OFFLINE, installed
from benchmarks.workloads.workspaces import Traces

PACKAGE, VERSION = "mlflow", "3.19.0"

_LINES_PER_REQUEST = 8
_HEADERS = {"content-type": "application/x-protobuf", "x-mlflow-experiment-id": "0"}
_START_SECONDS = 180


def time_ingest(environments: Path, traces: Traces) -> Measurement:
    program = installed(environments, PACKAGE, VERSION) / "mlflow"
    requests = [request for file in traces.files for request in _requests(file)]
    with TemporaryDirectory() as folder:
        database = Path(folder, "mlflow.db")
        with _server(program, database) as (pid, client), watching_memory(pid) as peak_gb:
            started = time.perf_counter()
            for request in requests:  # each is answered once its spans are committed
                client.post("/v1/traces", content=request, headers=_HEADERS).raise_for_status()
            seconds = time.perf_counter() - started
            with contextlib.closing(sqlite3.connect(database)) as db:
                [stored] = db.execute("select count(distinct trace_id), count(*) from spans")
    if stored != (traces.runs, traces.spans):
        raise RuntimeError(f"{PACKAGE} stored {stored} runs and spans, of {traces}.")
    return Measurement(seconds, peak_gb.result())


def _requests(file: Path) -> Iterator[bytes]:
    lines = [
        json.loads(line, object_hook=_with_base64_ids) for line in file.read_bytes().splitlines()
    ]
    messages = [ParseDict(line, TracesData()).SerializeToString() for line in lines]
    for first in range(0, len(messages), _LINES_PER_REQUEST):
        yield b"".join(messages[first : first + _LINES_PER_REQUEST])  # which merges them


def _with_base64_ids(fields: dict) -> dict:
    """OTLP/JSON writes ids in hex, where protobuf's own JSON has base64."""
    for key in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
        fields[key] = base64.b64encode(bytes.fromhex(fields[key])).decode()
    return fields


@contextlib.contextmanager
def _server(program: Path, database: Path) -> Iterator[tuple[int, httpx2.Client]]:
    """One worker, since SQLite has one writer, and no background jobs to take a core from it."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        host, port = unused.getsockname()
    options = ["--host", host, "--port", str(port), "--workers", "1"]
    log = database.with_name("server.log")
    with log.open("w") as output:
        server = subprocess.Popen(
            [program, "server", "--backend-store-uri", f"sqlite:///{database}", *options],
            cwd=database.parent,
            env={**OFFLINE, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        with httpx2.Client(
            base_url=f"http://{host}:{port}", timeout=120, trust_env=False
        ) as client:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(client):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{PACKAGE} did not start:\n{log.read_text()}")
                time.sleep(0.5)
            yield server.pid, client
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _is_ready(client: httpx2.Client) -> bool:
    try:
        return client.get("/api/2.0/mlflow/experiments/get?experiment_id=0").is_success
    except httpx2.TransportError:
        return False
