"""How far the configured judge has come, read from the published warehouse."""

from typing import Any

from evalhouse.core.config import Config
from evalhouse.core.storage.connections import Connection
from evalhouse.enrich.judges.trust import shortfall

_COVERAGE = """
with verdicts as (
    select judge_version, criterion, false as is_pairwise, status, reason from llm_judge_results
    union all
    select judge_version, criterion, true, status, reason from pairwise_verdicts
),

counts as (
    select
        judge_version,
        criterion,
        is_pairwise,
        count(*) filter (status = 'scored') as scored,
        count(*) filter (status = 'abstained') as abstained,
        count(*) filter (status = 'error') as errors,
        count(*) filter (status = 'pending') as pending,
        min(reason) filter (status = 'error') as an_error,
    from verdicts
    where list_contains(?::varchar[], judge_version)
    group by all
)

select counts.*, coalesce(pairs, 0) as labelled, kappa
from counts
left join (from judge_calibration where cohort = 'all') using (judge_version, criterion)
order by is_pairwise, judge_version, criterion
"""


def coverage(db: Connection, config: Config, versions: list[str]) -> list[dict[str, Any]]:
    """A row for each of these versions' criteria."""
    rows: list[dict[str, Any]] = db.sql(_COVERAGE, params=[versions]).to_arrow_table().to_pylist()
    for row in rows:
        lacks = shortfall(db, row["criterion"], row["judge_version"], config)
        row["shortfall"] = None if row["is_pairwise"] else lacks
    return rows
