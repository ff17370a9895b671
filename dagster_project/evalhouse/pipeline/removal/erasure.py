"""Works out what erasing some runs would take away, and what would remain elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
from msgspec.structs import replace

from evalhouse.core.config import Config
from evalhouse.core.config.fields import field_keys
from evalhouse.core.config.sources import RUN_FIELDS, Source
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.changes import RUN_ALIASES
from evalhouse.core.storage.connections import Connection, has_table, open_published, open_raw
from evalhouse.core.storage.steps import lacks_steps, steps_from
from evalhouse.core.workspace import Workspace
from evalhouse.ingest.inputs import SourceMatcher, still_there
from evalhouse.ingest.redaction import redactor_of
from evalhouse.ingest.redaction.redactor import Redactor
from evalhouse.ingest.schemas import RECORD_TABLES, SPANS
from evalhouse.ingest.tombstones import load_tombstones, names_erased, naming_columns
from evalhouse.pipeline.cluster.workers import on_shards
from evalhouse.pipeline.load import load_inputs
from evalhouse.pipeline.recovery import is_in_step
from evalhouse.pipeline.state import server_with_news, staleness
from evalhouse.pipeline.turns.gaps import new_gaps_sql

_WITH_ATTRIBUTE = """
with objects as (
    select trace_id, attributes as object from spans
    union
    select trace_id, resource from spans
),

entries as (
    select trace_id, unnest(map_entries(object::json::map(varchar, varchar)), max_depth := 2)
    from objects
)

select distinct trace_id
from entries
where
    list_contains($keys, key)
    and (
        $values::varchar[] is null
        or list_has_any($values, list_append(try_cast(try_cast(value as json) as varchar[]), value))
    )
"""
_FROM_FILES = """
select distinct trace_id from deliveries inner join files using (file_id) where path in $paths
"""
_WITH_FIELD = """
select trace_id
from agent_runs
where list_has_any($values, [{field}, cohorts ->> ('/' || $name)])
"""
_SAME_TRACES = """
with traces as not materialized (select run_id, unnest(trace_ids) as trace_id from agent_runs),

named as (
    select run_id from traces where trace_id in (from erased) or run_id in (from erased)
)

select run_id, trace_id
from traces
where trace_id in (select trace_id from traces semi join named using (run_id))
"""
# Where the messages of either run are not published, a repeat cannot be ruled out.
_REPEATING = """
with runs as (
    select run_id, conversation_id, run_id in (from erased) as is_erased, {lacks_steps} as is_unseen
    from agent_runs
    semi join (from agent_runs semi join erased using (run_id)) using (conversation_id)
),

turns as (
    select runs.*, content
    from conversation_messages
    inner join runs using (run_id)
    where role = 'user'
)

select run_id
from (from turns where not is_erased)
semi join (from turns where is_erased) using (conversation_id, content)
union
select run_id
from runs
where
    not is_erased
    and (
        is_unseen
        or conversation_id in (select conversation_id from runs where is_erased and is_unseen)
    )
"""


@dataclass(frozen=True)
class Erasure:
    """What would go.

    Attributes:
        run_ids: Every id to forget. The traces of a run go together, as do runs that share one.
        run_hashes: Their tombstones, and those of the gaps that they leave in conversations.
        counts: The records about them, by raw table. For `spans`, the traces.
        files: The input files that delivered any of it and are still there.
        repeating_runs: Other runs of their conversations that hold their users' messages too.
    """

    run_ids: list[str]
    run_hashes: list[str]
    counts: dict[str, int]
    files: list[str]
    repeating_runs: list[str]


def plan_erasure(workspace: Workspace, run_ids: Sequence[str], where: Sequence[str]) -> Erasure:
    """The named runs, and those that meet all conditions. The caller holds the workspace's lock.

    New files are loaded first, or the build that erases would bring in more of the same.
    """
    conditions = [_parse(condition) for condition in where]
    lag = staleness(workspace)
    is_behind = lag.changed_files or lag.has_other_config or not is_in_step(workspace)
    if is_behind or server_with_news(workspace):
        load_inputs(workspace)
    matches = [_matching(workspace, *condition) for condition in conditions]
    with open_raw(workspace) as db:
        ids = {*run_ids, *(set.intersection(*matches) if matches else ())}
        ids, repeating, gaps = _with_relatives(workspace, ids)
        _register(db, ids)
        counts, files, known = _holdings(db)
        load_tombstones(db)
        hashes = _texts(db, "select hash_of(run_id) from erased")
        hashes |= _texts(db, "select hash_of(unnest($gaps::varchar[]))", gaps=list(gaps))
        known |= _texts(db, "from erased where is_erased(run_id)")
        long_ids = {each for each in ids if each.partition("~")[0] in known}
    if unknown := [each for each in run_ids if each not in known | long_ids]:
        raise EvalhouseError(
            f"There is no run '{unknown[0]}', so nothing was erased. Look its id up with: "
            'evalhouse sql "select run_id from agent_runs"'
        )
    remaining = still_there(workspace, files)
    return Erasure(sorted(ids), sorted(hashes), counts, remaining, repeating)


def _parse(condition: str) -> tuple[str, str]:
    name, _, value = condition.partition("=")
    if not (name.strip() and value):
        raise EvalhouseError("--where takes an attribute and its value, as in user.id=42.")
    return name.strip(), value


def _matching(workspace: Workspace, name: str, value: str) -> set[str]:
    """The value may be stored as typed or as a pseudonym, under today's rules or the built-in."""
    redactors = (redactor_of(workspace), Redactor(workspace.key))
    values = [value, *(str(each.value({name: value}).get(name, value)) for each in redactors)]
    keys = _attribute_keys(workspace.config, name)
    found = _everywhere_with_attribute(workspace, keys, values)
    # What a source sets holds for a trace that does not say otherwise, even one that is no run.
    if given := _given_by_source(workspace, name, value):
        given -= _everywhere_with_attribute(workspace, keys, None)
    if workspace.published.exists():  # for what `sources` set, or a reader worked out
        field = f"{name}::varchar" if name in (*RUN_FIELDS, "run_id", "trace_id") else "null"
        with open_published(workspace) as published:
            query = _WITH_FIELD.format(field=field)
            found |= _texts(published, query, name=name.removeprefix("cohorts."), values=values)
            if given:
                given -= _texts(published, "select unnest(trace_ids) from agent_runs")
    return found | given


def _given_by_source(workspace: Workspace, name: str, value: str) -> set[str]:
    """The traces in the files whose source sets this value."""
    sources = workspace.config.sources
    setting = {
        index
        for index, source in enumerate(sources)
        if value in (source.values.get(name), source.values.get(f"cohorts.{name}"))
    }
    if not setting:
        return set()
    matcher = SourceMatcher(workspace.root, sources)
    with open_raw(workspace) as db:
        paths = _texts(db, "select distinct path from files")
        return _texts(db, _FROM_FILES, paths=[p for p in paths if matcher.index_of(p) in setting])


def _everywhere_with_attribute(
    workspace: Workspace, keys: list[str], values: list[str] | None
) -> set[str]:
    """The traces that have one of the keys, with one of the values or, given None, with any."""
    found = _with_attribute(workspace, keys, values)
    return found.union(*on_shards(workspace, _with_attribute, keys, values))


def _with_attribute(workspace: Workspace, keys: list[str], values: list[str] | None) -> set[str]:
    with open_raw(workspace) as db:
        return _texts(db, _WITH_ATTRIBUTE, keys=keys, values=values)


def _attribute_keys(config: Config, name: str) -> list[str]:
    """All that would give `name` as a run's field or as a cohort."""
    fields, as_cohort = (name, f"cohorts.{name}"), replace(config, cohorts=(*config.cohorts, name))
    sources = (Source(path="inbox"), *config.sources)
    keys = (key for source in sources for key in field_keys(as_cohort, source))
    return [*fields, *(key for field, key, _ in keys if field in fields)]


def _with_relatives(workspace: Workspace, ids: set[str]) -> tuple[set[str], list[str], set[str]]:
    """The ids with all others of their traces, the runs that repeat them, and the gaps left."""
    if not workspace.published.exists():
        return ids, [], set()
    with open_published(workspace) as db:
        if not has_table(db, RUN_ALIASES):
            raise EvalhouseError(
                "An earlier release built this warehouse, so nothing was erased. Run "
                "`evalhouse build` first."
            )
        _register(db, ids)
        ids = ids.union(*db.execute(_SAME_TRACES).fetchall())
        _register(db, ids)
        ids |= _texts(db, f"select alias from {RUN_ALIASES} semi join erased using (run_id)")
        _register(db, ids)
        repeating = _REPEATING.format(lacks_steps=lacks_steps(steps_from(db)))
        return ids, sorted(_texts(db, repeating)), _texts(db, new_gaps_sql(workspace.key))


def _holdings(db: Connection) -> tuple[dict[str, int], set[str], set[str]]:
    """The count by table, the files, and the ids that occur."""
    traces = "deliveries where trace_id in (from erased)"
    known = _texts(db, f"select distinct trace_id from {traces}")
    files = _texts(db, f"select path from files where file_id in (select file_id from {traces})")
    counts, naming = {SPANS.name: len(known)}, naming_columns(db)
    for table in (each.name for each in RECORD_TABLES if each is not SPANS):
        is_named = names_erased(naming[table], "{} in (from erased)")
        db.execute(
            f"create or replace temp table held as "
            f"select file_id, digest, {naming[table][0]} as run_id from {table} where {is_named}"
        )
        [(counts[table],)] = db.execute("select count(distinct digest) from held").fetchall()
        known |= _texts(db, "select distinct run_id from held")
        files |= _texts(
            db,
            "select distinct path from files where file_id in (select file_id from held "
            "union select file_id from copies semi join held using (digest))",
        )
    return counts, files, known


def _register(db: Connection, ids: set[str]) -> None:
    db.register("erased", pa.table({"run_id": pa.array(ids, pa.string())}))


def _texts(db: Connection, query: str, **parameters: object) -> set[str]:
    return {text for (text,) in db.execute(query, parameters).fetchall()}
