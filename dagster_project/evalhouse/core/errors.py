"""The errors that a user can fix. Any other exception is a bug and keeps its traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class EvalhouseError(Exception):
    """Says what happened, where, and what to do next. Commands print it and exit with 2."""

    exit_code = 2


class BuildError(EvalhouseError):
    """The work failed, though the command and the config are right."""

    exit_code = 4


class UnusableFileError(BuildError):
    """A database file cannot be opened."""


class SourceError(BuildError):
    """A bucket or server cannot be read. It stops the build: a rejection would leave a gap."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class BadRecordError(EvalhouseError):
    """One record or file cannot be read. The message becomes its reason in `rejected_records`."""


class ForeignFileError(BadRecordError):
    """A file is in no form that holds traces, so it is junk unless its text names ids.

    Attributes:
        mentions: Hashes of those ids. See `readers.mentions`.
    """

    def __init__(self, reason: str, mentions: tuple[str, ...] = ()) -> None:
        super().__init__(reason)
        self.mentions = mentions


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that names the known name nearest to `name`, or else lists a few."""
    by_folded = {option.casefold(): option for option in sorted(known)}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    options = list(by_folded.values())
    if not options:
        return "There are none yet."
    more = f" and {len(options) - 20} more" if len(options) > 20 else ""
    return f"Known: {', '.join(options[:20])}{more}."
