"""Runs a user's own reader on a file's content."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from evalhouse.core.data_files import watch_reads
from evalhouse.core.errors import BadRecordError
from evalhouse.core.imports import load_function
from evalhouse.core.plugins import Lost, Plugin, PluginHost
from evalhouse.core.records import Rejection
from evalhouse.readers.parts import reason_for

_BYTES_PER_TIME_LIMIT = 10_000_000
_MOST_BYTES, _MOST_GROWTH = 128_000_000, 250

_Yielded = tuple[list[bytes | str], str | None]
"""Each value as JSON, or else why it is none; and the error that ended the reading, if any."""


class ReaderLostError(BadRecordError):
    """The reader never returned, which may pass without an edit of the file."""


def reader_plugin(reference: str, root: Path) -> Plugin:
    return Plugin(reference, partial(_load, reference, root))


def own_values(
    host: PluginHost, plugin: Plugin, content: bytes
) -> Iterator[msgspec.Raw | Rejection]:
    """What the reader yields for the content. Its error is raised after the values before it."""
    limits = 1 + len(content) // _BYTES_PER_TIME_LIMIT
    [result] = host.call_each(plugin, [(content,)], limits=limits)
    if isinstance(result, Lost):
        raise ReaderLostError(f"The reader {plugin.name} {result.how}.")
    values, error = result
    for number, value in enumerate(values, 1):
        yield msgspec.Raw(value) if isinstance(value, bytes) else Rejection(value, number)
    if error:
        raise BadRecordError(error)


def _load(reference: str, root: Path) -> Callable[[bytes], _Yielded]:
    watch_reads(reference, root)
    return partial(_read, load_function(reference, root))


def _read(function: Callable[[bytes], Iterable[Any]], content: bytes) -> _Yielded:
    values: list[bytes | str] = []
    room = most = max(_MOST_BYTES, _MOST_GROWTH * len(content))
    try:
        for value in function(content):
            values.append(_encoded(value))
            if (room := room - len(values[-1])) < 0:
                return [], f"The reader yielded over {most // 10**6:,} MB, and may never stop."
    except Exception as error:
        return values, reason_for(error)
    return values, None


def _encoded(value: Any) -> bytes | str:
    try:
        return msgspec.json.encode(value)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        return f"The record must be a dict of JSON values ({error})."
