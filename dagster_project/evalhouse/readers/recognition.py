"""The trace formats, and which of them a JSON object is in."""

from collections import UserDict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NoReturn

from msgspec import Raw

from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.readers import exports, runs, spans
from evalhouse.readers.format import FileFormat, Format, ObjectFormat
from evalhouse.readers.misplaced import table_kind
from evalhouse.readers.spans.containers.flat import FLAT_SPANS

# The first format that recognises a record reads it, so the most particular come first.
FORMATS: tuple[Format, ...] = (*spans.FORMATS, *exports.FORMATS, FLAT_SPANS, *runs.FORMATS)


@lru_cache(maxsize=64)
def formats_named(name: str | None) -> tuple[Format, ...]:
    """The formats that a source's `format` allows."""
    named = tuple(each for each in FORMATS if name in (None, each.name))
    if name and not named:
        raise EvalhouseError(
            f"evalhouse.yml: unknown format '{name}'. "
            f"{suggest(name, {each.name for each in FORMATS})} "
            "A reader of your own is named as module:function."
        )
    return named


def format_of(keys: Mapping[str, Raw]) -> ObjectFormat | None:
    for candidate, is_certain in _candidates(tuple(keys)):
        if is_certain or candidate.recognises(keys):
            return candidate
    return None


def refusal(subject: str, names: list[str], *, shows_names: bool) -> str:
    """Why a file or record with these keys or columns is not read as a trace."""
    if kind := table_kind(names):
        return (
            f"The {subject} holds {kind}, not traces. Move the file to inbox/{kind}, or give its "
            f"source `kind: {kind}`."
        )
    shown = f" (keys: {', '.join(name for name in names[:8] if len(name) <= 40) or 'none'})"
    return (
        f"The {subject} is not in a trace format that evalhouse knows{shown if shows_names else ''}"
        ". Convert it to the run format, name a reader for it under `sources`, or move it out of "
        "inbox/traces."
    )


@lru_cache(maxsize=1024)
def _candidates(names: tuple[str, ...]) -> list[tuple[ObjectFormat, bool]]:
    """The formats that these keys allow, and whether each is certain without seeing a value.

    A file has few distinct lists of keys, so most records are spared asking every format.
    """
    # A label that shows its run's input and output would otherwise replace that run.
    excluded = runs.FORMATS if table_kind(names) else ()
    verdicts = (
        (each, _verdict(each, names))
        for each in FORMATS
        if not isinstance(each, FileFormat) and each not in excluded
    )
    return [(each, verdict is True) for each, verdict in verdicts if verdict is not False]


def _verdict(candidate: ObjectFormat, names: tuple[str, ...]) -> bool | None:
    try:
        return candidate.recognises(_NamesOnly(dict.fromkeys(names)))
    except _ValueNeededError:
        return None


class _ValueNeededError(Exception):
    pass


class _NamesOnly(UserDict[str, Any]):
    """An object's keys. Asking for the value of one raises `_ValueNeededError`."""

    def __getitem__(self, name: str) -> NoReturn:
        raise _ValueNeededError if name in self else KeyError(name)
