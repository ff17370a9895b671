"""Small servers and exporters, for the tests of calling an agent."""

import json
import socket
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(answer):
    """Serve POSTs, and yield the URL. `answer(body, headers)` gives a body, or a status and one."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            reply = answer(request, self.headers)
            status, body = reply if isinstance(reply, tuple) else (200, reply)
            content = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def post(url, body, **headers):
    """Send an export, as JSON unless it is bytes. Returns the status."""
    address = urlsplit(url)
    connection = HTTPConnection(address.netloc)
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    content = json.dumps(body) if isinstance(body, dict) else body
    connection.request("POST", address.path, content, {"content-type": "application/json"} | named)
    with connection.getresponse() as response:
        return response.status


def timed_now(spans, **changes):
    """The spans, as if they had all just begun and ended."""
    now = str(time.time_ns())
    return [span | {"startTimeUnixNano": now, "endTimeUnixNano": now} | changes for span in spans]


def written(project):
    files = sorted(project.root.glob("inbox/traces/run-*"))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]
