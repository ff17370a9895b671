"""What a warehouse was built from, which decides how much the next build must redo."""

import hashlib
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from functools import cache

import duckdb
import msgspec

from evalhouse import __version__
from evalhouse.analyse.gates.log import Log
from evalhouse.core.bundled import bundled
from evalhouse.core.config.sources import is_on_server
from evalhouse.core.imports import module_source
from evalhouse.core.storage.connections import Connection, open_published
from evalhouse.core.storage.own import read_digests
from evalhouse.core.text import first_few
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.rules import config_files, grader_modules
from evalhouse.ingest.digests import kind_and_stamp, loaded_stamps, unloaded_files
from evalhouse.ingest.inputs import find_inputs, listed_once
from evalhouse.pipeline.own.files import changed_since
from evalhouse.pipeline.recovery import is_in_step
from evalhouse.pipeline.removal import purge
from evalhouse.pipeline.step_store import step_store

# Which work a change to a section of the config undoes. Every other section regrades.
_RUN_SECTIONS = ("cohorts", "sources", "spans", "prices", "privacy")
_ANALYSIS_SECTIONS = ("schedule", "health", "release", "retention", "warehouse")
_FILES_NAMED = 20


@dataclass(frozen=True)
class Versions:
    """Hashes of the code and config behind the runs, the grades and the statistics."""

    runs: str
    grades: str
    analysis: str

    @classmethod
    def of(cls, workspace: Workspace) -> "Versions":
        sections = msgspec.to_builtins(workspace.config, order="deterministic")
        del sections["notify"]  # which changes no result
        cluster, has_step_days = sections.pop("cluster"), bool(sections["warehouse"]["step_days"])
        layout = cluster["shards"] if cluster else has_step_days
        runs = _hash([code_version(), layout, [sections.pop(name) for name in _RUN_SECTIONS]])
        analysis = [sections.pop(name) for name in _ANALYSIS_SECTIONS]
        code = grader_modules(workspace.config, workspace.root)
        if extractor := workspace.config.feedback.extractor:
            code.append(module_source(extractor.function, workspace.root))
        saved = config_files(workspace.config, workspace.root)
        code += [path.read_bytes() if path.is_file() else b"" for path in saved]
        grades = _hash([runs, sections, code])
        return cls(runs, grades, _hash([grades, analysis]))


@dataclass(frozen=True)
class BuildInfo:
    """The row of `build_info`. After `valid_until`, time alone changes a result."""

    built_at: datetime
    valid_until: datetime | None
    expires_at: datetime | None
    last_file_id: int
    versions: Versions


@dataclass(frozen=True)
class Staleness:
    """How the published warehouse lags behind the workspace."""

    has_other_config: bool
    has_expired: bool
    has_text_to_remove: bool
    has_new_decisions: bool
    has_moved: bool
    changed_files: list[str]
    changed_own_files: list[str]

    def __bool__(self) -> bool:
        return any(astuple(self))


def read_build_info(db: Connection) -> BuildInfo | None:
    try:
        [(built_at, valid_until, expires_at, last_file_id, *versions)] = db.execute(
            "select built_at, valid_until, expires_at, last_file_id, runs_version, grades_version, "
            "analysis_version from build_info"
        ).fetchall()
    except (duckdb.CatalogException, duckdb.BinderException):  # not built, or by another release
        return None
    return BuildInfo(built_at, valid_until, expires_at, last_file_id, Versions(*versions))


def is_built_as_configured(workspace: Workspace, db: Connection) -> bool:
    """Whether this release built the warehouse, from the present config. It reads no input."""
    info = read_build_info(db)
    return info is not None and info.versions == Versions.of(workspace)


def staleness(workspace: Workspace) -> Staleness:
    """Compares file stamps and hashes only, so it is quick and needs no lock."""
    files = find_inputs(workspace)
    info, loaded, built, decisions = None, {}, {}, 0
    if workspace.published.exists():
        with open_published(workspace) as db:
            if info := read_build_info(db):
                loaded, built = loaded_stamps(db), read_digests(db)
                decisions = _count_decisions(db)
    changed = [f.name for f in files if loaded.pop(f.name, None) != kind_and_stamp(f)]
    return Staleness(
        has_other_config=info is None or info.versions != Versions.of(workspace),
        has_expired=bool(info and info.valid_until and info.valid_until <= datetime.now(UTC)),
        has_text_to_remove=purge.is_pending(workspace)
        or bool(info and info.expires_at and info.expires_at <= datetime.now(UTC)),
        has_moved=step_store(workspace).has_moved(),
        has_new_decisions=len(Log(workspace.decisions).entries) != decisions,
        changed_files=sorted([*changed, *(name for name in loaded if not is_on_server(name))]),
        changed_own_files=changed_since(workspace, built),
    )


def server_with_news(workspace: Workspace) -> str | None:
    """The name of a server that may hold more than the published warehouse does.

    Raises:
        SourceError: If a server cannot be read.
    """
    for source in workspace.config.sources:
        if source.server:
            from evalhouse.ingest.servers.fetching import has_news

            # The cursors are in the raw tables, which a build that failed has left ahead.
            if not is_in_step(workspace) or has_news(workspace, source):
                return source.path
    return None


def reason_to_build(workspace: Workspace, *, asks_servers: bool = True) -> str | None:
    """Why a verdict from the published warehouse could be out of date, in a sentence.

    It compares content where stamps differ, since a copied workspace is as good as its original.
    """
    if not workspace.published.exists():
        return "There is no warehouse yet."
    with listed_once(workspace):
        lag, names = staleness(workspace), []
        if lag.changed_files:
            with open_published(workspace) as db:
                names = unloaded_files(db, workspace) if read_build_info(db) else []
    reasons = ["The config or evalhouse has changed since the last build."] * lag.has_other_config
    if lag.has_expired and workspace.config.release.gates_production:
        reasons.append("Production runs have settled since the last build, or wait for the judge.")
    if purge.is_pending(workspace):
        reasons.append("The removal of some data is unfinished.")
    if names:
        more = f" and {len(names) - _FILES_NAMED:,} more" if len(names) > _FILES_NAMED else ""
        reasons.append(f"Not loaded yet: {', '.join(names[:_FILES_NAMED])}{more}.")
    if lag.changed_own_files:
        reasons.append(
            f"Changed since the last build: {first_few(lag.changed_own_files, _FILES_NAMED)}."
        )
    if asks_servers and not reasons and (server := server_with_news(workspace)):
        reasons.append(f"Not fetched yet: what is new on {server}.")
    return " ".join(reasons) or None


@cache
def code_version() -> str:
    """Changes with the release and with any file of the dbt project."""
    project = bundled("dbt")
    files = [*project.glob("*.yml"), *project.glob("m*/**/*.*")]
    return _hash([__version__, [path.read_bytes() for path in sorted(files)]])


def _count_decisions(db: Connection) -> int:
    try:
        [(count,)] = db.execute("select count(*) from release_decisions").fetchall()
    except duckdb.CatalogException:
        return 0
    return int(count)


def _hash(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:16]
