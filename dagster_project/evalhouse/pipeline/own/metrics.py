"""Checks the rows of a metric's model, and makes them the `custom.` rows of `run_metrics`."""

import re
from collections.abc import Collection
from dataclasses import replace

from evalhouse.core.storage.changes import add_to_batch, keep_in_batch
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.own import CUSTOM, Part
from evalhouse.core.text import counted
from evalhouse.pipeline.removal.places import record_places, run_places, step_places

_DUMPED = ("messages", "tool_arguments", "tool_results")
EXPIRES_WITH = {
    **dict.fromkeys(("final_output", "user_input", "answer", "evidence"), ("messages",)),
    **dict.fromkeys(("input", "output", "content"), (*_DUMPED, "errors")),
    **dict.fromkeys(("arguments", "tool_calls"), ("tool_arguments",)),
    **dict.fromkeys(("result", "error"), ("tool_results", "errors")),
    **dict.fromkeys(("attributes", "resource"), (*_DUMPED, "errors", "attributes", "identifiers")),
    **dict.fromkeys(("note", "text"), ("messages", "notes")),
    "reason": (*_DUMPED, "errors", "attributes", "notes", "identifiers"),
    **dict.fromkeys(
        ("tenant", "conversation_id", "cluster_id", "cohorts", "cohort_value"), ("identifiers",)
    ),
}
"""For each published column that retention clears, the keys of `retention` that can do so."""

_NOT_CODE = re.compile(r"'[^']*'|--[^\n]*|/\*.*?\*/", re.DOTALL)
_NUMERIC = re.compile(r"BOOLEAN|FLOAT|DOUBLE|DECIMAL.*|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER")
_NEW = "new_custom_values"
_STORED = f"select run_id, metric, value from run_metrics where starts_with(metric, '{CUSTOM}')"

_COUNTS = """
select count(*) filter (is_known and rows > 1), coalesce(sum(rows) filter (not is_known), 0)
from (
    select count(*) as rows, coalesce(id in (select run_id from agent_runs), false) as is_known
    from (select run_id::varchar as id from {rows})
    group by id
)
"""
# A value that was computed from expired text says nothing about its run.
_ADD = f"""
insert into {_NEW}
select
    runs.run_id,
    $metric,
    case
        when list_has_any(coalesce(expired_fields, []), $fields::varchar[]) then null
        when isfinite(given.value::double) then given.value::double
    end,
from {{rows}} as given
inner join agent_runs as runs on given.run_id::varchar = runs.run_id
where runs.superseded_by is null
"""
_STORE = f"""
create temp table revalued_runs as
select distinct run_id
from ((from {_NEW} except {_STORED}) union all ({_STORED} except from {_NEW}));

delete from run_metrics where starts_with(metric, '{CUSTOM}') and run_id in (from revalued_runs);

insert into run_metrics by name
select *, '' as scorer_version from {_NEW} semi join revalued_runs using (run_id) order by run_id
"""
# A day's sums outlast a build that fails. One run of each day makes the next sum it again.
_ONE_A_DAY = """
select min(run_id) as run_id
from agent_runs semi join revalued_runs using (run_id)
where origin = 'production'
group by started_at::date
"""


def begin_values(db: Connection) -> None:
    db.execute(f"create temp table {_NEW} (run_id varchar, metric varchar, value double)")


def add_values(db: Connection, metric: Part, rows: str, sql: Collection[str]) -> Part:
    """Take the metric's values from the table `rows`, unless they are unsound.

    Args:
        sql: The queries of its model, and of every model that it needs.
    """
    types = {name.lower(): kind for name, kind, *_ in db.execute(f"describe {rows}").fetchall()}
    if lacking := [name for name in ("run_id", "value") if name not in types]:
        return _broken(metric, f"It has no column {lacking[0]}. A metric selects run_id and value.")
    if not _NUMERIC.fullmatch(types["value"]):
        return _broken(metric, f"Its value is {types['value']}. Select a number or a boolean.")
    [(repeated, unknown)] = db.execute(_COUNTS.format(rows=rows)).fetchall()
    if repeated:
        why = f"It has more than one row for {counted(repeated, 'run')}. Group by run_id."
        return _broken(metric, why)
    asked = {"metric": f"{CUSTOM}{metric.name}", "fields": expiring_fields(" ".join(sql))}
    db.execute(_ADD.format(rows=rows), asked)
    remark = f"Left out {counted(unknown, 'row')} whose run_id is that of no run."
    return replace(
        metric, remark=remark if unknown else None, is_boolean=types["value"] == "BOOLEAN"
    )


def store_values(db: Connection) -> None:
    """Put the new values in place of the stored ones. Runs for which they differ join the batch."""
    db.execute(_STORE)
    keep_in_batch(db, _ONE_A_DAY)
    add_to_batch(db, "from revalued_runs")


def expiring_fields(sql: str) -> list[str]:
    """The keys of `retention` that clear a column which this SQL names along with its table."""
    words = set(re.findall(r"\w+", code_of(sql)))
    places = (*step_places(), *run_places(), *record_places())
    columns = {name for each in places if each.table in words for name in each.values} & words
    return sorted({field for name in columns for field in EXPIRES_WITH.get(name, ())})


def code_of(sql: str) -> str:
    """The SQL in lower case, without its comments and quoted texts."""
    return _NOT_CODE.sub(" ", sql).lower()


def _broken(metric: Part, problem: str) -> Part:
    return replace(metric, is_built=False, problem=problem)
