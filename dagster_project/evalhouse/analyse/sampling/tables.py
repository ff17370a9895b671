"""Publishes the recorded draws, with how far their reviews have come."""

import pyarrow as pa

from evalhouse.analyse.changes import is_incremental
from evalhouse.analyse.sampling.triggers import STRATEGY_OF
from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import described, replace_table

_RUN_ID = (pa.string(), "The run, as in `eval_records`.")
_PROBABILITY = (pa.float64(), "The chance that it had of being queued, over all rounds. Above 0.")
_NAMES = pa.list_(pa.string())

READABLE_RUNS = "(select run_id from agent_runs where 'messages' not in expired_fields)"
"""A run whose messages have expired can no longer be reviewed."""

_POPULATION = described(
    "One row per run that could have been queued. Weighted estimates describe these runs only.",
    run_id=_RUN_ID,
    round=(pa.int32(), "The first round that it took part in."),
    inclusion_probability=_PROBABILITY,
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

_QUEUE = described(
    "One row per run drawn for review. A reviewed run stays, closed, and keeps its probability.",
    run_id=_RUN_ID,
    reasons=(_NAMES, "Which of risk, feedback, novelty and disagreement favoured it; else random."),
    triggers=(_NAMES, "What those strategies found, such as `risky_tool` or `new_path`."),
    inclusion_probability=_PROBABILITY,
    round=(pa.int32(), "The round that drew it, from 1."),
    queue_position=(pa.int32(), "The order to review in: by round, and at random within one."),
    reviews_wanted=(pa.int32(), "1, or 2 if a second reviewer should label it too."),
    reviews_done=(pa.int32(), "How many reviewers have labelled it."),
    is_open=(pa.bool_(), "Whether it lacks a review, has its text, and is not adjudicated."),
)
_QUEUE_ROWS = f"""
with reviews as (
    select run_id, count(distinct reviewer) as reviewer_count, bool_or(adjudicated) as is_settled
    from human_labels
    semi join raw.review_draws using (run_id)
    group by run_id
),

readable as (
    from {READABLE_RUNS} semi join raw.review_draws using (run_id)
),

strategies as (
    select unnest($triggers) as trigger, unnest($strategies) as strategy
),

causes as (
    select
        run_id,
        list_sort(list(distinct strategy)) as reasons,
        list_sort(list(distinct trigger)) as triggers,
    from (
        select run_id, unnest(triggers) as trigger
        from raw.review_offers
        semi join raw.review_draws using (run_id)
    )
    inner join strategies using (trigger)
    group by run_id
)

select
    run_id,
    coalesce(reasons, ['random']) as reasons,
    coalesce(triggers, []) as triggers,
    inclusion_probability,
    draws.round,
    queue_position,
    reviews_wanted,
    coalesce(reviewer_count, 0) as reviews_done,
    reviews_done < reviews_wanted and is_settled is not true and run_id in (from readable)
        as is_open,
from raw.review_draws as draws
inner join review_population using (run_id)
left join causes using (run_id)
left join reviews using (run_id)
order by queue_position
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
    if is_incremental(db):
        db.execute(_UPDATE_POPULATION)
    else:
        replace_table(db, "review_population", _POPULATION.empty_table())
        rows = _POPULATION_ROWS.format(runs="from eval_records")
        db.execute(f"insert into review_population {rows}")
    strategies = {"triggers": list(STRATEGY_OF), "strategies": list(STRATEGY_OF.values())}
    for name, schema, query, parameters in (
        ("review_queue", _QUEUE, _QUEUE_ROWS, strategies),
        ("review_rounds", _ROUNDS, _ROUND_ROWS, {}),
    ):
        replace_table(db, name, db.sql(query, params=parameters).to_arrow_table().cast(schema))
