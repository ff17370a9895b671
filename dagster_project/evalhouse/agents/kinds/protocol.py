"""What an agent is sent, and what comes back."""

from typing import Any

import msgspec

MAX_REPLY_BYTES = 32 << 20

_REQUEST_KEYS = ("task_id", "trial", "input", "conversation_id", "messages")
RESULT_KEYS = {
    *("output", "answer", "final_output", "final_answer", "error", "outcomes"),
    *("messages", "contents", "choices", "candidates", "tool_calls", "events"),
}
"""An object with one of these is a run."""


class Reply(msgspec.Struct):
    """What a call returned, as JSON, or why it failed.

    Attributes:
        is_flushed: The agent has exported all its spans, so there are none to wait for.
        is_refused: The call did not reach the agent, so it says nothing about it.
    """

    returned: bytes = b"null"
    error: str | None = None
    latency_ms: float = 0
    is_flushed: bool = True
    is_refused: bool = False


def request_body(offered: dict[str, Any]) -> bytes:
    """The JSON object that a command or a URL gets."""
    return msgspec.json.encode({key: offered[key] for key in _REQUEST_KEYS})


def reply_of(content: bytes) -> Reply:
    """Read a command's output or a response's body: a run, messages, or else the answer's text."""
    if len(content) > MAX_REPLY_BYTES:
        return Reply(error=f"The agent's reply is over {MAX_REPLY_BYTES >> 20} MB.")
    text = content.decode("utf-8-sig", errors="replace").strip()
    if not text:
        return Reply(error="The agent's reply is empty.")
    return Reply(text.encode() if _is_result(text) else msgspec.json.encode(text))


def _is_result(text: str) -> bool:
    """Whether the text is JSON around an answer. Any other JSON is the answer itself."""
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return False
    match value:
        case str() | {"role": "assistant"} | [*_, {"role": "assistant" | "tool"}]:
            return True
    return isinstance(value, dict) and any(value.get(key) is not None for key in RESULT_KEYS)
