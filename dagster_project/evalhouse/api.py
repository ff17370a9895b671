"""The published warehouse from Python, as Polars frames."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from threading import Lock

import polars as pl
import pyarrow as pa

from evalhouse.analyse.deltas.comparison import (
    both_versions,
    compare_versions,
    only,
    verdict_in_a_word,
)
from evalhouse.analyse.deltas.tables import DELTAS
from evalhouse.analyse.diffs.regressed import regressed_tasks
from evalhouse.analyse.periods.comparison import compare_periods
from evalhouse.analyse.periods.stated import stated_sides
from evalhouse.core.storage.connections import Connection, open_published
from evalhouse.core.versions import ordered_versions
from evalhouse.core.workspace import Workspace
from evalhouse.present.pages.verdict import chosen_pair
from evalhouse.present.queries.arrow import read_batches
from evalhouse.present.queries.coverage import left_out
from evalhouse.present.queries.named import named_query
from evalhouse.present.queries.statements import Statement, bound, resolve

# A process's connections to one file share their settings, and a query locks those.
_ONE_AT_A_TIME = Lock()


class Warehouse:
    """A workspace's results, read-only.

    Each call opens the file and closes it again, so it sees the latest build and blocks none.
    Whatever the caller can fix is raised as `EvalhouseError`.
    """

    def __init__(self, workspace: str | PathLike[str] = ".") -> None:
        self.root = Workspace.open(Path(workspace)).root

    def __repr__(self) -> str:
        return f"Warehouse({str(self.root)!r})"

    def sql(self, query: str, /, **parameters: object) -> pl.DataFrame:
        """The rows of a query in DuckDB's SQL, with each `$name` bound to its keyword's value."""
        with self._open() as db:
            return _frame(db, resolve(db, query, parameters))

    def query(self, name: str, /, **parameters: object) -> pl.DataFrame:
        """The rows of a named query. A parameter that is left out, or None, has its default."""
        query = named_query(name)
        with self._open() as db:
            return _frame(db, bound(db, query, parameters))

    def compare(
        self,
        baseline: str | None = None,
        candidate: str | None = None,
        *,
        before: str | None = None,
        after: str | None = None,
        metric: str | Sequence[str] = (),
        cohort: str | Sequence[str] = (),
    ) -> pl.DataFrame:
        """The `paired_deltas` rows of any two versions, as `evalhouse compare` gives them.

        The added column `change` is better, worse, up or down if the interval excludes zero, and
        otherwise null. With `before` or `after`, the rows are those of two periods of production.
        """
        metrics, cohorts = ([x] if isinstance(x, str) else list(x) for x in (metric, cohort))
        with self._open() as db:
            release = Workspace(self.root).config.release
            if before is not None or after is not None:
                sides = stated_sides(before, after, baseline, candidate)
                found = compare_periods(db, *sides, release, metrics=metrics, cohorts=cohorts)
                for note in found.runs.notes:
                    warnings.warn(note, stacklevel=2)
                return pl.DataFrame(found.changes, infer_schema_length=None)
            rows = compare_versions(db, *both_versions(baseline, candidate), release, metrics)
        rows = only(only(rows, "metric", metrics), "cohort", cohorts)
        change = pl.Series([verdict_in_a_word(row) or None for row in rows], dtype=pl.String)
        return pl.DataFrame(pa.Table.from_pylist(rows, DELTAS)).with_columns(change=change)

    def regressions(self, baseline: str, candidate: str) -> pl.DataFrame:
        """The tasks that got worse between any two versions, each with a run of both sides.

        `cause` is the first step that differs. It is null if none does, as with a wrong answer.
        """
        with self._open() as db:
            return pl.DataFrame(regressed_tasks(db, baseline, candidate))

    def default_pair(self) -> tuple[str | None, str] | None:
        """The baseline, if there is one, and the candidate that `evalhouse report` would take."""
        with self._open() as db:
            return chosen_pair(db, Workspace(self.root))

    def versions(self) -> list[str]:
        """The agent versions, oldest first."""
        with self._open() as db:
            return ordered_versions(db)

    @contextmanager
    def _open(self) -> Iterator[Connection]:
        with _ONE_AT_A_TIME, open_published(Workspace(self.root)) as db:
            yield db


def _frame(db: Connection, statement: Statement) -> pl.DataFrame:
    if gap := left_out(db, statement):
        warnings.warn(gap, stacklevel=3)
    schema, batches = read_batches(db, statement)
    return pl.DataFrame(pa.Table.from_batches(batches, schema))
