"""Where the steps of runs are stored. Only this module tells the layouts apart.

dbt writes the rebuilt runs' steps to the step tables. The rest of a build reads steps through the
views in `scratch.steps`, which show every run in any layout. Publishing decides what users get.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import msgspec

from evalhouse.core.files import write_atomically
from evalhouse.core.storage import step_files
from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import (
    STEP_TABLES,
    STEP_VIEWS,
    Connection,
    attached,
    use_step_views,
)
from evalhouse.core.storage.step_files import DAY_OF_RUN, NO_DAY, StepFile
from evalhouse.core.storage.steps import derived_table, lacks_steps
from evalhouse.core.storage.tables import copy_comments
from evalhouse.core.workspace import Workspace

_PRIVATE_FILES = "steps"
_PUBLICATION = "published_steps.json"
_BATCH_DAYS = (
    f"select distinct {DAY_OF_RUN} from agent_runs semi join {CHANGED_RUNS} using (run_id)"
)
# One run from a clock that is far ahead must not push out all the others.
_NEWEST_DAY = """
select coalesce(max(started_at) filter (started_at <= now()), min(started_at))::date from agent_runs
"""


class _Publication(msgspec.Struct):
    """The workspace's path, and the files that its published views name."""

    root: str
    names: list[str]


class StepStore:
    """The default layout: all steps stay in dbt's tables, and all are published."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def save(self, db: Connection) -> None:
        """Take in the rebuilt runs' steps, as dbt's tables now hold them, and show all steps."""
        self.show_all(db)

    def show_all(self, db: Connection) -> None:
        """Point `scratch.steps` at the steps of all runs."""
        _define_views(db, derived_table)

    def show_batch(self, db: Connection) -> None:
        """Let `scratch.steps` leave out runs that are not in the batch, where that saves time."""

    @contextmanager
    def batch_shown(self, db: Connection) -> Iterator[None]:
        """`show_batch` for the length of the block."""
        self.show_batch(db)
        yield
        self.show_all(db)

    def scans(self) -> dict[str, str]:
        """The SQL that reads each step table whose rows are not all in dbt's table."""
        return {}

    def paths(self) -> list[Path]:
        """The files that `scans` read."""
        return []

    def publish(self, db: Connection) -> date | None:
        """Leave in the step tables what users get. Returns its first day, if there is a limit."""
        return None

    def is_whole(self) -> bool:
        """Whether all the files that the last build left for the next one are still there."""
        return True

    def has_moved(self) -> bool:
        """Whether the published views name files in a folder where the workspace no longer is."""
        return False

    def clean_up(self, *, spares_former: bool) -> None:
        """After publishing, delete the files that are no longer needed, also of another layout.

        Args:
            spares_former: Keep the files of the former warehouse, which readers may have open.
        """
        workspace = self._workspace
        published, private = workspace.published_steps, workspace.private / _PRIVATE_FILES
        names = [each.name for each in self._files()]
        now = _Publication(str(workspace.root), names if workspace.shards else [])
        former = self._last_publication() if spares_former else None
        write_atomically(workspace.private / _PUBLICATION, msgspec.json.encode(now))
        spared = now.names + (former.names if former else [])
        step_files.delete_other_files(published, {published / name for name in spared})
        step_files.delete_other_files(private, {private / name for name in names})

    def _files(self) -> list[StepFile]:
        return []

    def _last_publication(self) -> _Publication | None:
        with suppress(FileNotFoundError, ValueError):
            content = self._workspace.private.joinpath(_PUBLICATION).read_bytes()
            return msgspec.json.decode(content, type=_Publication)
        return None


class _Shard(StepStore):
    """A shard reads its own tables, and copies them to files for the coordinator."""

    def save(self, db: Connection) -> None:
        step_files.write_step_files(db, self._workspace.published_steps, self._workspace.step_index)
        self.show_all(db)


class _InFiles(StepStore):
    """Steps are read from the files in `folder` that the `writers` list in their indexes."""

    def __init__(self, workspace: Workspace, folder: Path, writers: list[Workspace]) -> None:
        super().__init__(workspace)
        self._folder, self._writers = folder, writers

    def show_all(self, db: Connection) -> None:
        _define_views(db, self._scan_of(lambda day: True))

    def show_batch(self, db: Connection) -> None:
        days = {day for (day,) in db.execute(_BATCH_DAYS).fetchall()}
        _define_views(db, self._scan_of(days.__contains__))

    def scans(self) -> dict[str, str]:
        return {name: self._scan_of(lambda day: True)(name) for name in STEP_TABLES}

    def paths(self) -> list[Path]:
        return [self._folder / each.name for each in self._files()]

    def is_whole(self) -> bool:
        return all(
            each.derived_database.exists() and step_files.read_index(each.step_index)
            for each in self._writers
        ) and all((self._folder / each.name).exists() for each in self._files())

    def _files(self) -> list[StepFile]:
        indexes = (step_files.read_index(each.step_index) for each in self._writers)
        return [each for index in indexes if index for each in index.files]

    def _scan_of(self, is_shown: Callable[[str], bool]) -> Callable[[str], str]:
        files = [each for each in self._files() if each.day == NO_DAY or is_shown(each.day)]
        return partial(step_files.scan, self._folder, files)

    def _first_day(self, db: Connection) -> date | None:
        days = self._workspace.config.warehouse.step_days
        [(newest,)] = db.execute(_NEWEST_DAY).fetchall()
        if not (days and isinstance(newest, date)):
            return None
        return newest - timedelta(min(days, newest.toordinal()) - 1)


class _RecentDays(_InFiles):
    """`warehouse.step_days`: private files hold all steps, and the published tables recent ones."""

    def save(self, db: Connection) -> None:
        step_files.write_step_files(db, self._folder, self._workspace.step_index)
        self.show_all(db)

    def publish(self, db: Connection) -> date | None:
        """Older runs leave the tables. They return from the files when the setting is raised."""
        first_day = self._first_day(db)
        db.execute(f"""
            create temp table recent_runs as
            select run_id from agent_runs where not {lacks_steps(first_day)};

            create temp table returning_runs as
            from recent_runs anti join {derived_table("trace_spans")} using (run_id)
        """)
        has_returning_runs = db.execute("from returning_runs limit 1").fetchall()
        for name in STEP_TABLES:
            table, every = derived_table(name), f"{STEP_VIEWS}.{name}"
            db.execute(f"delete from {table} where run_id not in (from recent_runs)")
            if has_returning_runs:
                db.execute(
                    f"insert into {table} from {every} semi join returning_runs using (run_id)"
                )
        return first_day


class _Cluster(_InFiles):
    """The coordinator holds no steps. It publishes views over the files that the shards write."""

    def publish(self, db: Connection) -> date | None:
        first_day = self._first_day(db)
        scan = self._scan_of(lambda day: day >= str(first_day or ""))
        with attached(db, self._writers[0].derived_database, "shard"):
            for name in STEP_TABLES:
                db.execute(f"create or replace view {derived_table(name)} as from {scan(name)}")
                copy_comments(db, "shard", name, "view")
        return first_day

    def has_moved(self) -> bool:
        last = self._last_publication()
        return last is not None and last.root != str(self._workspace.root)


def step_store(workspace: Workspace) -> StepStore:
    """The layout that the config asks for."""
    if workspace.shard:
        return _Shard(workspace)
    if workspace.shards:
        return _Cluster(workspace, workspace.published_steps, workspace.shards)
    if workspace.config.warehouse.step_days:
        return _RecentDays(workspace, workspace.private / _PRIVATE_FILES, [workspace])
    return StepStore(workspace)


def _define_views(db: Connection, rows_of: Callable[[str], str]) -> None:
    views = [
        f"create or replace view {STEP_VIEWS}.{name} as from {rows_of(name)};"
        for name in STEP_TABLES
    ]
    db.execute(f"begin; create schema if not exists {STEP_VIEWS}; {''.join(views)} commit")
    use_step_views(db)
