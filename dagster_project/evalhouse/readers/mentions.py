"""Finds the ids in a record that cannot be read, so that a gate can tell whose it may be."""

import hashlib
import re

_MOST_BYTES = 4 << 20
_KINDS = {b"task_id": b"task", b"agent_version": b"version", b"service.version": b"version"}
# A key and its value, as plain JSON or as an OTLP attribute.
_MENTION = re.compile(
    rb'"(trace_?[iI]d|run_id|task_id|agent_version|service\.version)"\s*+'
    rb'(?:,\s*+"value"\s*+:\s*+\{\s*+"\w{1,20}"\s*+)?:\s*+(?:"([^"\\]{1,200})"|(\d{1,20}))'
)


def mentions(content: bytes) -> tuple[str, ...]:
    """The MD5 of `run ID`, `task ID` or `version NAME` for each one that the text names."""
    found = {
        b"%b %b" % (_KINDS.get(key, b"run"), text or number)
        for key, text, number in _MENTION.findall(content, 0, _MOST_BYTES)
    }
    return tuple(sorted(hashlib.md5(each, usedforsecurity=False).hexdigest() for each in found))
