"""Starts a build: decides what must be redone, and hands the config to dbt as tables."""

import re
from typing import Any

import pyarrow as pa

from evalhouse.analyse.changes import begin_analysis
from evalhouse.core.config import Config
from evalhouse.core.config.fields import SET_PRIORITY, field_keys, field_named
from evalhouse.core.config.sources import Source
from evalhouse.core.storage.connections import (
    Connection,
    delete_database,
    delete_derived,
    open_working,
)
from evalhouse.core.storage.tables import replace_table
from evalhouse.core.workspace import Workspace
from evalhouse.enrich.graders.rules import scored_graders
from evalhouse.ingest.inputs import SourceMatcher
from evalhouse.ingest.redaction import redactor_of
from evalhouse.ingest.redaction.redactor import Redactor
from evalhouse.pipeline.cluster.workers import on_shards
from evalhouse.pipeline.redone import write_redone
from evalhouse.pipeline.removal import purge
from evalhouse.pipeline.removal.ages import write_due_records
from evalhouse.pipeline.removal.stored import enforce_privacy
from evalhouse.pipeline.state import Versions, read_build_info
from evalhouse.pipeline.task_aliases import task_aliases

SPANS_PER_PART = 900_000
"""dbt derives runs from spans in parts of this size, which bounds its memory."""
RUNS_PER_PART = 125_000
"""The same, for the models that derive records from runs."""

_TEXT, _INTEGER, _NUMBER = pa.string(), pa.int64(), pa.float64()


def prepare_build(workspace: Workspace) -> str:
    """Write the `settings` schema, and say in a word how much will be derived again."""
    versions = Versions.of(workspace)
    delete_database(workspace.scratch_database)
    erased = enforce_privacy(workspace)
    on_shards(workspace, enforce_privacy)
    if workspace.shards and purge.is_pending(workspace):
        delete_derived(workspace)
    last = None
    if workspace.derived_database.exists():
        with open_working(workspace) as db:
            last = read_build_info(db)
    aliases = task_aliases(workspace)
    has_new_alias = last is not None and any(each.file_id > last.last_file_id for each in aliases)
    if last is None or last.versions.runs != versions.runs or has_new_alias:
        last = None
        delete_derived(workspace)
    is_regrading = last is not None and last.versions.grades != versions.grades
    with open_working(workspace) as db:
        db.execute("create schema scratch.settings")
        db.execute(
            "create table scratch.settings.build as select ?::bigint as after_file_id, "
            "(select coalesce(max(file_id), 0) from raw.files) as last_file_id, "
            "?::boolean as is_regrading, ?::varchar[] as cohorts, now() as started_at, "
            f"{SPANS_PER_PART} as spans_per_part, {RUNS_PER_PART} as runs_per_part",
            [last.last_file_id if last else 0, is_regrading, list(workspace.config.cohorts)],
        )
        _write_sources(
            db, workspace.config, SourceMatcher(workspace.root, workspace.config.sources)
        )
        write_setting(db, "task_aliases", aliases, alias=_TEXT, task_id=_TEXT, file_id=_INTEGER)
        scored = [(name,) for name in scored_graders(workspace.config)]
        write_setting(db, "scored_graders", scored, grader=_TEXT)
        _write_span_roles(db, workspace.config)
        _write_prices(db, workspace.config)
        _write_rubric(db, workspace.config, redactor_of(workspace))
        _write_shown_names(db, redactor_of(workspace))
        write_due_records(db, workspace.config.retention)
        write_redone(db, erased if last else None)
        has_same_config = last is not None and last.versions == versions
        # A stored result may name what an erased run had, so after an erasure none is kept.
        has_results = last is not None and erased is None
        begin_analysis(db, has_results=has_results, has_same_config=has_same_config)
    return "everything" if last is None else "all grades" if is_regrading else "new input"


def write_setting(db: Connection, name: str, rows: list[Any], **columns: pa.DataType) -> None:
    """Store tuples as the table `name` of dbt's source `settings`."""
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    replace_table(db, f"scratch.settings.{name}", pa.Table.from_pylist(records, pa.schema(columns)))


def _write_shown_names(db: Connection, redactor: Redactor) -> None:
    """Write each file's name beside its redacted form, since a name can hold an email too."""
    names = "select unnest([path, default_version]) as name from raw.files"
    rows = db.sql(f"select distinct name from ({names}) where name is not null").to_arrow_table()
    shown = redactor.column(rows["name"].combine_chunks())
    replace_table(db, "scratch.settings.shown_names", rows.append_column("shown", shown))


def _write_sources(db: Connection, config: Config, matcher: SourceMatcher) -> None:
    """Write each path's source and each source's fields. Source 0 is for files that have none."""
    numbered = [(0, Source(path="inbox")), *enumerate(config.sources, start=1)]
    paths = []
    for (path,) in db.execute("select distinct path from raw.files").fetchall():
        index = matcher.index_of(path)
        if index is not None and (config.sources[index].set or config.sources[index].fields):
            paths.append((path, index + 1, config.sources[index].values))
    keys = [(number, *key) for number, source in numbered for key in field_keys(config, source)]
    values = [
        (number, field_named(name, config), value, SET_PRIORITY)
        for number, source in numbered
        if source.kind == "traces"
        for name, value in source.values.items()
    ]
    given = pa.map_(_TEXT, _TEXT)
    write_setting(db, "path_sources", paths, path=_TEXT, source=_INTEGER, given=given)
    field = {"source": _INTEGER, "field": _TEXT}
    write_setting(db, "field_keys", keys, **field, key=_TEXT, priority=_INTEGER)
    write_setting(db, "field_values", values, **field, value=_TEXT, priority=_INTEGER)


def _write_span_roles(db: Connection, config: Config) -> None:
    # To `glob`, a bracket opens a set of characters and a backslash escapes one.
    rows = [(re.sub(r"[\[\\]", r"\\\g<0>", name), role) for name, role in config.spans.roles()]
    write_setting(db, "span_roles", rows, pattern=_TEXT, role=_TEXT)


def _write_prices(db: Connection, config: Config) -> None:
    rows = [
        (
            model,
            price.input,
            price.output,
            price.input if price.cache_read is None else price.cache_read,
            price.input if price.cache_write is None else price.cache_write,
        )
        for model, price in config.prices.items()
    ]
    amounts = dict.fromkeys(("input", "output", "cache_read", "cache_write"), _NUMBER)
    write_setting(db, "prices", rows, model=_TEXT, **amounts)


def _write_rubric(db: Connection, config: Config, redactor: Redactor) -> None:
    rows = [
        (redactor.text(name), redactor.text(criterion.version), *criterion.scale)
        for name, criterion in config.rubric.items()
    ]
    scale = {"lowest": _INTEGER, "highest": _INTEGER}
    write_setting(db, "rubric", rows, criterion=_TEXT, version=_TEXT, **scale)
