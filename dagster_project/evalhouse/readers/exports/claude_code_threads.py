"""The entries of one agent in a Claude Code session, as the spans of a transcript."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import merge
from typing import Any

import msgspec
from msgspec import Raw, Struct

from evalhouse.core.records import Message, Span
from evalhouse.core.values import Json, as_object, epoch_ns, identifier
from evalhouse.readers.message_pieces import joined_pieces
from evalhouse.readers.messages import read_message
from evalhouse.readers.payloads import mark_unread
from evalhouse.readers.transcript import ROOT_ID, transcript_spans
from evalhouse.readers.usage import set_provider_usage

# Claude Code writes these in the user's name.
_INTERRUPTION = "[Request interrupted by user"
_NOT_SAID = (_INTERRUPTION, "<command-name>", "<local-command-", "<task-notification>", "<bash-")
_CONTEXT = re.compile(r"(?:\s*<(system-reminder|ide_\w+)>.*?</\1>)+\s*", re.DOTALL)
_REFUSAL = re.compile(
    r"The user doesn't want to (proceed with this tool use|take this action)"
    r"|Claude requested permissions to .* but you haven't granted it yet"
    r"|Permission (to use|for this) .*\bdenied",
    re.DOTALL,
)


class Entry(Struct, rename="camel"):
    type: str
    uuid: str | None = None
    parent_uuid: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    request_id: str | None = None
    timestamp: Any = None
    version: Any = None
    git_branch: Any = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    forked_from: Any = None
    message: Any = None
    tool_use_result: Raw = Raw(b"null")
    attachment: Any = None

    @property
    def queued_prompt(self) -> Any:
        """What the user typed while the agent was at work, which is logged as no message."""
        attached = as_object(self.attachment)
        is_typed = (
            attached.get("type") == "queued_command"
            and attached.get("commandMode") in (None, "prompt")
            and as_object(attached.get("origin")).get("kind") in (None, "human")
        )
        return attached.get("prompt") if is_typed and not attached.get("isMeta") else None


class _Started(Struct, rename="camel"):
    agent_id: Any = None


@dataclass
class _Reply:
    """One model call. Each block of its reply is an entry, which repeats the usage so far."""

    pieces: list[Json]
    asked_ns: int | None
    ended_ns: int | None = None


class Thread:
    """Reads the entries in order.

    Attributes:
        agents: The id of the sub-agent that each call started, by the call's id.
    """

    def __init__(self, entries: list[Entry]) -> None:
        self.agents: dict[str | None, str] = {}
        self._said: list[Message | _Reply] = []
        self._replies: dict[tuple[str | None, str | None], _Reply] = {}
        self._answered_ns: dict[str | None, int | None] = {}
        self._unread: list[Any] = []
        self._failures: list[Span] = []
        self._error: str | None = None
        self._is_interrupted = False
        self._working_ns = 0
        self._started_ns = self._now_ns = _time(entries[0])
        for entry in entries:
            before, self._now_ns = self._now_ns, _time(entry) or self._now_ns
            read = self._read_reply if entry.type == "assistant" else self._read_user
            if read(entry, before) and before and self._now_ns:
                self._working_ns += max(0, self._now_ns - before)

    def spans(self) -> list[Span]:
        """No span that may still grow has an end, so that a later reading replaces it."""
        messages: list[Message] = []
        turns: list[tuple[_Reply, Json] | None] = []
        for each in self._said:
            if isinstance(each, Message):
                messages.append(each)
                continue
            whole = joined_pieces(each.pieces)[-1]
            written = read_message(whole, "assistant", self._unread)
            messages += written
            turns += [None if n else (each, whole) for n, m in enumerate(written) if _is_reply(m)]
        root, *steps = transcript_spans(messages)
        self._conclude(root)
        timed = self._timed(steps, turns)
        if self._unread and timed:
            mark_unread(timed[0], "input")
        return [root, *merge(timed, self._failures, key=lambda span: span.started_ns or 0)]

    def _read_reply(self, entry: Entry, before: int | None) -> bool:
        """Whether the time up to the entry was the agent's, as with `_read_user`."""
        message = entry.message
        if message.get("model") == "<synthetic>" or entry.is_api_error_message:
            if entry.is_api_error_message:
                self._error = read_message(message, "assistant", [])[0].content or "API error"
                span_id = f"e{len(self._failures) + 1}"
                failure = Span("", span_id, ROOT_ID, "model", status="error", error=self._error)
                failure.started_ns = self._now_ns
                self._failures.append(failure)
            return bool(entry.is_api_error_message)
        message["role"] = "assistant"
        message["id"] = identifier(message.get("id")) or entry.uuid
        if (reply := self._replies.get(key := (message["id"], entry.request_id))) is None:
            reply = self._replies[key] = _Reply([], before)
            self._said.append(reply)
        reply.pieces.append(message)
        reply.ended_ns = self._now_ns
        self._error, self._is_interrupted = None, False
        return True

    def _read_user(self, entry: Entry, _: int | None) -> bool:
        has_results = False
        said = {"content": entry.queued_prompt} if entry.queued_prompt else entry.message
        for message in _context_apart(read_message(said, "user", self._unread)):
            text = message.content or ""
            if message.role == "tool":
                has_results = True
                self._answered_ns[message.tool_call_id] = self._now_ns
                if agent := _agent_started(entry):
                    self.agents[message.tool_call_id] = agent
            elif entry.is_meta or entry.is_compact_summary or text.startswith(_NOT_SAID):
                self._is_interrupted |= text.startswith(_INTERRUPTION)
                message = Message("system", message.content)
            elif message.role == "user" and not entry.queued_prompt:
                self._replies.clear()
            self._said.append(message)
        return has_results or bool(entry.queued_prompt)

    def _timed(self, steps: list[Span], turns: list[tuple[_Reply, Json] | None]) -> list[Span]:
        """The steps with their usage and times. A reply that a provider's tool splits is one."""
        timed: list[Span] = []
        remaining = iter(turns)
        call, replied_ns = Span("", ""), None
        for step in steps:
            if step.kind == "model":
                if (turn := next(remaining)) is None:
                    call.output_messages += step.output_messages
                    continue
                call, replied_ns = _measured(step, *turn), turn[0].ended_ns
            elif step.kind == "tool":
                step.started_ns, step.ended_ns = replied_ns, self._answered_ns.get(step.call_id)
                if step.status == "error" and _REFUSAL.match(step.output or ""):
                    step.status = "blocked"
            else:  # A log that continues another may open with the result of that one's call.
                continue
            timed.append(step)
        return timed

    def _conclude(self, root: Span) -> None:
        root.started_ns, root.latency_ms = self._started_ns, self._working_ns / 1e6 or None
        if self._error:
            root.status, root.error, root.answer = "error", self._error, None
        elif root.answer is None and not self._is_interrupted:
            root.status = "open"


def _time(entry: Entry) -> int | None:
    return epoch_ns(entry.timestamp) if type(entry.timestamp) is str else None


def _context_apart(messages: list[Message]) -> Iterator[Message]:
    """The messages, with the reminders and the editor's state before a prompt as the system's."""
    for message in messages:
        if message.role == "user" and (context := _CONTEXT.match(message.content or "")):
            yield Message("system", context[0].strip())
            if prompt := context.string[context.end() :]:
                yield Message("user", prompt)
        else:
            yield message


def _is_reply(message: Message) -> bool:
    return message.role == "assistant"


def _measured(span: Span, reply: _Reply, whole: Json) -> Span:
    span.model, span.response_id = identifier(whole.get("model")), whole["id"]
    if whole.get("usage"):
        set_provider_usage(span, whole["usage"])
    span.started_ns = reply.asked_ns
    if reply.asked_ns and reply.ended_ns:
        span.latency_ms = max(0, reply.ended_ns - reply.asked_ns) / 1e6
    return span


def _agent_started(entry: Entry) -> str | None:
    result = bytes(entry.tool_use_result)
    if not result.startswith(b"{") or b'"agentId"' not in result:
        return None
    return identifier(msgspec.json.decode(result, type=_Started).agent_id)
