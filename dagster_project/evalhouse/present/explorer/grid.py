"""The grid of tasks by versions, with each trial's result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from evalhouse.analyse.metrics import SUCCESS_METRICS, Metric
from evalhouse.core.errors import EvalhouseError
from evalhouse.present.explorer.addresses import measuring
from evalhouse.present.explorer.published import Build
from evalhouse.present.explorer.versions import path_changes
from evalhouse.present.measures import HEADLINES, Measure, Measures
from evalhouse.present.runs.conditions import Conditions, one_of
from evalhouse.present.runs.filters import RunFilter
from evalhouse.present.runs.listing import where
from evalhouse.present.runs.measured import is_measured

MOST_VERSIONS, USUAL_VERSIONS, MOST_TRIALS = 8, 4, 10
SHOWN = {
    "all": "true",
    "lower": "change < 0",
    "higher": "change > 0",
    "flaky": "is_flaky",
}
NO_NEW_STEP = "No new step"

_GRID = """
with trials as materialized (
    select
        task_id, agent_version, run_id, trial, has_crashed,
        case when {is_measured} then coalesce({value}, 0) end as value,
    from eval_records
    where task_id is not null and {wanted}
),

cells as (
    select task_id, agent_version, avg(value) as mean, min(value) < max(value) as is_flaky
    from trials
    group by all
),

task_rows as materialized (
    from (
        select
            task_id,
            round(max(mean) filter (agent_version = {last})
                - max(mean) filter (agent_version = {first}), 12) as change,
            {sign} * change as gain,
            {sign} * max(mean) filter (agent_version = {last}) as level,
            bool_or(is_flaky) as is_flaky,
        from cells
        group by task_id
    )
    where {shown}
),

page as (
    from task_rows order by coalesce(gain, 0), level, task_id limit {size} offset {skip}
)

select (select count(*) from task_rows), task_id, change, gain, any_value(tasks.input),
    list((agent_version, run_id, trial, value, has_crashed) order by len(trial), trial, run_id)
from page
inner join trials using (task_id)
left join tasks using (task_id)
group by task_id, change, gain, level
order by coalesce(gain, 0), level, task_id
"""


class Trial(NamedTuple):
    version: str
    run_id: str
    trial: str | None
    value: float | None
    has_crashed: bool


@dataclass(frozen=True)
class TaskRow:
    """`change` is from the first version to the last, and `gain` has the sign of better."""

    trials: list[Trial]
    task_id: str
    change: float | None
    gain: float | None
    input: str | None

    def of(self, version: str) -> list[Trial]:
        return [each for each in self.trials if each.version == version]


@dataclass(frozen=True)
class Grid:
    versions: Sequence[str]
    metric: Metric
    measure: Measure
    total: int
    rows: list[TaskRow]

    def behind(self, row: TaskRow, version: str) -> RunFilter:
        """The trials that a cell counts."""
        wanted = RunFilter(
            version=(version,), origin="suite", task=(row.task_id,), state=("counted",)
        )
        return _in_use(wanted, self.metric)

    def tone(self, trial: Trial) -> str:
        if trial.value is None:
            return "none"
        if not (self.metric.is_pass_fail and self.metric.direction):
            return "some"
        return "pass" if trial.value == (self.metric.direction == "higher") else "block"


@dataclass(frozen=True)
class GridChoice:
    """What a grid shows. `cause` keeps the tasks that regressed by it, or `NO_NEW_STEP`."""

    versions: tuple[str, ...] = ()
    metric: str = ""
    show: str = ""
    cause: str = ""
    cohort: tuple[str, ...] = ()


def task_grid(build: Build, choice: GridChoice, size: int, skip: int) -> Grid | None:
    """The tasks that fell furthest come first. None if no version has run the suite."""
    versions = choice.versions or suite_versions(build)[-USUAL_VERSIONS:]
    if len(versions) > MOST_VERSIONS:
        raise EvalhouseError(f"The grid has room for {MOST_VERSIONS} versions. Choose fewer.")
    if not (versions and build.metrics):
        return None
    sql = Conditions(build.db)
    name = sql.metric(choice.metric).name if choice.metric else _telling_metric(build, versions[-1])
    metric = build.metrics[name]
    sides = where(sql, RunFilter(version=versions, origin="suite", state=("counted",)))
    shown = SHOWN[one_of("choice of tasks", choice.show or "all", SHOWN)]
    if choice.cause:
        tasks = _regressed_by(build, versions[0], versions[-1], choice.cause)
        shown += f" and task_id in (select unnest({sql.bound(tasks)}::varchar[]))"
    rows = sql.rows(
        _GRID.format(
            is_measured=is_measured(sql, _in_use(RunFilter(), metric).measured, sides),
            value=sql.value(metric),
            wanted=" and ".join([sides, *map(sql.cohort, choice.cohort)]),
            first=sql.bound(versions[0]) if versions[1:] else "null",
            last=sql.bound(versions[-1]),
            sign=-1 if metric.direction == "lower" else 1,
            shown=shown,
            size=size,
            skip=skip,
        )
    )
    found = [TaskRow([Trial(*each) for each in trials], *rest) for _, *rest, trials in rows]
    if skip and not rows and (first := task_grid(build, choice, 1, 0)):
        return replace(first, rows=[])  # a page past the end still says how many there are
    total = rows[0][0] if rows else 0
    return Grid(versions, metric, Measures(build.metrics, ())[name], total, found)


def suite_versions(build: Build) -> tuple[str, ...]:
    """The versions that have run tasks, oldest first."""
    query = "select distinct agent_version from eval_aggregates where origin = 'suite'"
    found = {version for (version,) in build.db.execute(query).fetchall()}
    return tuple(version for version in build.baselines if version in found)


def _in_use(wanted: RunFilter, metric: Metric) -> RunFilter:
    return measuring(wanted, metric.name, metric.scorer_versions[0] if metric.is_judged else None)


def _telling_metric(build: Build, version: str) -> str:
    """The measure of success that most of a version's suite runs have, else what there is."""
    query = """
        select metric, measured from eval_aggregates
        where origin = 'suite' and cohort = 'all' and agent_version = ? and measured > 0
    """
    measured = dict(build.db.execute(query, [version]).fetchall())
    names = [name for name in (*HEADLINES, *build.metrics) if name in build.metrics]
    return max(names, key=lambda n: (n in measured, n in SUCCESS_METRICS and measured.get(n, 0)))


def _regressed_by(build: Build, baseline: str, candidate: str, cause: str) -> list[str]:
    diff = build.remembered(path_changes, baseline, candidate)
    if diff is None or isinstance(diff, str):
        return []
    if cause == NO_NEW_STEP:
        return diff.unexplained
    return [t for c in diff.causes if c.words == cause for t in c.task_ids[: c.regressed_count]]
