"""Reads each run's rating by a judge and by people, and its chance of being labelled."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from evalhouse.analyse.calibration.estimator import Ratings
from evalhouse.analyse.pairing.run_table import RunTable
from evalhouse.analyse.pairing.selection import LEFT_OUT
from evalhouse.core.arrays import Floats
from evalhouse.core.numbering import group_codes
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import temporary

# Only a population with a label from the queue can be corrected. Units are numbered in the order of
# their hashes and runs in that of their ids, so that no sum depends on how rows are stored.
_NUMBER_RUNS = """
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
anti join replaced_runs using (run_id)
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

_PROGRESS = """
select round, count(value) / count(*)
from review_queue
left join (from run_metrics where metric = ? and isfinite(value)) using (run_id)
group by round
"""
_VERDICTS = """
select run_id, if(isfinite(score), score, 'nan'::double) as score, status is not null as is_answered
from llm_judge_results
where criterion = $criterion and judge_version = $judge_version
"""


def read_ratings(
    db: Connection, judges: Sequence[tuple[str, str]]
) -> Iterator[tuple[str, str, dict[tuple[str, str], Ratings]]]:
    """For each (criterion, judge version), the ratings of each agent version and origin."""
    if not judges:
        return
    with temporary(db, "corrected_runs", _NUMBER_RUNS):
        runs = RunTable(db, "corrected_runs")
        facts = db.sql("select unit, is_drawn from corrected_runs order by run").fetchnumpy()
        is_drawn, unit = facts["is_drawn"], group_codes(facts["unit"])
        offers, populations = db.sql(_OFFERS).fetchnumpy(), db.sql(_POPULATIONS).to_arrow_table()
        members = {
            (version.as_py(), origin.as_py()): np.sort(numbers.values.to_numpy())
            for version, origin, numbers in zip(*populations.columns, strict=True)
        }
        for criterion, own in groupby(judges, itemgetter(0)):
            [human] = runs.values([metric := f"human.{criterion}"]).values()
            chances = _chances(offers, db.execute(_PROGRESS, [metric]).fetchall(), runs.size)
            for _, version in own:
                verdicts = runs.rows(_VERDICTS, {"criterion": criterion, "judge_version": version})
                judge, is_sampled = np.full(runs.size, np.nan), ~runs.marked(LEFT_OUT, [version])
                judge[verdicts["run"]] = verdicts["score"]
                is_asked = is_sampled.copy()
                is_asked[verdicts["run"]] |= verdicts["is_answered"]
                ratings = Ratings(judge, is_sampled, is_asked, human, chances, is_drawn, unit)
                yield criterion, version, {key: ratings[each] for key, each in members.items()}


def _chances(offers: Mapping[str, Any], progress: list[tuple[int, float]], size: int) -> Floats:
    """Each run's chance of a label: to be first drawn in a round, times the share that is done.

    A round's queue is served in random order, so the part that is done is a random one.
    """
    done = np.zeros(offers["round"].max(initial=0) + 1)
    for number, share in progress:
        if number < len(done):
            done[number] = share
    chances = np.bincount(offers["run"], offers["first_drawn"] * done[offers["round"]], size)
    return np.minimum(chances, 1.0)
