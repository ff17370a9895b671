"""Reads of each model call only the turns that the one before did not have.

A call's input is mostly the text of the last input, the reply to that, and a few more turns.
Comparing text is far quicker than decoding it, and gives the same messages.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec

from evalhouse.core.records import Message
from evalhouse.core.values import parsed
from evalhouse.readers.messages import read_messages
from evalhouse.readers.spans.conventions.genai_messages import read_new_turns, recall_turns

Messages = tuple[Message, ...]

_RUNS_AT_ONCE = 64
_LONGEST_KEPT = 2 << 20
_FINISH_REASON = re.compile(r'(, ?)"finish_reason": ?"\w*"\}\]\Z')


class History:
    """A run's latest exchange. Each text is kept beside the messages that it stands for."""

    def __init__(self) -> None:
        self._opening, self._echo = "", ""
        self._sent: Messages = ()
        self._received: Messages = ()

    def read_sent(self, turns: Any) -> Messages:
        """The messages in a list of turns, given as JSON text or as a value."""
        return _read(turns, self._read_sent)

    def read_received(self, turns: Any) -> Messages:
        return _read(turns, self._read_received)

    def _read_sent(self, text: str) -> Messages:
        messages = self._continued(text) or recall_turns(text)
        if messages and text[-1] == "]" and len(text) <= _LONGEST_KEPT:
            self._opening, self._sent = text[:-1], messages
        return messages

    def _continued(self, text: str) -> Messages:
        """The messages in the text, if it adds some to those last sent. Otherwise none."""
        if not (self._opening and text.startswith(self._opening)):
            return ()
        known, end = self._sent, len(self._opening)
        if text.startswith(self._echo, end):
            known += self._received
            end += len(self._echo)
        added = read_new_turns("[" + text[end + 1 :]) if text.startswith(",", end) else ()
        return added and known + added

    def _read_received(self, text: str) -> Messages:
        messages = read_new_turns(text)
        # The next input echoes a reply without its finish reason.
        ending = _FINISH_REASON.match(text, text.rfind(","))
        if ending and text[0] == "[" and len(text) <= _LONGEST_KEPT:
            self._echo, self._received = f"{ending[1]}{text[1 : ending.start()]}}}", messages
        return messages


@lru_cache(maxsize=_RUNS_AT_ONCE)
def history_of(trace_id: str) -> History:
    return History()


def _read(turns: Any, read: Callable[[str], Messages]) -> Messages:
    try:
        return read(turns) if type(turns) is str else recall_turns(msgspec.json.encode(turns))
    except msgspec.DecodeError:
        return read_messages(parsed(turns))
