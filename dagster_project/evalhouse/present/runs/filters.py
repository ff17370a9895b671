"""Which runs are wanted. A filter is written as the options of a command, or as an address."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Self
from urllib.parse import urlencode

from evalhouse.core.config.ages import parse_time
from evalhouse.core.errors import EvalhouseError, suggest

MOST_VALUES, MOST_WORDS = 40, 8
_DAY = re.compile(r"\d{4}-?\d\d-?\d\d")
_WORD = re.compile(r'"([^"]+)"|([^\s"]+)')


@dataclass(frozen=True, kw_only=True)
class RunFilter:
    """A run must meet every field that is set. `evalhouse runs --help` describes them.

    Of several versions or tasks it must have one, and of the other lists it must meet all.
    """

    q: str = ""
    version: tuple[str, ...] = ()
    origin: str = ""
    since: str = ""
    until: str = ""
    cohort: tuple[str, ...] = ()
    task: tuple[str, ...] = ()
    conversation: str = ""
    tool: tuple[str, ...] = ()
    approval: str = ""
    step: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    feedback: tuple[str, ...] = ()
    score: tuple[str, ...] = ()
    state: tuple[str, ...] = ()
    mode: str = ""
    measured: str = ""
    against: str = ""

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> Self:
        """The filter that has these names and values. Blank values are left out."""
        values: dict[str, Any] = {field.name: field.default for field in fields(cls)}
        given = list(dict.fromkeys(pair for pair in pairs if pair[1].strip()))
        if len(given) > MOST_VALUES:
            raise EvalhouseError(f"That is more than {MOST_VALUES} filters. Leave some out.")
        for name, value in given:
            if name not in values:
                raise EvalhouseError(f"There is no filter '{name}'. {suggest(name, values)}")
            values[name] = (*values[name], value) if isinstance(values[name], tuple) else value
        return cls(**values)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [
            (name, each)
            for name, value in vars(self).items()
            for each in (value if isinstance(value, tuple) else [value])
            if each
        ]

    @property
    def words(self) -> list[str]:
        """What to search for. Words between double quotes stay together."""
        words = [phrase or word for phrase, word in _WORD.findall(self.q)]
        if len(words) > MOST_WORDS:
            raise EvalhouseError(
                f"A search takes up to {MOST_WORDS} words. Put a longer phrase in double quotes."
            )
        return words

    @property
    def query(self) -> str:
        """What follows the `?` of an address."""
        return urlencode(self.pairs)

    @property
    def command(self) -> str:
        words = [word for name, value in self.pairs if name != "q" for word in (f"--{name}", value)]
        dashes = ["--"] * any(word.startswith("-") for word in self.words)
        return shlex.join(["evalhouse", "runs", *words, *dashes, *self.words])

    def within(self, cohorts: Iterable[tuple[str, str]]) -> Self:
        """The filter, narrowed to some cohorts."""
        return replace(self, cohort=(*self.cohort, *map("=".join, cohorts)))

    def between(self, start: datetime, end: datetime) -> Self:
        since, until = (
            each.astimezone(UTC).replace(tzinfo=None).isoformat() for each in (start, end)
        )
        return replace(self, since=since, until=until)

    def without(self, pair: tuple[str, str]) -> Self:
        return self.of(each for each in self.pairs if each != pair)


def moment(name: str, text: str) -> datetime:
    """The instant that `since` or `until` names. As `until`, a day counts whole."""
    text = text.strip()
    try:
        is_day = _DAY.fullmatch(text) is not None
        return parse_time(text) + timedelta(days=is_day and name == "until")
    except (ValueError, OverflowError):
        raise EvalhouseError(
            f"`{name}` is '{text}'. Write a day such as 2026-03-02, a time such as "
            "2026-03-02T14:00, or an age such as 7d. Times are in UTC."
        ) from None
