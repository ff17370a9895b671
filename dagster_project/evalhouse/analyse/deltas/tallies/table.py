"""The table `internal.tallies`."""

import pyarrow as pa

from evalhouse.core.storage.tables import COUNT, FLAG, NUMBER, TEXT, described

NAME = "tallies"
TABLE = f"internal.{NAME}"
SCHEMA = described(
    "One row per lot of a long production version, metric, scorer and cohort value.",
    agent_version=(TEXT, "The agent version."),
    lot_id=(TEXT, "A hash of the ids of the lot's runs."),
    metric=(TEXT, "A metric of run_metrics. Null for the row that counts the cohort's runs."),
    scorer_version=(TEXT, "As in `paired_deltas`."),
    has_failed_crashes=(FLAG, "Whether a crash without a value has 0. Null if there is none."),
    cohort=(TEXT, "The attribute that the runs are sliced by, or 'all'."),
    cohort_value=(TEXT, "The attribute's value, or 'all'."),
    runs=(COUNT, "The runs that have a value."),
    crashed=(COUNT, "Those of them that crashed."),
    lowest=(NUMBER, "The lowest value."),
    highest=(NUMBER, "The highest value."),
    sums=(pa.list_(NUMBER), "Each kind of unit's sum. With quantiles, all values, unit by unit."),
    sizes=(pa.list_(pa.int32()), "Each kind's number of values. With quantiles, each unit's."),
    counts=(pa.list_(pa.int32()), "How many units are of each kind. With quantiles, empty."),
)
