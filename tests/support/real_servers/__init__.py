"""Real Phoenix and MLflow servers on loopback, in the environments that `make test-all` makes.

To renew an environment's pins: echo mlflow | uv pip compile - --universal --python-version 3.11
--no-annotate --no-header, and the same with arize-phoenix, which needs opentelemetry-sdk<1.46.
"""

import base64
import json
import os
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

HERE = Path(__file__).parent
ENVIRONMENTS = HERE.parents[2] / ".venv-servers"

_CALLS_NO_OTHER_HOST = {
    "DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    "PHOENIX_ALLOWED_SANDBOX_PROVIDERS": "NONE",
    "PHOENIX_DISABLE_AGENT_ASSISTANT": "true",
    "PHOENIX_ENABLE_MCP_SERVER": "false",
}
# Its gRPC port would listen on every interface, and it has no setting against that.
_PHOENIX = """
from phoenix.server.grpc_server import GrpcServer
from phoenix.server.main import main

async def stay_closed(self): ...
GrpcServer.__aenter__ = stay_closed
main()
"""
_PATIENCE_SECONDS = 300
_HEX_ID = re.compile(r'("(?:traceId|spanId|parentSpanId)": ?")(\w+)')


@dataclass
class Server:
    name: str
    url: str
    environment: dict[str, str]
    http: httpx2.Client
    pid: int = 0

    @property
    def source(self):
        return {"server": self.name, "url": self.url, "project": "support"}

    def python(self, *arguments, **options):
        """Start the Python that has the server's SDK, set up to talk to this server."""
        program = ENVIRONMENTS / self.name / "bin" / "python"
        return subprocess.Popen([program, *arguments], env=self.environment, **options)

    def take_in(self, batches):
        """Send lines of OTLP/JSON to the project, and return their spans once they are stored."""
        headers, spans = {"Content-Type": "application/x-protobuf"}, []
        if self.name == "mlflow":
            made = self.http.post("/api/2.0/mlflow/experiments/create", json={"name": "support"})
            headers["x-mlflow-experiment-id"] = made.json()["experiment_id"]
        for batch in batches:
            request = ParseDict(
                json.loads(_HEX_ID.sub(_in_base64, batch)), ExportTraceServiceRequest()
            )
            for each in request.resource_spans:
                del each.resource.attributes[:]  # which may name another project
                project = each.resource.attributes.add(key="openinference.project.name")
                project.value.string_value = "support"
                spans += [span for scope in each.scope_spans for span in scope.spans]
            content = request.SerializeToString()
            self.http.post("/v1/traces", content=content, headers=headers).raise_for_status()
        if self.name == "phoenix":  # which queues them, and stores them in their order
            last = {"span_id": spans[-1].span_id.hex()}
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while (
                last["span_id"] not in self.http.get("/v1/projects/support/spans", params=last).text
            ):
                assert time.monotonic() < deadline, "Phoenix did not store the spans"
                time.sleep(0.2)
        return spans


def _in_base64(found):
    return found[1] + base64.b64encode(bytes.fromhex(found[2])).decode()


def is_installed(name):
    return (ENVIRONMENTS / name / "installed").exists()


@contextmanager
def running(name, folder):
    """The server, with all its files under `folder`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"
    environment = _CALLS_NO_OTHER_HOST | {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "MLFLOW_TRACKING_URI": url,
        "PHOENIX_COLLECTOR_ENDPOINT": url,
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_PORT": port,
    }
    mlflow = ["-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", "1"]
    arguments = {
        "phoenix": ["-c", _PHOENIX, "serve"],
        "mlflow": [*mlflow, "--backend-store-uri", "sqlite:///mlflow.db"],
    }[name]
    with httpx2.Client(base_url=url, trust_env=False, timeout=120) as http, log.open("w") as out:
        server = Server(name, url, environment, http)
        process = server.python(
            *arguments, cwd=folder, stdout=out, stderr=out, start_new_session=True
        )
        server.pid = process.pid
        try:
            _wait_for(server, process, log)
            yield server
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _wait_for(server, process, log):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if server.http.get("/healthz" if server.name == "phoenix" else "/health").is_success:
                return
        time.sleep(0.2)
    raise RuntimeError(f"{server.name} did not start:\n{log.read_text()[-2000:]}")
