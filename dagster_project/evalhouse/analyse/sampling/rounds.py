"""Draws one round of the review queue, and records it for good.

A run is offered in the first round that has room after it arrives. It is offered again only if
feedback or a doubtful verdict comes later, or if the budget is raised. Whether it was drawn before
plays no part in that, which is why its probabilities combine as 1 - prod(1 - p).
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalhouse.analyse.sampling.design import draw, inclusion_probabilities
from evalhouse.analyse.sampling.tables import READABLE_RUNS
from evalhouse.analyse.sampling.triggers import STRATEGY_OF, find_late_triggers, find_triggers
from evalhouse.core.arrays import Floats
from evalhouse.core.config import Config
from evalhouse.core.config.review import Review
from evalhouse.core.storage.connections import Connection

_WAITING = f"""
select count(*)
from raw.review_draws
semi join {READABLE_RUNS} using (run_id)
anti join human_labels using (run_id)
"""

_CANDIDATES = f"""
create or replace temp table candidates as
with with_news as (
    select run_id
    from late_triggers
    anti join (select run_id, unnest(triggers) as trigger from raw.review_offers)
        using (run_id, trigger)
),

labelled_unasked as (
    select run_id from human_labels anti join raw.review_draws using (run_id)
),

runs as (
    select run_id, run_id not in (select run_id from raw.review_offers) as is_new
    from {READABLE_RUNS}
    anti join labelled_unasked using (run_id)
    anti join (from raw.review_offers where probability = 1) using (run_id)
)

select run_id, is_new, row_number() over (order by run_id) - 1 as place
from runs
where
    is_new
    or run_id in (from with_news)
    or $budget > (select arg_max(budget, round) from raw.review_rounds)
"""

_RECORD_DRAWS = """
insert into raw.review_draws
select
    $round,
    run_id,
    (select coalesce(max(queue_position), 0) from raw.review_draws)
        + row_number() over (order by turn),
    reviews_wanted,
from drawn
inner join candidates using (place)
anti join raw.review_draws using (run_id)
"""


def draw_round(db: Connection, config: Config) -> int:
    """Fill the queue up to the budget. Returns how many runs were added."""
    review = config.review
    [(waiting,)] = db.execute(_WAITING).fetchall()
    if waiting >= review.budget:
        return 0
    find_late_triggers(db, config)
    [(runs,)] = db.execute(_CANDIDATES, {"budget": review.budget}).fetchall()
    if not runs:
        return 0
    triggers = find_triggers(db, review.risky_tools)
    probabilities = inclusion_probabilities(
        _scores(triggers, runs), review.shares, runs=runs, size=review.budget - waiting
    )
    return _record(db, review, probabilities, triggers)


def _scores(triggers: pa.Table, runs: int) -> dict[str, Floats]:
    scores = {strategy: np.zeros(runs) for strategy in STRATEGY_OF.values()}
    for trigger, strategy in STRATEGY_OF.items():
        rows = triggers.filter(pc.field("trigger") == trigger)
        scores[strategy][rows["place"].to_numpy()] += rows["score"].to_numpy()
    return scores


def _record(db: Connection, review: Review, probabilities: Floats, triggers: pa.Table) -> int:
    [(number,)] = db.execute("select coalesce(max(round), 0) + 1 from raw.review_rounds").fetchall()
    rng = np.random.default_rng([review.seed, number])
    places = draw(probabilities, rng)
    wanted = np.ones(len(places), dtype=np.int32)
    wanted[draw(np.full(len(places), review.second_review_share), rng)] = 2
    starts = np.searchsorted(triggers["place"].to_numpy(), np.arange(len(probabilities) + 1))
    offers = {
        "place": np.arange(len(probabilities)),
        "probability": probabilities,
        "triggers": pa.ListArray.from_arrays(starts, triggers["trigger"].combine_chunks()),
    }
    db.register("offers", pa.table(offers))
    db.register(
        "drawn",
        pa.table({"place": places, "turn": np.arange(len(places)), "reviews_wanted": wanted}),
    )
    db.begin()
    db.execute(
        "insert into raw.review_rounds values (?, now(), ?, ?)",
        [number, review.seed, review.budget],
    )
    db.execute(
        "insert into raw.review_offers select ?, run_id, probability, triggers "
        "from offers inner join candidates using (place)",
        [number],
    )
    db.execute("insert into raw.review_traits select trait from new_traits")
    [(added,)] = db.execute(_RECORD_DRAWS, {"round": number}).fetchall()
    db.commit()
    return int(added)
