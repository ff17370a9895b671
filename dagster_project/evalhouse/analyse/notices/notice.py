"""A notice, and the published table `notices`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum

import pyarrow as pa

from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.storage.tables import described, replace_table

_SCHEMA = described(
    "One row per thing that the last build had to say, such as a rejected file or stale input.",
    message=(pa.string(), "What was found."),
    remedy=(pa.string(), "What to do about it. Null if nothing."),
    snippet=(pa.string(), "A command to run, or lines for evalhouse.yml. Null if there are none."),
    examples=(pa.list_(pa.string()), "Some of the cases, such as files and why they were refused."),
    level=(pa.string(), "`warning` fails its check, `note` does not, and `activity` is work done."),
    kind=(pa.string(), "The check that found it."),
    position=(pa.int32(), "Its place in the list, from 1."),
)


class Level(StrEnum):
    WARNING = "warning"
    """Something is wrong. Its check fails, which stops no build."""
    NOTE = "note"
    """Worth knowing, and usual in a healthy workspace."""
    ACTIVITY = "activity"
    """What one build did. Only that build prints it."""


@dataclass(frozen=True)
class Notice:
    """A row of `notices`, which describes the fields. `kind` is filled in for the check.

    Below a warning, only `examples` may quote a run: Dagster keeps the rest for good.
    """

    message: str
    remedy: str | None = None
    snippet: str | None = None
    examples: tuple[str, ...] = ()
    level: Level = Level.WARNING
    kind: str = ""

    def as_text(self, most_examples: int | None = None) -> str:
        """The notice as plain text, for a terminal or a log."""
        label = "Warning:" if self.level is Level.WARNING else None
        lines = [" ".join(filter(None, [label, self.message, self.remedy]))]
        lines += [f"  {line}" for line in (self.snippet or "").splitlines()]
        lines += [f"  - {example}" for example in self.examples[:most_examples]]
        return "\n".join(lines)


def store_notices(db: Connection, notices: Iterable[Notice]) -> None:
    rows = [asdict(each) | {"position": n} for n, each in enumerate(notices, start=1)]
    replace_table(db, "notices", pa.Table.from_pylist(rows, _SCHEMA))


def read_notices(db: Connection) -> list[Notice]:
    """The stored notices, in order. A warehouse of an earlier release has none."""
    if not has_table(db, "notices"):
        return []
    query = "select message, remedy, snippet, examples, level, kind from notices order by position"
    return [
        Notice(message, remedy, snippet, tuple(examples), Level(level), kind)
        for message, remedy, snippet, examples, level, kind in db.execute(query).fetchall()
    ]
