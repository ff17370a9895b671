"""Two judge versions on the same runs: a change in the judge, with the agent held still."""

from collections.abc import Mapping

import pyarrow as pa

from evalhouse.analyse.calibration.columns import COHORT, INTERVAL, JUDGE
from evalhouse.analyse.stats.intervals import intervals
from evalhouse.analyse.stats.paired import paired_mean
from evalhouse.core.arrays import Bounds, stable_mean
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import COUNT, FLAG, NUMBER, TEXT, described

DRIFT = described(
    "One row per pair of judge versions, criterion and cohort, over the runs that both scored.",
    old_judge_version=(TEXT, "The version that judged first."),
    new_judge_version=(TEXT, "The later one."),
    criterion=JUDGE["criterion"],
    cohort=(TEXT, "`agent_version` or `all`."),
    cohort_value=COHORT["cohort_value"],
    runs=(COUNT, "How many runs both scored. Those judged only for calibration are left out."),
    old_mean=(NUMBER, "The old version's mean score on them."),
    new_mean=(NUMBER, "The new version's."),
    delta=(NUMBER, "New minus old."),
    **INTERVAL,
    runs_up=(COUNT, "Runs that the new version scores higher."),
    runs_down=(COUNT, "Runs that it scores lower."),
    flip_rate=(NUMBER, "The share of runs whose score changed."),
    has_drifted=(FLAG, "Whether the interval excludes 0."),
)

# Each version is set against the few before it, and against the one in use.
_SHARED_RUNS = """
with versions as (
    select old.criterion, old.judge_version as old_judge_version,
        new.judge_version as new_judge_version
    from judge_versions as old
    inner join judge_versions as new on old.criterion = new.criterion
    where old.position < new.position
        and (new.position - old.position <= 3 or 1 in (old.preference, new.preference))
),

scores as not materialized (
    select run_id, criterion, judge_version, score
    from llm_judge_results
    where is_sampled and isfinite(score)
),

shared as (
    select
        versions.*,
        unnest(['all', 'agent_version']) as cohort,
        unnest(['all', agent_version]) as cohort_value,
        old.score as old_score,
        new.score as new_score,
        hash(coalesce(cluster_id, task_id, conversation_id, runs.run_id)) as unit,
    from versions
    inner join scores as old
        on versions.criterion = old.criterion and old_judge_version = old.judge_version
    inner join scores as new
        on versions.criterion = new.criterion and new_judge_version = new.judge_version
        and old.run_id = new.run_id
    inner join eval_records as runs on old.run_id = runs.run_id
)

select
    old_judge_version,
    new_judge_version,
    criterion,
    cohort,
    cohort_value,
    list(old_score) as old,
    list(new_score) as new,
    list(unit) as units,
from shared
group by old_judge_version, new_judge_version, criterion, cohort, cohort_value
order by criterion, old_judge_version, new_judge_version, cohort != 'all', cohort_value
"""


def drift(db: Connection, scales: Mapping[str, Bounds], *, seed: int) -> pa.Table:
    """The rows of `judge_drift`. Whole tasks and conversations are resampled."""
    table = db.sql(_SHARED_RUNS).to_arrow_table()
    lists = ["old", "new", "units"]
    rows, statistics = table.drop_columns(lists).to_pylist(), []
    for index, row in enumerate(rows):
        old, new, units = (table[name][index].values.to_numpy() for name in lists)
        statistics.append(paired_mean(old, new, bounds=scales[row["criterion"]], clusters=units))
        row.update(runs=len(old), old_mean=stable_mean(old), new_mean=stable_mean(new))
        row.update(runs_up=int((new > old).sum()), runs_down=int((new < old).sum()))
        row.update(flip_rate=float((new != old).mean()))
    for row, found in zip(rows, intervals(statistics, seed=seed), strict=True):
        row.update(delta=found.estimate, ci_low=found.low, ci_high=found.high)
        row.update(has_drifted=not row["ci_low"] <= 0 <= row["ci_high"])
    return pa.Table.from_pylist(rows, DRIFT)
