"""Calls a user's extractor on one conversation. A worker imports it, so it is light."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec

from evalhouse.core.data_files import watch_reads
from evalhouse.core.imports import load_function


@dataclass(frozen=True)
class Turn:
    """A user's message, with the answer that it follows. An opening message follows none."""

    text: str
    answer: str | None
    previous_text: str | None


class Finding(msgspec.Struct, forbid_unknown_fields=True):
    """A signal in the turn of that number."""

    turn: Annotated[int, msgspec.Meta(ge=0)]
    signal: str
    strength: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
    evidence: str | None = None


def load_extractor(
    reference: str, root: Path, signals: tuple[str, ...]
) -> Callable[[list[Turn]], list[Finding] | str]:
    """Import the extractor, as a function that returns its findings or else its error."""
    watch_reads(reference, root)
    return partial(_findings, load_function(reference, root), signals)


def _findings(
    function: Callable[..., Any], signals: tuple[str, ...], turns: list[Turn]
) -> list[Finding] | str:
    count = len(turns)
    try:
        # Through JSON's types, so that none of the user's own classes is left in the result.
        returned = msgspec.to_builtins(list(function(turns) or ()), enc_hook=_plain)
        findings = msgspec.convert(returned, list[Finding])
        for finding in findings:
            if finding.signal not in signals:
                raise ValueError(f"'{finding.signal}' is not among `feedback.extractor.signals`")
            if finding.turn >= count:
                raise IndexError(f"there is no turn {finding.turn}")
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {error}"
    return findings


def _plain(value: object) -> str:
    if isinstance(value, str):
        return "".join(value)
    raise TypeError(f"a finding holds a {type(value).__name__}")
