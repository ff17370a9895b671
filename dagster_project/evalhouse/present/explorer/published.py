"""The published warehouse, kept open until a build, a decision or the config changes it."""

from collections.abc import Callable, Hashable
from contextlib import ExitStack
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeVar

from evalhouse.analyse.gates.baseline import Choice, default_baselines
from evalhouse.analyse.gates.log import Log
from evalhouse.analyse.incidents.closing import closed_before
from evalhouse.analyse.metrics import Metric, catalog
from evalhouse.core.storage.connections import Connection, open_published
from evalhouse.core.versions import UNKNOWN
from evalhouse.core.workspace import CONFIG_NAME, Workspace

T = TypeVar("T")
IsCurrent = Callable[[Workspace, Connection], bool]
"""Whether a warehouse was built by this release, from the config as it is now."""

_MOST_REMEMBERED = 64


class Build:
    """One published warehouse, with what many pages need of it."""

    def __init__(self, workspace: Workspace, db: Connection, *, is_current: bool) -> None:
        self.workspace, self.db, self.is_current = workspace, db, is_current
        self._call = lru_cache(_MOST_REMEMBERED)(lambda read, *given: read(self, *given))

    def remembered(self, read: Callable[..., T], *given: Hashable) -> T:
        """`read(build, *given)`, which is not worked out again for this build."""
        found: T = self._call(read, *given)
        return found

    @cached_property
    def built_at(self) -> datetime:
        built_at: datetime = self.db.execute("select built_at from build_info").fetchall()[0][0]
        return built_at

    @cached_property
    def closed_before(self) -> datetime:
        """The start of the first day that the build did not test for incidents."""
        [(started_at,)] = self.db.execute("select started_at from build_info").fetchall()
        return closed_before(self.workspace.config.release, started_at)

    @cached_property
    def newest_first(self) -> list[str]:
        """The versions, with the runs that name none at the end."""
        return sorted(self.baselines, key=lambda name: name != UNKNOWN)[::-1]

    @cached_property
    def baselines(self) -> dict[str, Choice]:
        """Each version, oldest first, with the baseline that its verdict is against."""
        return dict(default_baselines(self.db, self.workspace))

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        return catalog(self.db, self.workspace.config.release.directions)


class Published:
    """Gives the newest build. An open connection keeps DuckDB's cache, which makes pages quick."""

    def __init__(self, root: Path, is_current: IsCurrent) -> None:
        workspace = Workspace(root)
        self._root, self._is_current = root, is_current
        self._watched = [workspace.published, root / CONFIG_NAME, Log(workspace.decisions).path]
        self._open = ExitStack()
        self._current: tuple[list[Any], Build] | None = None

    def newest(self) -> Build:
        stats = [path.stat() for path in self._watched if path.exists()]
        stamp = [(each.st_ino, each.st_mtime_ns, each.st_size) for each in stats]
        if self._current is None or self._current[0] != stamp:
            self.close()  # or DuckDB would hand out the old file again
            workspace = Workspace.open(self._root)
            db = self._open.enter_context(open_published(workspace))
            self._current = stamp, Build(workspace, db, is_current=self._is_current(workspace, db))
        return self._current[1]

    def close(self) -> None:
        self._current = None
        self._open.close()
