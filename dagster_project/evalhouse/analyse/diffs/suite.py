"""The suite runs of some versions, and how well each of them did."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from evalhouse.analyse.metrics import DIRECTED_OUTCOMES, direction
from evalhouse.analyse.pairing.run_table import RunTable
from evalhouse.analyse.pairing.selection import SUITE_RUNS, Pair, versions_of
from evalhouse.core.arrays import Floats, Ints
from evalhouse.core.numbering import number_values
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import temporary

# Expired arguments would differ from all others, so no arguments are compared on these tasks.
EXPIRED_TASKS = f"select task_id {SUITE_RUNS} and list_contains(expired_fields, 'tool_arguments')"

_NUMBERED_RUNS = f"""
select
    (row_number() over (order by task_id, agent_version, run_id) - 1)::integer as run,
    run_id,
    agent_version,
    task_id,
    input,
    terminal_state,
    trace_status,
    retry_count,
    coalesce(trace_status_span_id, answer_span_id, root_span_id) as last_span_id,
    task_id not in ({EXPIRED_TASKS}) as has_arguments,
from ({SUITE_RUNS})
where {{condition}}
"""

_RUNS = """
select run_id, agent_version, task_id, has_arguments, terminal_state = 'error' as has_crashed
from suite_runs
order by run
"""

_ROLL_UPS = ("grade.task", "grade.policy", "grade.efficiency", "grade.instrumentation")


@dataclass(frozen=True)
class Suite:
    """Runs in the order of task, version and id. Each array has an entry for each run.

    Attributes:
        tasks: The number of the run's task.
        merits: By metric, its value signed so that more is better. NaN where there is none.
        failures: How many grades and outcomes the run failed.
    """

    runs: pa.Table
    tasks: Ints
    merits: dict[str, Floats]
    failures: Ints

    def __getitem__(self, part: slice) -> Self:
        merits = {metric: values[part] for metric, values in self.merits.items()}
        return type(self)(self.runs[part], self.tasks[part], merits, self.failures[part])


@contextmanager
def suite_of(
    db: Connection, pairs: Sequence[Pair], condition: str = "true", **parameters: str
) -> Iterator[Suite]:
    """The runs that meet an SQL `condition`, which are also the temporary table `suite_runs`."""
    query = _NUMBERED_RUNS.replace("{condition}", condition)
    with temporary(db, "suite_runs", query, versions=versions_of(pairs), **parameters):
        runs = db.sql(_RUNS).to_arrow_table().combine_chunks()
        crashes = runs["has_crashed"].to_numpy().astype(np.intp)
        merits, failures = {"crashed": -crashes.astype(float)}, crashes
        found = RunTable(db, "suite_runs").values([*_ROLL_UPS, *DIRECTED_OUTCOMES])
        for metric, values in found.items():
            if np.isnan(values).all():
                continue
            is_higher_better = direction(metric) == "higher"
            merits[metric] = values if is_higher_better else -values
            failures = failures + (values < 1 if is_higher_better else values > 0)
        yield Suite(runs, number_values(runs["task_id"]), dict(sorted(merits.items())), failures)
