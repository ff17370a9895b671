"""What people have checked: how far the judges agree with them, and what waits for them."""

from dataclasses import dataclass

from evalhouse.core.config import Config
from evalhouse.core.storage.connections import Connection, Record, records
from evalhouse.enrich.judges.trust import shortfall
from evalhouse.present.pages.rows import Capped, capped

MOST_JUDGES, MOST_DRIFTS, MOST_QUEUED = 24, 6, 5

_JUDGES = """
select judge_version, criterion, preference = 1 as is_in_use,
    calibration.* exclude (judge_version, criterion),
from judge_versions
left join (from judge_calibration where cohort = 'all') as calibration
    using (judge_version, criterion)
order by preference, criterion
"""

_DRIFTS = """
from judge_drift
where cohort = 'all' and has_drifted
order by abs(delta) desc, criterion, old_judge_version, new_judge_version
"""

_QUEUE = """
select
    count(*) as drawn,
    count(*) filter (is_open) as open,
    count(*) filter (is_open and reviews_done > 0) as half_done,
    count(*) filter (is_open and agent_version = $candidate) as open_of_candidate,
from review_queue
inner join agent_runs using (run_id)
"""

_REASONS = """
select reason, count(*) as drawn, count(*) filter (is_open) as open
from (select unnest(reasons) as reason, is_open from review_queue)
group by reason
order by drawn desc, reason
"""

_NEXT = (
    "select run_id, triggers from review_queue where is_open order by queue_position limit $most"
)


@dataclass(frozen=True)
class Calibration:
    """`judges` are rows of `judge_calibration`, each with `shortfall`: why it is not trusted."""

    judges: Capped[Record]
    drifts: Capped[Record]


@dataclass(frozen=True)
class Queue:
    """`half_done` counts the open runs that wait for a second reviewer."""

    drawn: int
    open: int
    half_done: int
    open_of_candidate: int
    reasons: list[Record]
    next_runs: list[Record]


def calibration(db: Connection, config: Config) -> Calibration:
    judges = capped(records(db, _JUDGES), MOST_JUDGES)
    for judge in judges:
        judge["shortfall"] = shortfall(db, judge["criterion"], judge["judge_version"], config)
    return Calibration(judges, capped(records(db, _DRIFTS), MOST_DRIFTS))


def queue(db: Connection, candidate: str) -> Queue:
    [counts] = records(db, _QUEUE, candidate=candidate)
    next_runs = records(db, _NEXT, most=MOST_QUEUED)
    return Queue(**counts, reasons=records(db, _REASONS), next_runs=next_runs)
