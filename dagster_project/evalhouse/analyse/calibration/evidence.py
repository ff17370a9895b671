"""Reads what the correction of a judge needs to know of each run."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evalhouse.analyse.calibration.estimator import Evidence
from evalhouse.core.arrays import Floats, group_codes
from evalhouse.core.storage.connections import Connection

# Only a population with a label from the queue can be corrected. Units are numbered in the order of
# their hashes and runs in that of their ids, so that no sum depends on how rows are stored.
_NUMBER_RUNS = """
create or replace temp table corrected_runs as
with labelled as (
    select distinct agent_version, origin
    from agent_runs
    semi join (from review_queue semi join human_labels using (run_id)) using (run_id)
)

select
    row_number() over (order by run_id) - 1 as run,
    run_id,
    agent_version,
    origin,
    hash(coalesce(if(origin = 'suite', task_id, conversation_id), run_id)) as unit,
    run_id in (select run_id from review_queue) as is_drawn,
from agent_runs
semi join labelled using (agent_version, origin)
"""
_POPULATIONS = "select agent_version, origin, list(run) as runs from corrected_runs group by all"

# The chance of being first drawn in each round. Most runs are offered once, and need no window.
_OFFERS = """
with offers as (
    select run, round, probability from raw.review_offers inner join corrected_runs using (run_id)
),

repeated as (select run from offers group by run having count(*) > 1)

select run, round, probability as first_drawn from offers anti join repeated using (run)
union all
select run, round, probability * coalesce(product(1 - probability) over earlier, 1)
from offers
semi join repeated using (run)
window earlier as (
    partition by run order by round rows between unbounded preceding and 1 preceding
)
order by round
"""

_LABELS = """
select run_id, value from run_metrics where metric = 'human.' || $criterion and isfinite(value)
"""
_PROGRESS = f"""
select round, count(value) / count(*)
from review_queue
left join ({_LABELS}) using (run_id)
group by round
"""
_VERDICTS = """
select run_id, if(isfinite(score), score, 'nan'::double) as score, status is not null as is_answered
from llm_judge_results
where criterion = $criterion and judge_version = $judge_version
"""
_SAMPLE = "select run_id, is_sampled from judge_samples where judge_version = ?"


def gather_evidence(
    db: Connection, judges: Sequence[tuple[str, str]]
) -> Iterator[tuple[str, str, dict[tuple[str, str], Evidence]]]:
    """For each (criterion, judge version), the evidence on each agent version and origin."""
    if not judges:
        return
    runs = _Runs(db)
    for criterion, own in groupby(judges, itemgetter(0)):
        human, probability = runs.labels(criterion), runs.chances(criterion)
        for _, version in own:
            evidence = runs.evidence(criterion, version, human, probability)
            yield criterion, version, {key: evidence[each] for key, each in runs.members.items()}


class _Runs:
    """Numbered once, for all criteria and judges."""

    def __init__(self, db: Connection) -> None:
        self._db = db
        db.execute(_NUMBER_RUNS)
        self._runs = self._columns("select unit, is_drawn from corrected_runs order by run")
        self._size = len(self._runs["unit"])
        self._runs["unit"] = group_codes(self._runs["unit"])
        self._offers = self._columns(_OFFERS)
        table = db.sql(_POPULATIONS).to_arrow_table()
        self.members = {
            (version.as_py(), origin.as_py()): np.sort(runs.values.to_numpy())
            for version, origin, runs in zip(*table.columns, strict=True)
        }

    def labels(self, criterion: str) -> Floats:
        found = self._numbered(_LABELS, {"criterion": criterion})
        human = np.full(self._size, np.nan)
        human[found["run"]] = found["value"]
        return human

    def chances(self, criterion: str) -> Floats:
        """Of a label: that of being first drawn in each round, times the part of it that is done.

        A round's queue is served in random order, so that part is a random one.
        """
        run, rounds, first_drawn = self._offers.values()
        done = np.zeros(rounds.max(initial=0) + 1)
        for number, share in self._db.execute(_PROGRESS, {"criterion": criterion}).fetchall():
            if number < len(done):
                done[number] = share
        return np.minimum(np.bincount(run, first_drawn * done[rounds], self._size), 1.0)

    def evidence(self, criterion: str, version: str, human: Floats, chances: Floats) -> Evidence:
        verdicts = self._numbered(_VERDICTS, {"criterion": criterion, "judge_version": version})
        judge, is_sampled = np.full(self._size, np.nan), np.ones(self._size, dtype=bool)
        judge[verdicts["run"]] = verdicts["score"]
        sample = self._numbered(_SAMPLE, [version])
        is_sampled[sample["run"]] = sample["is_sampled"]
        is_asked = is_sampled.copy()
        is_asked[verdicts["run"]] |= verdicts["is_answered"]
        return Evidence(judge, is_sampled, is_asked, human, chances, **self._runs)

    def _numbered(self, query: str, parameters: object) -> dict[str, NDArray[Any]]:
        """The rows of a query, with `run` in place of `run_id`."""
        joined = f"({query}) as found inner join corrected_runs using (run_id)"
        return self._columns(f"select run, found.* exclude (run_id) from {joined}", parameters)

    def _columns(self, query: str, parameters: object = None) -> dict[str, NDArray[Any]]:
        table = self._db.sql(query, params=parameters).to_arrow_table()
        return {name: table[name].to_numpy() for name in table.column_names}
