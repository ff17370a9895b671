"""The tables `compared_tasks` and `trace_diffs`."""

from collections.abc import Sequence

import pyarrow as pa

from evalhouse.analyse.diffs.steps import read_trials
from evalhouse.analyse.diffs.suite import suite_of
from evalhouse.analyse.diffs.tasks import MOST_DIFFERENCES, divergences
from evalhouse.analyse.diffs.trials import Trials
from evalhouse.analyse.pairing.selection import Pair
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import FLAG, TEXT, described

_TEXTS = pa.list_(TEXT)
_TASK_OF_PAIR = {
    "baseline": (TEXT, "The version compared against."),
    "candidate": (TEXT, "The version being judged."),
    "task_id": (TEXT, "The task."),
    "is_regressed": (FLAG, "Whether worse_metrics names any."),
    "worse_metrics": (
        _TEXTS,
        "The grade roll-ups and outcomes whose mean over the task's trials got worse, and "
        "`crashed` if a greater share of them crashed. A change in a pass rate that the task's "
        "own noise explains is left out, except in grade.policy and grade.instrumentation.",
    ),
}

COMPARED_TASKS = described(
    "One row per pair of versions and task that both ran, unless it is retired.",
    **_TASK_OF_PAIR,
    has_arguments=(
        FLAG,
        "Whether tool arguments are part of its paths. False once a run's have expired.",
    ),
)

TRACE_DIFFS = described(
    "One row per pair of versions and task on which the candidate took a path that none of the "
    "baseline's trials accounts for.",
    **_TASK_OF_PAIR,
    cause=(TEXT, "The first new difference, in words that tasks with the same cause share."),
    change=(TEXT, "Its kind: added, removed, replaced, moved, repeated, retried or changed."),
    differences=(_TEXTS, f"The first {MOST_DIFFERENCES} new differences, with their values."),
    difference_count=(pa.int32(), "How many new differences there are in all."),
    baseline_run_id=(TEXT, "Of the baseline's best trials, the nearest to candidate_run_id."),
    baseline_span_id=(TEXT, "The cause's span in that run. Null if it has no such step."),
    candidate_run_id=(TEXT, "The candidate's worst trial among those with a new difference."),
    candidate_span_id=(TEXT, "The cause's span in that run. Null if it has no such step."),
)

SCHEMAS = {"compared_tasks": COMPARED_TASKS, "trace_diffs": TRACE_DIFFS}

Rows = dict[str, pa.Table]
"""By the name of their table."""


def compared_rows(db: Connection, pairs: Sequence[Pair], condition: str = "true") -> Rows:
    """The rows of both tables, from the runs that meet an SQL `condition`."""
    parts = [{name: schema.empty_table() for name, schema in SCHEMAS.items()}]
    if pairs:
        with suite_of(db, pairs, condition) as suite:
            parts += (_rows(trials, pairs) for trials in read_trials(db, suite))
    return {name: pa.concat_tables(part[name] for part in parts) for name in SCHEMAS}


def _rows(trials: Trials, pairs: Sequence[Pair]) -> Rows:
    groups = trials.group_pairs(pairs)
    old, new = (trials.runs.take(trials.first_runs[group]) for group in groups)
    worse = trials.worse_metrics(groups)
    columns = {
        "baseline": old["agent_version"],
        "candidate": new["agent_version"],
        "task_id": new["task_id"],
        "is_regressed": worse.value_lengths().to_numpy() > 0,
        "worse_metrics": worse,
        "has_arguments": new["has_arguments"],
    }
    tasks = pa.table(columns, COMPARED_TASKS)
    changed, found = divergences(trials, groups)
    found |= dict(zip(tasks.column_names, tasks.take(changed).columns, strict=True))
    return {"compared_tasks": tasks, "trace_diffs": pa.table(found, TRACE_DIFFS)}
