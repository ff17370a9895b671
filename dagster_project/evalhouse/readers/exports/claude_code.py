"""Claude Code's session logs. A session is one trace, to which its sub-agents' files add."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import msgspec
from msgspec import Raw

from evalhouse.core.errors import BadRecordError
from evalhouse.core.records import Record, Rejection, Span
from evalhouse.readers.exports.claude_code_threads import Entry, Thread
from evalhouse.readers.loose_spans import awaited_agent, loosened, renamed
from evalhouse.readers.parts import read_each
from evalhouse.readers.transcript import ROOT_ID

_LINKS = frozenset({"sessionId", "leafUuid", "messageId"})
_RUN_KEYS = frozenset({"run_id", "task_id", "input", "output", "messages", "events"})
_NOTES = {"summary", "file-history-snapshot", "queue-operation", "last-prompt", "permission-mode"}
_JOURNAL_KEYS = frozenset({"type", "key", "agentId"})  # of a workflow, whose agents have logs too
# Claude Code's own helpers are no work of the agent's, and some begin with a copy of the session.
_HELPERS = ("acompact-", "aprompt_suggestion-", "aside_question-")
_WARMUP = "Warmup"

_decode = msgspec.json.Decoder(Entry).decode


def recognises(keys: Mapping[str, Raw]) -> bool:
    """Each release adds kinds of entries, but every one has a type and names what it is about."""
    is_linked = not _LINKS.isdisjoint(keys) or _JOURNAL_KEYS.issubset(keys)
    return "type" in keys and is_linked and _RUN_KEYS.isdisjoint(keys)


def entries(line: bytes) -> tuple[Entry]:
    entry = _decode(line)
    is_whole = entry.session_id and type(entry.message) is dict
    if entry.type in ("user", "assistant") and not is_whole:
        raise BadRecordError("It is no entry of Claude Code's: it lacks a sessionId or a message.")
    return (entry,)


def join(log: list[Entry]) -> Iterator[Record]:
    if not any(entry.uuid or entry.agent_id or entry.type in _NOTES for entry in log):
        yield Rejection(
            "The records look like Claude Code's, but hold no session. Convert them to the run "
            "format, or move the file out of inbox/traces."
        )
        return
    threads: defaultdict[tuple[str, str | None], list[Entry]] = defaultdict(list)
    agent_of: dict[str | None, str | None] = {}
    for entry in log:
        # Compaction writes entries again, and a branch begins with copies of another session's.
        if not entry.uuid or entry.uuid in agent_of or entry.forked_from:
            continue
        agent = entry.agent_id or agent_of.get(entry.parent_uuid) or entry.uuid
        agent_of[entry.uuid] = agent if entry.is_sidechain else None
        if entry.type in ("user", "assistant") or entry.queued_prompt:
            threads[entry.session_id or "", agent_of[entry.uuid]].append(entry)
    yield from read_each("thread", threads.items(), lambda item: _spans(*item[0], item[1]))


def _spans(session: str, agent: str | None, log: list[Entry]) -> list[Span]:
    thread = Thread(log)
    spans = thread.spans()
    root = spans[0]
    if root.input is None and len(spans) == 1:  # Only commands such as /model were typed.
        return []
    if agent and (agent.startswith(_HELPERS) or root.input == _WARMUP):
        return []
    if agent:
        root.output, root.answer, root.status = root.answer, None, "ok"
        renamed(spans, f"agent-{agent}", ROOT_ID)
    else:
        last = log[-1]
        noted = {"conversation_id": session, "git_branch": last.git_branch}
        root.attributes = {k: v for k, v in noted.items() if v}
        root.name = "claude-code"
        root.resource = {"service.version": last.version} if last.version else None
    awaited = [
        stand_in
        for call in spans
        if call.kind == "tool" and (started := thread.agents.get(call.call_id))
        for stand_in in awaited_agent(session, f"agent-{started}", call.span_id)
    ]
    return loosened(spans, session) + awaited
