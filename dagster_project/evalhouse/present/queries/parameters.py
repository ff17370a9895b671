"""The parameters that a named query declares, and how given values become typed ones."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from evalhouse.core.errors import EvalhouseError

_AGE = re.compile(r"(\d+)([dh])")


def _integer(text: str) -> int:
    if not 0 <= (number := int(text)) < 2**63:
        raise ValueError
    return number


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError
    return number


def _time(text: str) -> datetime:
    if age := _AGE.fullmatch(text):
        return datetime.now(UTC) - timedelta(hours=int(age[1]) * (24 if age[2] == "d" else 1))
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


_KINDS: dict[str, tuple[Callable[[str], object], str]] = {
    "text": (str, "text"),
    "integer": (_integer, "a whole number from 0"),
    "number": (_number, "a number"),
    "time": (_time, "a time such as 2026-12-01 or 2026-12-01T09:00Z, or an age such as 7d or 12h"),
}


@dataclass(frozen=True)
class Parameter:
    """`kind` is text, integer, number, time, or the allowed words joined by `|`."""

    name: str
    kind: str
    default: str | None
    description: str

    def value_of(self, given: object) -> object:
        """The value to bind. None stands for the default, which may itself be null."""
        text = self.default if given is None else str(given)
        if text is None or ("|" in self.kind and text in self.kind.split("|")):
            return text
        if self.kind not in _KINDS:
            raise self._refusal(text, self.kind.replace("|", " or "))
        parse, wanted = _KINDS[self.kind]
        try:
            return parse(text)
        except (ValueError, OverflowError):
            raise self._refusal(text, wanted) from None

    def _refusal(self, text: str, wanted: str) -> EvalhouseError:
        return EvalhouseError(f"The parameter '{self.name}' is '{text}'. It must be {wanted}.")
