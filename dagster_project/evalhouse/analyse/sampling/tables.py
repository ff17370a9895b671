"""Publishes the rounds of review and each run's chance in them. dbt makes the queue from these."""

import pyarrow as pa

from evalhouse.analyse.changes import is_incremental
from evalhouse.analyse.sampling.triggers import STRATEGY_OF
from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import described, replace_table

READABLE_RUNS = """
(select run_id from agent_runs where 'messages' not in expired_fields and superseded_by is null)
"""
"""The runs that can be reviewed: no superseded attempt, and none whose messages have expired."""

_POPULATION = described(
    "One row per run that could have been queued. Weighted estimates describe these runs only.",
    run_id=(pa.string(), "The run, as in `eval_records`."),
    round=(pa.int32(), "The first round that it took part in."),
    inclusion_probability=(
        pa.float64(),
        "The chance that it had of being queued, over all rounds. Above 0.",
    ),
)
_POPULATION_ROWS = """
select
    run_id,
    min(round) as round,
    list_reduce(list_sort(list(probability)), lambda p, q: q + p * (1 - q))
        as inclusion_probability,
from raw.review_offers
semi join ({runs}) using (run_id)
group by run_id
"""
# Only a new round, or the run's own coming or going, changes a row.
_UPDATE_POPULATION = f"""
create or replace temp table reoffered as
select run_id from raw.review_offers
where round > (select coalesce(max(round), 0) from review_rounds)
union
select run_id from {CHANGED_RUNS};

delete from review_population where run_id in (from reoffered);

insert into review_population
{_POPULATION_ROWS.format(runs="from eval_records semi join reoffered using (run_id)")}
"""

_ROUNDS = described(
    "One row per draw from the runs.",
    round=(pa.int32(), "Its number, from 1."),
    seed=(pa.int64(), "`review.seed` at the time."),
    budget=(pa.int32(), "`review.budget` at the time."),
    offered_count=(pa.int64(), "How many runs took part."),
    drawn_count=(pa.int64(), "How many it added to the queue."),
)
_ROUND_ROWS = """
select round, seed, budget, coalesce(offers, 0) as offered_count, coalesce(draws, 0) as drawn_count
from raw.review_rounds
left join (select round, count(*) as offers from raw.review_offers group by round) using (round)
left join (select round, count(*) as draws from raw.review_draws group by round) using (round)
order by round
"""


def write_tables(db: Connection) -> None:
    """Bring `review_population` and `review_rounds` up to date with the recorded draws."""
    if is_incremental(db):
        db.execute(_UPDATE_POPULATION)
    else:
        replace_table(db, "review_population", _POPULATION.empty_table())
        rows = _POPULATION_ROWS.format(runs="from eval_records")
        db.execute(f"insert into review_population {rows}")
    replace_table(db, "review_rounds", db.sql(_ROUND_ROWS).to_arrow_table().cast(_ROUNDS))
    strategies = {"trigger": list(STRATEGY_OF), "strategy": list(STRATEGY_OF.values())}
    replace_table(db, "scratch.main.review_strategies", pa.table(strategies))
