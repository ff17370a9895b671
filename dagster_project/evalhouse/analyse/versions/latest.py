"""Finds the runs that a version's latest sitting has repeated, among those that still count."""

from collections.abc import Sequence

from evalhouse.analyse.pairing.selection import SUITE_RUNS
from evalhouse.analyse.versions.sittings import SECONDS_AND_FILE, Run, Sitting, in_order, sittings
from evalhouse.core.storage.connections import Connection

_SECONDS_BETWEEN_TRIALS = 3_600

_RUNS = f"""
with runs as ({SUITE_RUNS})

select run_id, task_id, trial::varchar, {SECONDS_AND_FILE}, model_name, prompt_version
from runs
where (select count(*) > count(distinct task_id) from runs)
order by load_order, run_id
"""


def outdone_runs(db: Connection, version: str) -> list[str]:
    """The ids of the earlier sittings' runs of the tasks that the latest one ran."""
    rows = db.execute(_RUNS, {"versions": [version]}).fetchall()
    runs = [Run(number, *row[1:]) for number, row in enumerate(rows)]
    return sorted(rows[run.number][0] for run in outdone(sittings(in_order(runs))))


def outdone(found: Sequence[Sitting]) -> list[Run]:
    """Further trials that follow within the hour count as one sitting, however they were filed."""
    earlier = list(found)
    latest = list(earlier.pop()) if earlier else []
    while earlier and _is_continued(earlier[-1], latest):
        latest = [*earlier.pop(), *latest]
    tasks = {run.task for run in latest}
    return [run for sitting in earlier for run in sitting if run.task in tasks]


def _is_continued(sitting: Sitting, later: Sitting) -> bool:
    is_soon = later[0].seconds - sitting[-1].seconds < _SECONDS_BETWEEN_TRIALS
    trials = {(run.task, run.trial) for run in sitting}
    return is_soon and not any((run.task, run.trial) in trials for run in later)
