"""Finds what is new in files and on servers, and has it read into Parquet for a load to store."""

import shutil
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from evalhouse.core.config import Config
from evalhouse.core.parallel import map_in_processes
from evalhouse.core.plugins import PluginHost
from evalhouse.core.progress import tracking
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.growth import take_over
from evalhouse.ingest.inputs import find_inputs
from evalhouse.ingest.own_reader import reader_plugin
from evalhouse.ingest.pieces import plan_jobs
from evalhouse.ingest.worker import PieceReport, read_job
from evalhouse.pipeline.cluster.loading import read_on_workers, share_out
from evalhouse.pipeline.recovery import open_prepared_raw
from evalhouse.readers.recognition import formats_named

if TYPE_CHECKING:
    from evalhouse.ingest.servers.fetching import Fetch

_KNOWN_FILES = """
select path, kind, stamp
from files
qualify row_number() over (partition by path order by file_id desc) = 1
"""


class Incoming:
    """One load's files. This machine's processes start on them at once, and a cluster's when asked.

    The raw tables say which files are known, so they are first made or migrated if need be.

    Attributes:
        first_id: The id of the first changed file. The others follow it, then the fetches, and
            then the files that are gone.
        gone: The path and kind of each file that was there at the last load.
        folder: Where the rows are left, until this is closed.
    """

    def __init__(self, workspace: Workspace) -> None:
        _check_formats(workspace.root, workspace.config)
        with open_prepared_raw(workspace) as db:
            known = {path: rest for path, *rest in db.execute(_KNOWN_FILES).fetchall()}
            [(last_id,)] = db.execute("select coalesce(max(file_id), 0) from files").fetchall()
            inputs = find_inputs(workspace)
            self.first_id: int = last_id + 1
            self.changed = [f for f in inputs if known.pop(f.name, None) != [f.kind, f.stamp]]
            self._taken_over = take_over(db, workspace.root, enumerate(self.changed, self.first_id))
        self.workspace = workspace
        self._starts = {i: sum(r.piece.size for r in each) for i, each in self._taken_over.items()}
        self._servers = [source for source in workspace.config.sources if source.server]
        for source in self._servers:
            known.pop(source.path, None)
        self.gone = [{"path": path, "kind": kind} for path, (kind, stamp) in known.items() if stamp]
        self.folder = workspace.private / "incoming"
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        self._results = self._start()

    def fetch(self) -> list["Fetch"]:
        """Fetch from each server, while the files are read. Those with nothing new are left out."""
        fetches: list[Fetch] = []
        for source in self._servers:
            from evalhouse.ingest.servers.fetching import fetch

            rows = self.folder / "fetched"
            rows.mkdir()
            file_id = self.first_id + len(self.changed) + len(fetches)
            if found := fetch(self.workspace, source, file_id, rows):
                fetches.append(found)
            share_out(self.workspace, rows, self.folder)
        return fetches

    def reports(self) -> dict[int, list[PieceReport]]:
        """Wait until all is read, and return the reports by file id."""
        reports = defaultdict(list, self._taken_over)
        size = sum(file.size for file in self.changed) - sum(self._starts.values())
        with tracking(f"Reading {len(self.changed):,} files", size) as advance:
            for job_reports in self._results:
                for report in job_reports:
                    reports[report.piece.file_id].append(report)
                    advance(report.piece.size)
        return reports

    def close(self) -> None:
        self._results.close()
        shutil.rmtree(self.folder, ignore_errors=True)  # a lost worker may still be writing

    def _start(self) -> Generator[list[PieceReport], None, None]:
        workspace = self.workspace
        jobs = list(plan_jobs(workspace.root, enumerate(self.changed, self.first_id), self._starts))
        if workspace.shards:
            return read_on_workers(workspace, self.folder, jobs)
        return map_in_processes(partial(read_job, workspace, self.folder), jobs)


_ahead: ContextVar[Incoming | None] = ContextVar("incoming", default=None)


@contextmanager
def reading_ahead(workspace: Workspace) -> Iterator[None]:
    """Start reading the files now, for a load in the block. The caller holds the lock."""
    with closing(Incoming(workspace)) as incoming:
        token = _ahead.set(incoming)
        try:
            yield
        finally:
            _ahead.reset(token)


def take_incoming(workspace: Workspace) -> Incoming:
    """What was read ahead, unless the config has changed since. The caller closes it."""
    if ahead := _ahead.get():
        _ahead.set(None)
        if (ahead.workspace, ahead.workspace.config) == (workspace, workspace.config):
            return ahead
        ahead.close()
    return Incoming(workspace)


def _check_formats(root: Path, config: Config) -> None:
    """Stop the build if a source names an unknown format, which is no fault of its files."""
    with PluginHost(config.plugins.timeout_seconds) as host:
        for source in config.sources:
            formats_named(source.built_in_format)
            if source.reader:
                host.load(reader_plugin(source.reader, root))
