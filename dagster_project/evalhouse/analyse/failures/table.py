"""The published tables `failure_modes` and `failure_mode_runs`."""

from dataclasses import dataclass
from datetime import date

import pyarrow as pa

from evalhouse.core.storage.connections import Connection, has_table, records
from evalhouse.core.storage.tables import COUNT, FLAG, TEXT, described

TABLE, RUNS_TABLE = "failure_modes", "failure_mode_runs"
SCHEMA = described(
    "One row per kind of failure, in production or in one version's suite runs.",
    mode_id=(TEXT, "A hash of its origin, version, kind and name, so it is the same every night."),
    origin=(TEXT, "`suite` or `production`."),
    agent_version=(TEXT, "The version. Null in production, whose versions are grouped together."),
    kind=(TEXT, "What its runs share, such as `tool_error`. `other` has the runs of no group."),
    name=(TEXT, "The tool, grader, guardrail, ending or defect. Empty if the kind has none."),
    description=(TEXT, "The same in words."),
    also=(pa.list_(TEXT), "Descriptions of other faults that nearly the same runs have."),
    is_model_labelled=(FLAG, "Whether it rests on a judge's word about a sample of the runs."),
    runs=(COUNT, "The failed runs that have it. A run can be in several groups."),
    failed_runs=(COUNT, "All failed runs of its origin and version."),
    sampled_runs=(COUNT, "Those of them that the judge read. Null unless it is model-labelled."),
    successful_runs_with_it=(COUNT, "The successful runs that have it. Null if not looked for."),
    successful_runs=(COUNT, "All successful runs of its origin and version."),
    last_week_runs=(COUNT, "Its runs in production's last 7 days. Null in the suite."),
    former_week_runs=(COUNT, "Its runs in the 7 days before those. Null in the suite."),
    trend=(TEXT, "Its share of runs over the two weeks: `rising`, `falling`, `steady` or null."),
    first_seen_on=(pa.date32(), "The day of its first run, in UTC. Null if none has a time."),
    last_seen_on=(pa.date32(), "The day of its last run."),
    example_run_ids=(pa.list_(TEXT), "Its five newest runs."),
)
RUNS_SCHEMA = described(
    "One row per failure mode and failed run in it.",
    mode_id=(TEXT, "The row of `failure_modes`."),
    run_id=(TEXT, "The run."),
    span_id=(TEXT, "The span that shows what the group shares. Null if that is a lack."),
)


@dataclass(frozen=True, kw_only=True)
class FailureMode:
    """A row of `failure_modes`, where the fields are described."""

    mode_id: str
    origin: str
    agent_version: str | None
    kind: str
    name: str
    description: str
    also: list[str]
    is_model_labelled: bool
    runs: int
    failed_runs: int
    sampled_runs: int | None
    successful_runs_with_it: int | None
    successful_runs: int
    last_week_runs: int | None
    former_week_runs: int | None
    trend: str | None
    first_seen_on: date | None
    last_seen_on: date | None
    example_run_ids: list[str]

    @property
    def trait(self) -> str:
        return f"{self.kind}:{self.name}"


def largest_first(modes: list[FailureMode]) -> list[FailureMode]:
    """The runs that are in no group come last, however many they are."""
    return sorted(modes, key=lambda each: (each.kind == "other", -each.runs, each.mode_id))


def read_failure_modes(db: Connection) -> list[FailureMode]:
    """Largest first. A warehouse of an earlier release has none."""
    rows = records(db, f"from {TABLE}") if has_table(db, TABLE) else []
    return largest_first([FailureMode(**row) for row in rows])
