"""How far reviewers agree with each other, and where they do not.

Only independent scores count: an adjudicator has seen the others, and "not enough evidence" is no
score. A run belongs to the month of its last score, so no pair is lost at the turn of a month.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from evalhouse.analyse.changes import is_incremental
from evalhouse.analyse.stats.agreement import Level, cohen_kappa, krippendorff_alpha
from evalhouse.core.numbering import group_codes
from evalhouse.core.storage.changes import CHANGED_RUNS
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import described, replace_table

_CRITERION = (pa.string(), "The criterion.")
_MONTH = (pa.string(), "The month of a run's last score in UTC, such as `2026-12`, or `all`.")
_UNDEFINED = "Null if every score is the same."
_LEVELS: tuple[Level, ...] = ("ordinal", "nominal", "interval")

_AGREEMENT = described(
    "One row per criterion and month, over the runs that two or more reviewers scored.",
    criterion=_CRITERION,
    month=_MONTH,
    runs=(pa.int64(), "How many such runs there are."),
    reviewers=(pa.int64(), "How many reviewers scored them."),
    agreement=(pa.float64(), "The share of pairs of scores of one run that are equal."),
    alpha=(pa.float64(), f"Krippendorff's alpha, with scores as ranks. {_UNDEFINED}"),
    alpha_nominal=(pa.float64(), f"The same, with scores as categories. {_UNDEFINED}"),
    alpha_interval=(pa.float64(), f"The same, with scores as amounts. {_UNDEFINED}"),
)
_PAIRS = described(
    "One row per criterion, month and pair of reviewers who scored the same runs.",
    criterion=_CRITERION,
    month=_MONTH,
    reviewer=(pa.string(), "The one whose name sorts first."),
    other_reviewer=(pa.string(), "The other."),
    runs=(pa.int64(), "How many runs both scored."),
    agreement=(pa.float64(), "The share of them with equal scores."),
    kappa=(pa.float64(), f"Cohen's kappa. {_UNDEFINED}"),
)
_DISAGREEMENTS = described(
    "One row per run and criterion on which reviewers differ, until somebody adjudicates.",
    run_id=(pa.string(), "The run, as in `eval_records`."),
    criterion=_CRITERION,
    reviewers=(pa.list_(pa.string()), "Who scored it, by name."),
    scores=(pa.list_(pa.float64()), "Their scores, in the same order."),
    spread=(pa.float64(), "The highest score minus the lowest."),
)

_SHARED_SCORES = """
create or replace temp table shared_scores as
with scores as not materialized (
    from human_labels where score is not null and not adjudicated
),

items as (
    select
        run_id,
        criterion,
        row_number() over () as item,
        strftime(max(coalesce(labeled_at, loaded_at)), '%Y-%m') as last_month,
    from scores
    semi join agent_runs using (run_id)
    group by run_id, criterion
    having count(*) > 1
)

select item, criterion, last_month, reviewer, score
from scores
inner join items using (run_id, criterion);

create or replace temp table score_pairs as
select unnest(['all', last_month]) as month, * exclude (last_month)
from (
    select one.criterion, one.last_month, one.reviewer, other.reviewer as other_reviewer,
        one.score, other.score as other_score, count(*) as runs,
    from shared_scores as one
    inner join shared_scores as other using (item)
    where one.reviewer < other.reviewer
    group by all
)
"""

_SCORES_BY_MONTH = """
with equal_shares as (
    select criterion, month, sum(if(score = other_score, runs, 0)) / sum(runs) as share
    from score_pairs
    group by all
),

months as (
    select criterion, month, count(distinct reviewer) as reviewers, list(item) as items,
        list(score) as scores,
    from (select *, unnest(['all', last_month]) as month from shared_scores)
    group by criterion, month
)

select criterion, month, reviewers, share, items, scores
from months
inner join equal_shares using (criterion, month)
"""

_SCORES_BY_PAIR = """
select criterion, month, reviewer, other_reviewer, list(score), list(other_score), list(runs)
from score_pairs
group by all
order by criterion, month, reviewer, other_reviewer
"""

# The raw labels include those that have been withdrawn.
_LABELLED_CHANGES = f"from raw.labels semi join {CHANGED_RUNS} using (run_id) limit 1"


def disagreements_in(labels: str) -> str:
    """The query for `label_disagreements`, over a table with the columns of `human_labels`."""
    return f"""
    select
        run_id,
        criterion,
        list(reviewer order by reviewer) filter (score is not null) as reviewers,
        list(score order by reviewer) filter (score is not null) as scores,
        max(score) - min(score) as spread,
    from {labels}
    semi join (
        select run_id, criterion
        from {labels}
        group by all
        having min(score) < max(score) and not bool_or(adjudicated)
    ) using (run_id, criterion)
    semi join agent_runs using (run_id)
    group by run_id, criterion
    order by spread desc, md5(run_id), criterion -- ids in their own order would group versions
    """


def write_agreement(db: Connection) -> int:
    """Bring the three tables up to date. Returns how many disagreements wait."""
    if not is_incremental(db) or db.execute(_LABELLED_CHANGES).fetchall():
        _write_tables(db)
    [(waiting,)] = db.execute("select count(*) from label_disagreements").fetchall()
    return int(waiting)


def _write_tables(db: Connection) -> None:
    db.execute(_SHARED_SCORES)
    for name, schema, rows in (
        ("reviewer_agreement", _AGREEMENT, _alphas(db)),
        ("reviewer_pairs", _PAIRS, _kappas(db)),
    ):
        records = [dict(zip(schema.names, row, strict=True)) for row in rows]
        replace_table(db, name, pa.Table.from_pylist(records, schema))
    disagreements = db.sql(disagreements_in("human_labels")).to_arrow_table()
    replace_table(db, "label_disagreements", disagreements.cast(_DISAGREEMENTS))


def _alphas(db: Connection) -> Iterator[tuple[Any, ...]]:
    table = db.sql(_SCORES_BY_MONTH).to_arrow_table()
    table = table.sort_by([("criterion", "ascending"), ("month", "ascending")])
    for *cells, listed_items, listed_scores in zip(*table.columns, strict=True):
        criterion, month, reviewers, share = (cell.as_py() for cell in cells)
        items, scores = group_codes(listed_items.values), listed_scores.values.to_numpy()
        alphas = (krippendorff_alpha(items, scores, level=level) for level in _LEVELS)
        yield criterion, month, int(items.max()) + 1, reviewers, share, *alphas


def _kappas(db: Connection) -> Iterator[tuple[Any, ...]]:
    for *group, scores, other_scores, runs in db.execute(_SCORES_BY_PAIR).fetchall():
        found = cohen_kappa(np.repeat(scores, runs), np.repeat(other_scores, runs))
        yield (*group, found.pairs, found.agreement, found.kappa)
