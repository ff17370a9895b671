"""An OTLP/HTTP endpoint on the loopback interface, for the length of a command."""

import gzip
import io
import os
import socket
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from evalhouse.agents.telemetry.matching import WORKER_ATTRIBUTE, Arrivals
from evalhouse.core.errors import BadRecordError, EvalhouseError
from evalhouse.core.records import Record
from evalhouse.readers.parts import UNREADABLE, reason_for
from evalhouse.readers.spans.containers.otlp_json import read_export
from evalhouse.readers.spans.containers.otlp_protobuf import PROTOBUF

OTLP_PORT = 4318
MAX_EXPORT_BYTES = 64 << 20

_HOST = "127.0.0.1"
_JSON, _PROTOBUF = "application/json", "application/x-protobuf"
_TOO_LARGE = f"It is over {MAX_EXPORT_BYTES >> 20} MB. Lower OTEL_BSP_MAX_EXPORT_BATCH_SIZE."


class Receiver:
    """The endpoint, as an ASGI application. A path may start with the key of a worker."""

    def __init__(self, port: int) -> None:
        self.url = f"http://{_HOST}:{port}"
        self.arrivals = Arrivals()

    def environment(self, key: str) -> dict[str, str]:
        """The variables that make a stock SDK send all its spans here, under a worker's key."""
        variables = {
            "OTEL_TRACES_SAMPLER": "always_on",
            "OTEL_RESOURCE_ATTRIBUTES": _with(
                "OTEL_RESOURCE_ATTRIBUTES", f"{WORKER_ATTRIBUTE}={key}"
            ),
            # The default of 128 would cut a long conversation short.
            "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT": "10000",
            "TRACEPARENT": "",
            "no_proxy": _with("no_proxy" if "no_proxy" in os.environ else "NO_PROXY", _HOST),
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"{self.url}/{key}",
            "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        }
        for signal in ("traces", "logs"):
            prefix = f"OTEL_EXPORTER_OTLP_{signal.upper()}"
            variables[f"{prefix}_ENDPOINT"] = f"{self.url}/{key}/v1/{signal}"
            variables[f"{prefix}_PROTOCOL"] = "http/protobuf"
        return variables

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (await self._respond(Request(scope, receive)))(scope, receive, send)

    async def _respond(self, request: Request) -> Response:
        if request.method == "PRI":  # how HTTP/2 opens a connection
            self.arrivals.has_met_grpc = True
            return Response(status_code=505)
        start, _, signal = request.scope["path"].rpartition("/v1/")
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if request.method != "POST" or signal not in ("traces", "logs", "metrics"):
            return Response("Send OTLP to /v1/traces.", 404)
        if media_type not in (_JSON, _PROTOBUF):
            return Response(f"Send {_PROTOBUF} or {_JSON}.", 415)
        key = start.strip("/") or None
        if signal != "metrics":
            try:
                self.arrivals.add(key, _records(await _content(request), media_type))
            except (*UNREADABLE, ClientDisconnect) as error:
                self.arrivals.refuse(key, reason := reason_for(error))
                return Response(reason, 413 if reason == _TOO_LARGE else 400)
        return Response(b"{}" if media_type == _JSON else b"", media_type=media_type)


@contextmanager
def receiving(port: int) -> Iterator[Receiver]:
    """Listen on this port, or with 0 on any free one."""
    try:
        listener = socket.create_server((_HOST, port), backlog=1024)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise EvalhouseError(
            f"evalhouse cannot take the agent's spans on port {port} ({cause}). "
            "Stop what listens there. Or set agent.otlp_port to another port, and start the "
            f"agent with OTEL_EXPORTER_OTLP_ENDPOINT=http://{_HOST}:PORT."
        ) from None
    receiver = Receiver(listener.getsockname()[1])
    server = uvicorn.Server(
        uvicorn.Config(
            receiver,
            loop="asyncio",
            http="h11",  # It hands on gRPC's first line, where httptools drops the connection.
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",
            timeout_graceful_shutdown=1,
        )
    )
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    with listener:
        thread.start()
        try:
            yield receiver
        finally:
            server.should_exit = True
            thread.join()


async def _content(request: Request) -> bytes:
    """The request's body, unpacked."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_EXPORT_BYTES:
            raise BadRecordError(_TOO_LARGE)
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding == "identity":
        return bytes(body)
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_EXPORT_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise BadRecordError("It is not gzip. Set OTEL_EXPORTER_OTLP_COMPRESSION=gzip.") from None
    if len(content) > MAX_EXPORT_BYTES:
        raise BadRecordError(_TOO_LARGE)
    return content


def _records(content: bytes, media_type: str) -> list[Record]:
    if media_type == _JSON:
        return list(read_export(content))
    return list(PROTOBUF.read(io.BytesIO(content), lambda size: None))


def _with(variable: str, entry: str) -> str:
    """The list that an environment variable holds, with one more entry."""
    return ",".join(filter(None, (os.environ.get(variable), entry)))
