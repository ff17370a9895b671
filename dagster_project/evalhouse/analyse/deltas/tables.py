"""The columns of `eval_aggregates` and `paired_deltas`, and how cells become their rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyarrow as pa

from evalhouse.analyse.stats.intervals import Statistic, intervals
from evalhouse.core.storage.tables import COUNT, FLAG, NUMBER, TEXT, described

_ROWS_AT_ONCE = 10_000
_TIME = pa.timestamp("us", tz="UTC")

_SLICE = {
    "origin": (TEXT, "suite or production. The two are never pooled."),
    "cohort": (TEXT, "The attribute that the runs are sliced by, or 'all'."),
    "cohort_value": (TEXT, "The attribute's value, or 'all'."),
    "metric": (
        TEXT,
        "A metric of run_metrics, or one derived from it: NAME.p50, NAME.p95, NAME.pass@K "
        "(any of K trials passes) or NAME.pass^K (all K pass).",
    ),
    "scorer_version": (
        TEXT,
        "The one judge version behind the row. For other metrics, the scorer's version, or empty "
        "when there is none or there are several.",
    ),
    "direction": (TEXT, "Which way is better: higher or lower. Null when unknown."),
}
_INTERVAL = {
    "ci_low": (NUMBER, "Lower end of the 95% interval. Null with too little data."),
    "ci_high": (NUMBER, "Upper end of the 95% interval. Null with too little data."),
    "clusters": (
        COUNT,
        "Independent units behind the interval: task clusters or tasks in a suite, conversations "
        "or runs in production.",
    ),
    "method": (TEXT, "How the interval was made. Null when nothing was measured."),
}

AGGREGATES = described(
    "One row per agent version, origin, cohort value and metric.",
    agent_version=(TEXT, "The agent version."),
    **_SLICE,
    runs=(COUNT, "Runs in the cohort, measured or not."),
    measured=(COUNT, "Runs whose value is part of the mean."),
    crashed=(
        COUNT,
        "Runs in the cohort that crashed. One without a value scores 0 on task success.",
    ),
    mean=(
        NUMBER,
        "The mean over measured runs, in the metric's unit; the quantile for p50 and p95; "
        "the mean over tasks for pass@K and pass^K. Null when nothing was measured.",
    ),
    **_INTERVAL,
)

DELTAS = described(
    "One row per pair of versions, origin, cohort value and metric.",
    baseline=(TEXT, "The version compared against."),
    candidate=(TEXT, "The version being judged."),
    **_SLICE,
    is_paired=(
        FLAG,
        "True for suite runs, compared task by task. False for production runs, where the "
        "difference is observational unless traffic was assigned at random.",
    ),
    tasks=(COUNT, "Tasks measured on both sides. Null when unpaired."),
    baseline_mean=(
        NUMBER,
        "The baseline's mean (or quantile) over the paired tasks, or over its measured runs "
        "when unpaired. Null when there are none.",
    ),
    candidate_mean=(NUMBER, "The same for the candidate."),
    delta=(NUMBER, "Candidate minus baseline. Null when either has no value."),
    **_INTERVAL,
    tasks_better=(
        COUNT,
        "Paired tasks that moved the better way; up, when the direction is unknown.",
    ),
    tasks_worse=(
        COUNT,
        "Paired tasks that moved the worse way; down, when the direction is unknown.",
    ),
    tasks_baseline_only=(COUNT, "Tasks left out: only the baseline has a value."),
    tasks_candidate_only=(COUNT, "Tasks left out: only the candidate has a value."),
    baseline_runs=(COUNT, "The baseline's measured runs behind the row."),
    candidate_runs=(COUNT, "The candidate's measured runs behind the row."),
    mix=(
        NUMBER,
        "The part of delta due to the shares of mix_cohort's values changing. Set on the "
        "'all' rows of production means, when the runs have a cohort.",
    ),
    within=(NUMBER, "The rest of delta: change within mix_cohort's values."),
    mix_cohort=(TEXT, "The cohort whose mix explains the most of delta."),
    period=(
        TEXT,
        "Which production runs are compared: concurrent (while both versions ran), adjacent "
        "(periods of equal length around the switch) or untimed (all). Null for suite runs.",
    ),
    baseline_from=(_TIME, "When the baseline's period begins. Null for suite or untimed runs."),
    baseline_until=(_TIME, "When it ends."),
    candidate_from=(_TIME, "When the candidate's period begins."),
    candidate_until=(_TIME, "When it ends."),
)


@dataclass(frozen=True)
class Cell:
    """A row that still lacks its interval. Without a statistic, there is none to add."""

    row: dict[str, Any]
    statistic: Statistic | None


def tabulate(cells: Iterable[Cell], schema: pa.Schema, *, seed: int) -> Iterator[pa.Table]:
    """The rows with their intervals, in parts."""
    remaining = iter(cells)
    while rows := _with_intervals(islice(remaining, _ROWS_AT_ONCE), seed):
        yield pa.Table.from_pylist(rows, schema)


def _with_intervals(cells: Iterable[Cell], seed: int) -> list[dict[str, Any]]:
    rows, waiting = [], []

    def statistics() -> Iterator[Statistic]:
        """Yield the cells' statistics one at a time, since each holds its data."""
        for cell in cells:
            rows.append({"clusters": 0} | cell.row)
            if cell.statistic:
                waiting.append(rows[-1])
                yield cell.statistic

    for ends, row in zip(intervals(statistics(), seed=seed), waiting, strict=True):
        row.update(ci_low=ends.low, ci_high=ends.high, clusters=ends.units, method=ends.method)
    return rows


def in_order(parts: Iterable[pa.Table], schema: pa.Schema) -> pa.Table:
    table = pa.concat_tables([schema.empty_table(), *(part.cast(schema) for part in parts)])
    keys = schema.names[: schema.get_field_index("metric") + 1]
    return table.sort_by([(key, "ascending") for key in keys])
