"""What a build made of a team's own tables and models. Without any, nothing is stored."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Literal

from evalhouse.core.storage.connections import Connection, Record, has_table, records

CUSTOM = "custom."
"""Starts the name of a metric that a model gives."""

_PARTS, _FILES = "internal.own_parts", "internal.own_files"
_PART_COLUMNS = """
kind text, name text, path text, problem text, remark text, better text,
is_built boolean, is_boolean boolean
"""


@dataclass(frozen=True)
class Part:
    """A table, model or metric of the team's own, or another `file` that dbt refused.

    Attributes:
        problem: Why it is not built, or why it is not whole. No gate passes on such a metric.
        remark: Something worth knowing about one that is sound.
        better: A metric's direction, if its YAML gives one.
        is_boolean: Whether a metric's values are, so that none can be above 1.
    """

    kind: Literal["table", "model", "metric", "file"]
    name: str
    path: str
    is_built: bool = False
    problem: str | None = None
    remark: str | None = None
    better: Literal["higher", "lower"] | None = None
    is_boolean: bool = False

    @property
    def key(self) -> str:
        """`tables/NAME` or `models/NAME`, as in the lineage."""
        return f"{'tables' if self.kind == 'table' else 'models'}/{self.name}"


def read_parts(db: Connection) -> list[Part]:
    rows = records(db, f"from {_PARTS} order by path") if has_table(db, _PARTS) else []
    return [Part(**row) for row in rows]


def own_metrics(db: Connection) -> dict[str, Part]:
    """The models under models/metrics/, broken ones too, by the name of their metric."""
    return {f"{CUSTOM}{each.name}": each for each in read_parts(db) if each.kind == "metric"}


def read_digests(db: Connection) -> dict[str, str]:
    """A hash of each file that the parts were made from, by its path."""
    return dict(db.execute(f"from {_FILES}").fetchall()) if has_table(db, _FILES) else {}


def store_parts(db: Connection, parts: Iterable[Part]) -> None:
    _replace(db, _PARTS, _PART_COLUMNS, list(map(asdict, parts)))


def store_digests(db: Connection, digests: Mapping[str, str]) -> None:
    rows: list[Record] = [{"path": path, "digest": digest} for path, digest in digests.items()]
    _replace(db, _FILES, "path text, digest text", rows)


def forget_parts(db: Connection) -> None:
    db.execute(f"drop table if exists {_PARTS}; drop table if exists {_FILES}")


def _replace(db: Connection, table: str, columns: str, rows: list[Record]) -> None:
    """Without Arrow, whose import would slow every command that reads these tables."""
    unpacked = f"select unnest(?::struct({columns})[], recursive := true)"
    db.execute(f"create or replace table {table} as {unpacked}", [rows])
