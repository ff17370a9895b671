"""Reads the runs that a filter wants: how many there are, and some of them in order."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from evalhouse.analyse.deltas.comparison import check_versions
from evalhouse.core.errors import EvalhouseError, suggest
from evalhouse.core.storage.connections import Connection, Record
from evalhouse.core.storage.steps import UNPUBLISHED_STEPS, steps_from
from evalhouse.core.text import counted
from evalhouse.present.runs.conditions import ANY, DIMENSIONS, SLICES, Conditions
from evalhouse.present.runs.filters import RunFilter
from evalhouse.present.runs.measured import TASK, conditions

NEWEST = "-started"
SORTS = {
    "started": "started_at",
    "version": "agent_version",
    "task": "task_id",
    "latency": "latency_ms",
    "cost": "cost_usd",
    "tools": "tool_call_count",
}
COLUMNS = [
    *("run_id", "agent_version", "origin", "task_id", "trial", "conversation_id", "started_at"),
    *("failed", "has_crashed", "trace_status", "has_negative_feedback", "outcome_success"),
    *("latency_ms", "cost_usd", "tool_call_count", "user_input", "final_output"),
]
"""Those of `eval_records`, and `failed`: the graders that failed the run."""

_STORED = ", ".join("grades" if column == "failed" else column for column in COLUMNS)
_CHUNK = 10_000


@dataclass(frozen=True)
class Size:
    """How many runs, and of how many tasks. `tasks` is 0 unless they are all suite runs."""

    runs: int
    tasks: int

    def __str__(self) -> str:
        of_tasks = f" of {counted(self.tasks, 'task')}" if self.tasks else ""
        return counted(self.runs, "run") + of_tasks


def list_page(
    db: Connection, wanted: RunFilter, sort: str, *, size: int, skip: int = 0
) -> tuple[Size, list[Record]]:
    """How many runs are wanted, and `size` of them after `skip`, each with its sort `key`."""
    sql = Conditions(db)
    key, order = _order(sql, sort)
    [(runs, tasks, page)] = sql.rows(f"""
        with found as materialized (
            select rowid as place, run_id, if(origin = 'suite', {TASK}, null) as task, {key} as key
            from eval_records
            where {where(sql, wanted)}
        ),

        page as (from found order by {order} limit {size} offset {skip})

        select
            count(*),
            if(count(task) = count(*), count(distinct task), 0),
            (select list((place, key) order by {order}) from page),
        from found
    """)
    if not (keys := dict(page or ())):
        return Size(runs, tasks), []
    # DuckDB fetches these rows alone for a subquery, and reads whole columns for a plain list.
    places = f"select unnest({list(keys)})"
    chosen = f"select rowid, {_STORED} from eval_records where rowid in ({places})"
    rows = {place: row for place, *row in sql.rows(chosen)}
    return Size(runs, tasks), [_record(rows[place]) | {"key": keys[place]} for place in keys]


def list_all(db: Connection, wanted: RunFilter, sort: str) -> Iterator[Record]:
    """Every run that is wanted. A bad filter is refused before the first is asked for."""
    sql = Conditions(db)
    key, order = _order(sql, sort)
    found = f"select *, {key} as key from eval_records where {where(sql, wanted)}"
    result = sql.run(f"select {_STORED} from ({found}) order by {order}")
    return (_record(row) for rows in iter(lambda: result.fetchmany(_CHUNK), []) for row in rows)


def where(sql: Conditions, wanted: RunFilter) -> str:
    for version in (*wanted.version, *filter(None, [wanted.against])):
        if not sql.rows(
            f"select 1 from agent_runs where agent_version = {sql.bound(version)} limit 1"
        ):
            check_versions(sql.db, version)
    return " and ".join(conditions(sql, wanted)) or "true"


def cautions(db: Connection, wanted: RunFilter, found: int) -> list[str]:
    """Why a list may hold fewer runs than expected: steps that are gone, or a misspelt name."""
    notes = []
    if (wanted.q or wanted.tool or wanted.approval or wanted.step) and (day := steps_from(db)):
        notes.append(
            f"The calls and messages of runs before {day} were not looked at. "
            f"They are {UNPUBLISHED_STEPS}."
        )
    cohorts = [each for each in wanted.cohort if each.partition("=")[0] not in SLICES]
    signals = [each for each in wanted.feedback if each.lower() not in (ANY, "negative")]
    names = {
        "tool": (wanted.tool, "tool_name from tool_calls"),
        "cohort": (cohorts, "cohort || '=' || cohort_value from run_cohorts"),
        "task": (wanted.task, "task_id from eval_records where task_id is not null"),
        "feedback": (signals, "signal from user_feedback_signals"),
    }
    for kind, (given, source) in names.items():
        if given and not found:
            known = {name for (name,) in db.execute(f"select distinct {source}").fetchall()}
            unknown = (name for name in given if name not in known and "!=" not in name)
            notes += (f"No run has the {kind} '{name}'. {suggest(name, known)}" for name in unknown)
    return notes


def as_rows(runs: Iterable[Record]) -> Iterator[list[Any]]:
    return ([run[column] for column in COLUMNS] for run in runs)


def faults(run: Record) -> list[str]:
    """What is known to have gone wrong in a listed run, in a word or two each."""
    flags = {
        "crashed": run["has_crashed"],
        "no success": run["outcome_success"] == 0,
        "negative feedback": run["has_negative_feedback"],
    }
    return [*run["failed"], *(words for words, is_set in flags.items() if is_set)]


def _order(sql: Conditions, sort: str) -> tuple[str, str]:
    """The expression to sort by, and the order of rows that have it as `key`."""
    name = sort.strip().removeprefix("-")
    order = f"key {'desc' if '-' in sort[:1] else 'asc'} nulls last, run_id"
    if name.lower() in SORTS:
        return SORTS[name.lower()], order
    try:
        return sql.value(sql.metric(name)), order
    except EvalhouseError as error:
        raise EvalhouseError(f"Sort by {', '.join(SORTS)} or a metric. {error}") from None


def _record(row: Any) -> Record:
    run = dict(zip(COLUMNS, row, strict=True))
    grades = json.loads(run["failed"]).items()
    return run | {"failed": [name for name, to in grades if to == 0 and name not in DIMENSIONS]}
