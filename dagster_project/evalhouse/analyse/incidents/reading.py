"""Reads some production runs as arrays: their values that were on time, and their slices."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evalhouse.analyse.incidents.slices import CRASHED, TOOL, UNWATCHED, Scale, Slice
from evalhouse.analyse.metrics import Metric
from evalhouse.core.arrays import Floats, Ints
from evalhouse.core.storage.connections import Connection

LEAST_MEMBERS, MOST_VALUES = 3, 50
"""A slice needs this many runs, and must be among this many largest of its cohort."""

_SKEWED = re.compile(r"(^|[._])(ms|seconds|latency|duration|usd|cost|tokens)$")

SLICES = f"""
with described as materialized (
    select run, agent_version, model_name, prompt_version, tool_versions
    from eval_records inner join watched_runs using (run_id)
),

tool_versions as (
    select run, unnest(map_entries(tool_versions::map(varchar, varchar)), max_depth := 2)
    from described
    where tool_versions != '{{}}'
)

select run, cohort, cohort_value
from run_cohorts inner join watched_runs using (run_id)
where cohort not in ('day', 'set')
union all
unpivot (select * exclude (tool_versions) from described) on columns(* exclude (run))
union all
select run, 'tool_version', key || ' ' || value from tool_versions where value is not null
union all
select run, '{TOOL}', tool_name from tool_calls inner join watched_runs using (run_id)
"""
"""Each `run` of the table `watched_runs` with each of its slices, some more than once."""

_MEMBERS = f"""
from (
    select {{part}} as among, cohort, cohort_value, list(run) as runs
    from ({SLICES}) inner join watched_runs using (run)
    group by all
    having count(*) >= {LEAST_MEMBERS}
)
qualify row_number() over (partition by among, cohort order by len(runs) desc, cohort_value)
    <= {MOST_VALUES}
order by cohort, cohort_value
"""
_VALUES = f"""
select run, place, value
from {{values}}
inner join watched_runs using (run_id)
inner join watched_series as series using (metric)
where isfinite(value) and (series.scorer = '' or series.scorer = scorer_version)
union all
select run, place, has_crashed::double
from watched_runs, watched_series
where metric = '{CRASHED}'
"""


class Series(NamedTuple):
    """A metric. Each version of a judge has a series of its own; the others' `scorer` is empty."""

    metric: str
    scorer: str
    scale: Scale


@dataclass(frozen=True)
class Part:
    """The runs of one day or period, as `summarise` takes them."""

    values: Floats
    conversations: Ints
    members: dict[Slice, Ints]


def series_of(metrics: Mapping[str, Metric]) -> list[Series]:
    return [Series(CRASHED, "", "rate")] + [
        Series(name, scorer, _scale(metric))
        for name, metric in metrics.items()
        if not UNWATCHED.match(name)
        for scorer in (metric.scorer_versions if metric.is_judged else ("",))
    ]


def harm_of(name: str, metrics: Mapping[str, Metric]) -> int | None:
    """1 if a rise is for the worse, -1 if a fall is, and None if nobody has said."""
    direction = "lower" if name == CRASHED else metrics[name].direction
    return None if direction is None else 1 if direction == "lower" else -1


def choose_runs(db: Connection, query: str, **parameters: object) -> None:
    """Number the rows of `eval_records` that `query` selects, each with a `part`."""
    db.execute(
        f"""
        create or replace temp table watched_runs as
        select
            run_id, part, started_at, coalesce(has_crashed, false) as has_crashed,
            hash(coalesce('conversation ' || conversation_id, run_id)) as conversation,
            (row_number() over (order by part, conversation, run_id) - 1)::integer as run,
        from ({query})
        """,
        parameters,
    )


def read_parts(db: Connection, series: Collection[Series], values: str) -> dict[object, Part]:
    """The chosen runs by their part, with logarithms where a series is averaged so."""
    conversations, table = read_conversations(db), read_values(db, series, values)
    is_log = [each.scale == "log" for each in series]
    table[:, is_log] = np.log(np.where(table[:, is_log] > 0, table[:, is_log], np.nan))
    members, parts = read_members(db, by_part=True), {}
    limits = db.execute("select part, min(run), max(run) + 1 from watched_runs group by part")
    for part, start, end in limits.fetchall():
        own = {each: runs - start for each, runs in members.get(part, {}).items()}
        parts[part] = Part(table[start:end], conversations[start:end], own)
    return parts


def read_conversations(db: Connection) -> Ints:
    """A number for each chosen run's conversation."""
    runs = db.execute("select conversation from watched_runs order by run").fetchnumpy()
    return np.cumsum(np.diff(runs["conversation"], prepend=np.uint64(0)) != 0)


def read_values(db: Connection, series: Collection[Series], values: str) -> Floats:
    """By chosen run and series. `values` is `run_metrics`, or a query for some of its rows."""
    listed = [each._asdict() | {"place": place} for place, each in enumerate(series)]
    db.register("watched_series", pa.Table.from_pylist(listed))
    found = db.execute(_VALUES.format(values=values)).fetchnumpy()
    db.unregister("watched_series")
    table = np.full((len(db.table("watched_runs")), len(series)), np.nan)
    table[found["run"], found["place"]] = found["value"]
    return table


def read_members(db: Connection, *, by_part: bool) -> dict[object, dict[Slice, Ints]]:
    """The chosen runs of each slice, in order: for each part, or else for all under None."""
    slices = db.sql(_MEMBERS.replace("{part}", "part" if by_part else "null")).to_arrow_table()
    names = zip(*(slices[each].to_pylist() for each in slices.column_names[:3]), strict=True)
    members: dict[object, dict[Slice, Ints]] = {}
    for (part, cohort, value), runs in zip(names, slices["runs"], strict=True):
        own = np.sort(runs.values.to_numpy())
        members.setdefault(part, {})[cohort, value] = own[np.diff(own, prepend=-1) > 0]
    return members


def _scale(metric: Metric) -> Scale:
    if metric.is_pass_fail:
        return "rate"
    return "log" if _SKEWED.search(metric.name) and not metric.has_negative else "plain"
