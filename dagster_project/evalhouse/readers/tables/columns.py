"""The columns of each kind of table, and where a file keeps them."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from evalhouse.core.errors import BadRecordError, suggest
from evalhouse.readers.tables import cells, tasks
from evalhouse.readers.tables.aliases import parse_id_or_alias
from evalhouse.readers.tables.cells import Habits
from evalhouse.readers.tables.times import parse_time


@dataclass(frozen=True)
class Column:
    name: str
    parse: Callable[[Any, Habits], Any]
    aliases: tuple[str, ...] = ()
    is_needed: bool = False


def _parse_signal(value: object, habits: Habits) -> str | None:
    name = cells.parse_name(value)
    return name and name.lower()


def _parse_version(value: object, habits: Habits) -> str | None:
    """A version, without the word that a review sheet puts before it, as in "version 1.10"."""
    version = cells.parse_name(value)
    return version and version.removeprefix("version ")


_TIMES = ("created_at", "timestamp")
_RUN_ID = Column("run_id", cells.parse_id, ("trace_id",), is_needed=True)
_SPAN_ID = Column("span_id", cells.parse_id)
_CRITERION = Column("criterion", cells.parse_name, is_needed=True)
_SCORE = Column("score", cells.parse_score, is_needed=True)

# In the order of their record's fields.
COLUMNS: dict[str, tuple[Column, ...]] = {
    "labels": (
        replace(_RUN_ID, parse=parse_id_or_alias),
        _CRITERION,
        _SCORE,
        Column("reviewer", cells.parse_name, ("annotator",), is_needed=True),
        Column("labeled_at", parse_time, ("labelled_at", *_TIMES)),
        replace(_SPAN_ID, parse=parse_id_or_alias),
        Column("severity", cells.parse_name),
        Column("note", cells.parse_text, ("notes", "comment")),
        Column("adjudicated", cells.parse_flag),
        Column("criterion_version", _parse_version),
        Column("withdrawn", cells.parse_flag),
    ),
    "judgments": (
        _RUN_ID,
        _CRITERION,
        _SCORE,
        Column("judge_version", cells.parse_name, is_needed=True),
        Column("judged_at", parse_time, _TIMES),
        Column("confidence", cells.parse_number),
        Column("reason", cells.parse_text, ("explanation",)),
        _SPAN_ID,
        Column("other_run_id", cells.parse_id),
        Column("is_swapped", cells.parse_flag, ("swapped",)),
    ),
    "feedback": (
        _RUN_ID,
        Column("signal", _parse_signal, is_needed=True),
        Column("value", cells.parse_rating, ("score", "rating")),
        Column("text", cells.parse_text, ("comment",)),
        Column("created_at", parse_time, ("timestamp",)),
        _SPAN_ID,
    ),
    "outcomes": (
        _RUN_ID,
        Column("name", cells.parse_name, is_needed=True),
        Column("value", cells.parse_number, is_needed=True),
        Column("observed_at", parse_time, _TIMES),
    ),
    "tasks": (
        Column("id", cells.parse_id, ("task_id",), is_needed=True),
        Column("input", cells.parse_text),
        Column("ideal", cells.parse_text),
        Column("expected_tools", tasks.parse_tools),
        Column("contract", tasks.parse_contract),
        Column("cluster_id", cells.parse_id),
        Column("cohorts", tasks.parse_cohorts),
        Column("sets", tasks.parse_sets),
    ),
}

_NOT_LETTERS = re.compile(r"[\W_]+")


def folded(name: str) -> str:
    """One spelling for `run_id`, `Run ID` and `runId`."""
    return _NOT_LETTERS.sub("", name).casefold() or name


class Schema:
    """The columns of one kind, under the names that one source uses for them."""

    def __init__(self, kind: str, fields: Mapping[str, str], given: Collection[str]) -> None:
        self.kind = kind
        self.columns = COLUMNS[kind]
        self.given = given
        self.paths = tuple(fields.values())
        self._names = {column.name: (column.name, *column.aliases) for column in self.columns}
        if kind in ("feedback", "outcomes"):  # `reshaping` makes a run_id of it
            self._names["conversation_id"] = ("conversation_id", "session_id", "thread_id")
        owners = {name: own for own, names in self._names.items() for name in names}
        for name, theirs in fields.items():
            if name not in owners:
                raise BadRecordError(
                    f"The source's `fields` names '{name}', which is not a column of {kind}. "
                    + suggest(name, self._names)
                )
            self._names[owners[name]] = (theirs,)
        self._renamed = {owners[name] for name in fields}

    def renames(self, *columns: str) -> bool:
        """Whether the source's `fields` name any of these columns."""
        return not self._renamed.isdisjoint(columns)

    def positions(self, header: Sequence[str]) -> dict[str, list[int]]:
        """Where the header has each column. More than one place is a repeated name."""
        places: dict[str, list[int]] = {}
        for position, name in enumerate(header):
            places.setdefault(folded(name), []).append(position)
        claimed = set(map(folded, self.paths))
        found = {}
        for column, names in self._names.items():
            for name in map(folded, names):
                if name in places and (column in self._renamed or name not in claimed):
                    found[column] = places[name]
                    break
        return found

    def fault(self, header: Sequence[str], *, is_shared: bool) -> str | None:
        """Why no row with these names can be read. Only a shared header must have all `fields`."""
        positions = self.positions(header)
        subject = "The table" if is_shared else "The row"
        for column in self.columns:
            name = self._names[column.name][0]
            if len(positions.get(column.name, ())) > 1:
                return f"{subject} has more than one {name} column. Rename or remove the others."
            is_wanted = column.is_needed or (is_shared and column.name in self._renamed)
            if is_wanted and column.name not in positions and column.name not in self.given:
                found = ", ".join(filter(None, (n for n in header[:20] if len(n) <= 80)))
                return (
                    f"{subject} has no {name} column (found: {found or 'none'}). Add it, or name "
                    f"its column in the source's `fields`, as in {{{column.name}: NAME}}."
                )
        return None
