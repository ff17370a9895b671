"""Checks on names: a key that is not read loses what it holds, and nothing is rejected."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches

from evalhouse.analyse.notices.notice import Level, Notice
from evalhouse.core.config import Config
from evalhouse.core.config.fields import field_keys, field_named
from evalhouse.core.config.sources import RUN_FIELD_GROUPS, RUN_FIELDS, Source
from evalhouse.core.storage.connections import Connection
from evalhouse.core.workspace import Workspace
from evalhouse.readers.runs.fields import MEASURES
from evalhouse.readers.tables.columns import COLUMNS, folded

_LIKENESS = 0.83
_SEARCHED_RUNS = 20_000
_RUN_KEYS = (
    *(*RUN_FIELDS, *RUN_FIELD_GROUPS, *(key for key in MEASURES if "_" in key)),
    *("run_id", "input", "output", "final_output", "final_answer", "error", "status"),
    *("messages", "tool_calls", "events"),
)

# A source that only adds to other sources' runs, as results rows do, is no run's source file.
_MAPPED_FIELDS = """
with files as (
    select shown as source_file, source
    from scratch.settings.path_sources
    inner join scratch.settings.shown_names on path = name
)

select coalesce(source, 0), mapped_fields
from (select distinct source_file, mapped_fields from agent_runs)
left join files using (source_file)
"""
_OF_SOURCE = """
semi join (
    from raw.files
    semi join (from scratch.settings.path_sources where source = $number) using (path)
) using (file_id)
"""
# Only the run format has keys besides the fields. `lacks` lists the fields that a run has not got.
_RUN_ATTRIBUTES = f"""
with runs as (
    select
        source_file,
        root_span_id = 'root' as is_run_format,
        [{", ".join(f"if({field} is null, '{field}', null)" for field in RUN_FIELDS)},
            if(agent_version = 'unknown', 'agent_version', null)] as lacks,
        unnest(list_distinct(
            json_keys(attributes) || [attributes ->> 'unread_tool_calls']
        )) as key,
        key is not distinct from (attributes ->> 'unread_tool_calls') as has_calls,
    from agent_runs
    where rowid > (select max(rowid) - {_SEARCHED_RUNS} from agent_runs)
        and source_file in (select file from loaded_files)
)

select key, is_run_format, has_calls, lacks, min(source_file) from runs group by all order by all
"""
_TASK_ATTRIBUTES = """
select key, min(source_file)
from (select unnest(json_keys(attributes)) as key, source_file from tasks where not is_retired)
group by key
order by key
"""


def fields_are_found(db: Connection, workspace: Workspace) -> Iterator[Notice]:
    """Every path in a source's `fields` gives a value to some record."""
    for number, source in enumerate(workspace.config.sources, start=1):
        if not source.fields:
            continue
        if source.kind == "traces":
            names = _unmatched_fields(db, workspace.config, number)
        else:
            names = _empty_columns(db, source, number)
        for name in names:
            yield Notice(
                f"In the source '{source.path}', the path '{source.renames[name]}' that `fields` "
                f"gives for {name} matches nothing.",
                "Correct it in evalhouse.yml.",
            )


def _unmatched_fields(db: Connection, config: Config, number: int) -> list[str]:
    if not db.execute(f"from raw.deliveries {_OF_SOURCE} limit 1", {"number": number}).fetchall():
        return []
    mapped = db.execute(_MAPPED_FIELDS).fetchall()
    runs = [each for each in mapped if each[0] == number] or mapped
    found = {field for _, fields in runs for field in fields}
    names = config.sources[number - 1].renames
    return [name for name in names if field_named(name, config) not in found]


def _empty_columns(db: Connection, source: Source, number: int) -> list[str]:
    """The optional columns that no row has. A row without a needed one is rejected."""
    optional = (column for column in COLUMNS[source.kind] if not column.is_needed)
    columns = {name: each.name for each in optional for name in (each.name, *each.aliases)}
    query = f"select count(*) > 0 and count({{}}) = 0 from raw.{source.kind} {_OF_SOURCE}"
    return [
        name
        for name in source.renames
        if name in columns
        and db.execute(query.format(columns[name]), {"number": number}).fetchall() == [(True,)]
    ]


def keys_are_known(db: Connection, workspace: Workspace) -> Iterator[Notice]:
    """Notes the keys of tasks and of the latest runs that look like a known key, but are not."""
    guesses = {**_guesses_in_runs(db, workspace), **_guesses_in_tasks(db, workspace)}
    if guesses:
        yield Notice(
            "Some keys are not read, though they look like known ones.",
            "Rename them, or name them in a source's `fields`.",
            examples=tuple(
                f"{file}: '{key}' is unknown. Did you mean '{known}'?"
                for (key, known), file in guesses.items()
            ),
            level=Level.NOTE,
        )


def _guesses_in_runs(db: Connection, workspace: Workspace) -> dict[tuple[str, str], str]:
    """By unknown key and the known one that it looks like: a file that has it."""
    config = workspace.config
    sources = (Source(path="inbox"), *config.sources)
    used = {key for source in sources for _, key, _ in field_keys(config, source)}
    guesses = {}
    for key, is_run_format, has_calls, lacks, file in db.execute(_RUN_ATTRIBUTES).fetchall():
        head = key.partition(".")[0]
        if key in used or key == "unread_tool_calls" or (head in _RUN_KEYS and not has_calls):
            continue
        lacking = [field for field in lacks if field]
        others = [each for each in _RUN_KEYS if each not in RUN_FIELDS] if is_run_format else []
        known = _lookalike(key, lacking) or _lookalike(head, others)
        if known or has_calls:
            guesses[key if has_calls or known in lacking else head, known or "tool_calls"] = file
    return guesses


def _guesses_in_tasks(db: Connection, workspace: Workspace) -> dict[tuple[str, str], str]:
    names = [*(column.name for column in COLUMNS["tasks"]), "allowed_tools", "forbidden_tools"]
    return {
        (key, known): file
        for key, file in db.execute(_TASK_ATTRIBUTES).fetchall()
        if key not in (*names, *workspace.config.cohorts) and (known := _lookalike(key, names))
    }


def _lookalike(key: str, known: Collection[str]) -> str | None:
    """The known name that the key spells in another case or order, or with a slip."""
    spelling, names = folded(key), {folded(name): name for name in known}
    swapped = [name for name in names if sorted(name) == sorted(spelling)]
    found = swapped or get_close_matches(spelling, names, n=1, cutoff=_LIKENESS)
    return names[found[0]] if found else None
