"""The runs behind an estimate: the filters `measured` and `against`, by the rules of `analyse`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from evalhouse.analyse.metrics import Metric, stored_name
from evalhouse.core.errors import EvalhouseError
from evalhouse.present.runs.conditions import SETTLED_BEFORE, STATES, Conditions
from evalhouse.present.runs.filters import RunFilter

TASK = "coalesce(task_id, run_id)"
BY = " by "
_LEAST_TRIALS = re.compile(r"\.pass[@^](\d+)$")


def conditions(sql: Conditions, wanted: RunFilter) -> Iterator[str]:
    """The conditions of a whole filter."""
    if wanted.against and not (len(wanted.version) == 1 and wanted.origin):
        raise EvalhouseError("`against` needs the candidate as the one `version`, and an `origin`.")
    is_paired = bool(wanted.against) and wanted.origin.lower() == "suite"
    yield from sql.of(replace(wanted, cohort=()) if is_paired else wanted)
    if not (wanted.measured or wanted.against):
        return
    versions = [*wanted.version, *filter(None, [wanted.against])]
    sides = " and ".join(
        ["true", *sql.of(RunFilter(version=tuple(versions), origin=wanted.origin))]
        + [STATES["counted"]] * bool(wanted.against)
    )
    has_value = is_measured(sql, wanted.measured, sides) if wanted.measured else "true"
    yield f"{sides} and {has_value}"
    trials = int(found[1]) if (found := _LEAST_TRIALS.search(wanted.measured)) else 1
    if is_paired or trials > 1:
        having = " and ".join(
            f"count(*) filter (agent_version = {sql.bound(each)}) >= {trials}" for each in versions
        )
        yield _on_tasks(f"{sides} and {has_value} group by all having {having or 'true'}")
    if is_paired:  # a task is in a cohort if any of its runs is, on either side
        yield from (_on_tasks(f"{sides} and {sql.cohort(each)}") for each in wanted.cohort)
    elif wanted.against:
        yield _in_compared_period(sql, wanted.against, wanted.version[0])


def _on_tasks(condition: str) -> str:
    return f"{TASK} in (select {TASK} from eval_records where {condition})"


def is_measured(sql: Conditions, measured: str, sides: str) -> str:
    """A run is measured if it has a value, or if it crashed and that counts as a failure.

    A judge's version may follow after `BY`. Else it is the one that scored the most `sides`.
    """
    name, _, scorer = measured.partition(BY)
    metric = sql.metric(stored_name(name))
    has_value = sql.valued(metric, "is not null", scorer or _scorer(sql, metric, sides))
    has_crashes = sql.db.execute("select 1 from eval_records where has_crashed limit 1").fetchall()
    if not (metric.is_failed_by_crash and has_crashes):
        return has_value
    from evalhouse.analyse.pairing.crashes import CRASHES_OWING_A_VALUE

    columns = f"run_id, agent_version, origin, has_crashed, {TASK} as task"
    crashes = f"select {columns} from eval_records where has_crashed"
    owing = CRASHES_OWING_A_VALUE.replace("$metric", sql.bound(metric.name))
    return f"({has_value} or run_id in (with analysed_runs as ({crashes}) from ({owing})))"


def _scorer(sql: Conditions, metric: Metric, sides: str) -> str | None:
    """Of several versions of a judge, the first of those that scored the most sides."""
    if not (metric.is_judged and metric.scorer_versions[1:]):
        return None
    query = f"""
        select scorer_version, count(distinct agent_version)
        from run_metrics
        inner join (from eval_records where {sides}) using (run_id)
        where metric = {sql.bound(metric.name)} and value is not null
        group by all
    """
    reach = dict(sql.rows(query))
    return max(metric.scorer_versions, key=lambda each: reach.get(each, 0))


def _in_compared_period(sql: Conditions, baseline: str, candidate: str) -> str:
    from evalhouse.analyse.periods.choosing import periods_of
    from evalhouse.analyse.periods.period import RUN_TIME

    [(settled_before,)] = sql.rows(f"select {SETTLED_BEFORE}")
    periods = periods_of(sql.db, [(baseline, candidate)], settled_before).get((baseline, candidate))
    if periods is None:
        return "false"
    spans = [f"(time >= {start!r} and time < {end!r})" for start, end in periods.candidate.spans]
    timed = f"select run_id, {RUN_TIME} as time from eval_records where origin = 'production'"
    return f"run_id in (select run_id from ({timed}) where {' or '.join(spans) or 'true'})"
