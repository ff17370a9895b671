"""Turns what an analyst names (a table, a named query or SQL) into a statement with its values."""

from collections.abc import Mapping
from typing import NamedTuple

from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.storage.connections import Connection
from evalhouse.present.queries.named import NamedQuery, is_name, named_queries

_VERSIONS = "select distinct agent_version from eval_records"
_PROMPTS = "select distinct prompt_version from eval_records"

# A misspelt value would give no rows, which reads as "nothing is wrong".
_KNOWN_VALUES = {
    "agent_version": _VERSIONS,
    "baseline": _VERSIONS,
    "candidate": _VERSIONS,
    "baseline_prompt": _PROMPTS,
    "candidate_prompt": _PROMPTS,
    "metric": "select distinct metric from run_metrics",
    "cohort": "select distinct cohort from run_cohorts union select 'all'",
    "criterion": "select criterion from judge_versions union select criterion from human_labels",
    "judge_version": "select distinct judge_version from judge_versions",
}


class Statement(NamedTuple):
    text: str
    values: dict[str, object]


def table_names(db: Connection) -> list[str]:
    return _column(db, "show tables")


def resolve(db: Connection, source: str, given: Mapping[str, object]) -> Statement:
    if not is_name(source):
        return Statement(source, dict(given))
    queries, tables = named_queries(), table_names(db)
    if source in queries:
        return bound(db, queries[source], given)
    if source in tables:
        if given:
            raise EvalhouseError(f"{source} is a table, which takes no parameters. Leave them out.")
        return Statement(f'from "{source}"', {})
    raise EvalhouseError(
        f"No query or table is named '{source}'. {suggest(source, [*queries, *tables])} "
        "`evalhouse sql` lists the queries."
    )


def bound(db: Connection, query: NamedQuery, given: Mapping[str, object]) -> Statement:
    values = query.bind(given)
    for name, value in given.items():
        if value is not None and name in _KNOWN_VALUES:
            known = _column(db, _KNOWN_VALUES[name])
            if values[name] not in known:
                raise EvalhouseError(
                    f"The warehouse has no {name} '{value}'. {suggest(str(value), known)}"
                )
    return Statement(query.text, values)


def _column(db: Connection, query: str) -> list[str]:
    return [value for (value,) in db.execute(query).fetchall() if value is not None]
