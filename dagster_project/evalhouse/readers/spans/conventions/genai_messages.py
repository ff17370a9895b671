"""Messages as the GenAI conventions write them: a role and a list of typed parts."""

from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec
from msgspec import Raw, Struct

from evalhouse.core.records import Message, Role, ToolRequest
from evalhouse.core.values import as_text, canonical_arguments, parsed
from evalhouse.readers.messages import is_message, read_messages
from evalhouse.readers.pydantic_messages import is_output_tool
from evalhouse.readers.tool_results import reports_failure

UNKNOWN = Message("system", "\0unknown")
"""Stands for a turn or part of an unknown shape, so that a cached turn still tells of its loss."""

_CACHE_BYTES = 2**20  # a larger cache is slower, as it falls out of the processor's


class _Part(Struct, gc=False):
    type: str
    content: Any = None
    text: Any = None
    id: str | None = None
    name: str | None = None
    arguments: Any = None
    response: Any = None
    result: Any = None
    server_tool_call: Any = None
    server_tool_call_response: Any = None
    modality: str = "file"


class _Turn(Struct, gc=False):
    role: Role
    parts: list[_Part]


_split = msgspec.json.Decoder(list[Raw]).decode
_decode_turn = msgspec.json.Decoder(_Turn).decode
_decode_turns = msgspec.json.Decoder(list[_Turn]).decode


def _messages(turn: _Turn) -> tuple[Message, ...]:
    done: list[Message] = []
    texts: list[str] = []
    calls: list[ToolRequest] = []
    for part in turn.parts:
        match part.type:
            case "text" | "refusal":
                if text := as_text(part.content or part.text):
                    texts.append(text)
            case "tool_call" | "server_tool_call":
                given = part.server_tool_call or part.arguments
                arguments = canonical_arguments(given)
                if not is_output_tool(part.name or ""):
                    calls.append(ToolRequest(part.id, part.name or "unknown", arguments))
                elif arguments:
                    texts = [arguments]
            case "tool_call_response" | "server_tool_call_response":
                if part.name and is_output_tool(part.name):
                    continue
                # A provider that runs a tool itself reports the result in the same turn.
                if calls:
                    done.append(Message(turn.role, "\n".join(texts) or None, tuple(calls)))
                    texts, calls = [], []
                result = part.result if part.response is None else part.response
                text = as_text(part.server_tool_call_response or result)
                done.append(Message("tool", text, (), part.id, reports_failure(text)))
            case "blob" | "file" | "uri":
                texts.append(f"[{part.modality}]")
            case kind if "tool" in kind or "function" in kind:
                done.append(UNKNOWN)
    if texts or calls:
        done.append(Message(turn.role, "\n".join(texts) or None, tuple(calls)))
    return tuple(done)


class _RecentTurns(dict[bytes, tuple[Message, ...]]):
    """A cache of decoded turns, since runs share a system prompt and histories repeat.

    Bounded in bytes, which `lru_cache` cannot be: one tool result may be megabytes long.
    """

    size = 0

    def __missing__(self, data: bytes) -> tuple[Message, ...]:
        self.size += len(data)
        if self.size > _CACHE_BYTES:
            self.clear()
            self.size = len(data)
        try:
            messages = _messages(_decode_turn(data))
        except msgspec.ValidationError:
            # Several instrumentors put the provider's own messages in these attributes.
            turn, unread = msgspec.json.decode(data), list[Any]()
            messages = read_messages([turn], unread)
            if unread or not (messages or is_message(turn)):
                messages += (UNKNOWN,)
        self[data] = messages
        return messages


RECENT_TURNS = _RecentTurns()
_recall_turn = RECENT_TURNS.__getitem__


def recall_turns(text: str | bytes) -> tuple[Message, ...]:
    """The messages in a JSON list of turns, of which many may have been read lately."""
    return tuple(chain.from_iterable(map(_recall_turn, map(bytes, _split(text)))))


def read_new_turns(text: str) -> tuple[Message, ...]:
    """The messages in a JSON list of turns, without the cache, which new turns would miss."""
    try:
        turns = _decode_turns(text)
    except msgspec.ValidationError:
        return recall_turns(text)
    if len(turns) == 1:
        return _messages(turns[0])
    return tuple(chain.from_iterable(map(_messages, turns)))


@lru_cache(maxsize=64)
def read_instructions(text: str) -> tuple[Message, ...]:
    """The system message for `gen_ai.system_instructions`, which is a list of parts or text."""
    parts = parsed(text)
    return read_messages({"role": "system", "content": parts if type(parts) is list else text})
