"""Counts the runs that are alike, by day. Groups are found from these sums, and not from runs."""

from datetime import UTC, datetime

import pyarrow as pa

from evalhouse.analyse.failures.traits import RUN_TRAITS
from evalhouse.analyse.pairing.selection import IS_REPLACED
from evalhouse.core.storage.tables import COUNT, FLAG, TEXT, described

PRODUCTION_SUMS = "internal.failure_sums"
"""The sums of production. The suite's are not stored, since its runs can be replaced."""
_EXAMPLE = pa.struct(
    {"started_at": pa.timestamp("us", "UTC"), "shuffle": pa.uint64(), "run_id": TEXT}
)
SUMS_SCHEMA = described(
    "One row per day of production, verdict and set of traits.",
    origin=(TEXT, "`production`."),
    agent_version=(TEXT, "Null, since its versions are grouped together."),
    day=(pa.date32(), "The day, in UTC. Null for runs without a time."),
    is_failed=(FLAG, "Whether the runs failed."),
    traits=(pa.list_(TEXT), "All their traits."),
    runs=(COUNT, "How many they are."),
    examples=(pa.list_(_EXAMPLE), "The newest of them, if they failed."),
)
EXAMPLES = 5
DAY = "(started_at at time zone 'UTC')::date"


def sums_of(runs: str) -> str:
    """The query that sums some rows of `RUN_TRAITS`, and keeps the newest failed ones."""
    return f"""
    select
        origin,
        agent_version,
        {DAY} as day,
        is_failed,
        traits,
        count(*) as runs,
        max(
            {{'started_at': started_at, 'shuffle': hash(run_id), 'run_id': run_id}}, {EXAMPLES}
        ) filter (is_failed) as examples,
    from ({runs})
    group by all
    """


SUITE_RUNS = f"from {RUN_TRAITS} where origin = 'suite' and not {IS_REPLACED}"
PRODUCTION_RUNS = f"from {RUN_TRAITS} where origin = 'production'"


def sums_since(since: datetime | None) -> str:
    """The query for the sums of the runs that count: all, or those that started since some time."""
    if since is None:
        return f"from {PRODUCTION_SUMS} union all {sums_of(SUITE_RUNS)}"
    day, is_since = since.astimezone(UTC).date(), f"started_at >= '{since.isoformat()}'"
    midnight = f"timestamptz '{day} 00:00Z' + interval 24 hours"
    first_day = f"{PRODUCTION_RUNS} and {is_since} and started_at < {midnight}"
    return f"""
    from {PRODUCTION_SUMS} where day > '{day}'
    union all {sums_of(first_day)}
    union all {sums_of(f"{SUITE_RUNS} and {is_since}")}
    """
