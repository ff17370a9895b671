"""A judge on the loopback interface, whose every reply a test scripts."""

import contextlib
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    is_broken_off: bool = False


def completion(content, finish_reason="stop", usage=(100, 20), **message):
    text = content if content is None or isinstance(content, str) else json.dumps(content)
    choice = {"message": {"content": text, **message}, "finish_reason": finish_reason}
    tokens = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return Answer({"choices": [choice], "usage": tokens})


def failure(status, message="It went wrong.", headers=None, **details):
    headers = {"retry-after-ms": "1"} | (headers or {})
    return Answer({"error": {"message": message, **details}}, status, headers)


def verdict(score, criterion="task_completion", **fields):
    return {criterion: {"reason": "So it seems.", "score": score, "confidence": 0.9} | fields}


def shown(request):
    """What the judge was given to judge."""
    return request["messages"][-1]["content"]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class JudgeServer:
    """`script` takes a request's body and returns an `Answer`."""

    def __init__(self, script):
        self.script, self.requests, self.keys, self.paths = script, [], set(), set()
        self._server = _Server(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _handler(self):
        judge = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                judge.requests.append(request)
                judge.paths.add(self.path)
                judge.keys.add(self.headers["Authorization"])
                answer = judge.script(request)
                time.sleep(answer.delay)
                with contextlib.suppress(ConnectionError):
                    self.write(answer)

            def write(self, answer):
                body = json.dumps(answer.body).encode()
                self.send_response(answer.status)
                for name, value in (answer.headers | {"Content-Length": len(body)}).items():
                    self.send_header(name, str(value))
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(body[:10] if answer.is_broken_off else body)
                self.close_connection = answer.is_broken_off

            def log_message(self, *_):
                pass

        return Handler
