"""The published table `incidents`, and its rows as objects."""

from dataclasses import dataclass
from datetime import date, timedelta

import pyarrow as pa

from evalhouse.analyse.incidents.closing import IS_WATCHED
from evalhouse.analyse.incidents.slices import Scale, Slice
from evalhouse.core.storage.connections import Connection, has_table, records
from evalhouse.core.storage.tables import COUNT, FLAG, NUMBER, TEXT, described

TABLE = "incidents"
SCHEMA = described(
    "One row per lasting change for the worse in a metric of production.",
    incident_id=(TEXT, "A hash of its metric and its first day."),
    metric=(TEXT, "The metric of `run_metrics`, or `crashed`."),
    scorer_version=(TEXT, "The judge's version. Empty for a metric that is not a judge's."),
    waited_days=(COUNT, "How long each day waited for an outcome that comes late. Otherwise 0."),
    cohort=(TEXT, "What explains it best: a cohort, a version's column, `tool`, or `all`."),
    cohort_value=(TEXT, "Its value. After a shift in mix, the one whose share grew."),
    other_cohort=(TEXT, "The second of a pair of slices. Null if one explains it as well."),
    other_value=(TEXT, "Its value."),
    is_mix_shift=(FLAG, "Whether other traffic explains most of it. The levels are then overall."),
    status=(
        TEXT,
        "`open`, `recovered`, `settled` after 28 days, or `unmeasured` if values stopped.",
    ),
    started_on=(pa.date32(), "Its first day, in UTC."),
    detected_on=(pa.date32(), "The day whose test raised it."),
    ended_on=(pa.date32(), "Its last day. Null while it is open."),
    scale=(TEXT, "What the levels are: a `rate`, a geometric mean (`log`) or a `plain` mean."),
    before=(NUMBER, "The slice's level on the reference days, in the metric's unit."),
    after=(NUMBER, "Its level during the incident, without the days of a later one."),
    delta=(NUMBER, "After less before."),
    ci_low=(NUMBER, "The lower end of the delta's 95% interval."),
    ci_high=(NUMBER, "Its upper end."),
    runs=(COUNT, "The measured runs behind `after`."),
    reference_from=(pa.date32(), "The first of the reference days."),
    reference_until=(pa.date32(), "The last of them."),
    also_changed=(pa.list_(TEXT), "What else changed then, in words: tools, releases, metrics."),
    example_run_ids=(pa.list_(TEXT), "Up to five of the slice's worst runs, from its first days."),
)


@dataclass(frozen=True, kw_only=True)
class Incident:
    """A row of `incidents`, where the fields are described. `wording.py` has its sentences."""

    incident_id: str
    metric: str
    scorer_version: str
    waited_days: int = 0
    cohort: str
    cohort_value: str
    other_cohort: str | None
    other_value: str | None
    is_mix_shift: bool
    status: str
    started_on: date
    detected_on: date
    ended_on: date | None
    scale: Scale
    before: float
    after: float
    delta: float
    ci_low: float
    ci_high: float
    runs: int
    reference_from: date
    reference_until: date
    also_changed: list[str]
    example_run_ids: list[str]

    @property
    def slices(self) -> list[Slice]:
        other = [(self.other_cohort, self.other_value or "")] if self.other_cohort else []
        return [(self.cohort, self.cohort_value), *other]

    @property
    def first_days(self) -> list[date]:
        """The days that raised it."""
        length = (min(self.detected_on, self.ended_on or date.max) - self.started_on).days + 1
        return [self.started_on + timedelta(n) for n in range(length)]


def read_incidents(db: Connection) -> list[Incident]:
    """Open incidents first, and then the newest. A warehouse of an earlier release has none."""
    if not has_table(db, TABLE):
        return []
    order = "status != 'open', started_on desc, not starts_with(metric, 'outcome.'), metric"
    return [Incident(**row) for row in records(db, f"from {TABLE} order by {order}, incident_id")]


def recent_incidents(db: Connection, days: int = 28) -> list[Incident]:
    """Those that are open, or ended within some days of the newest production run."""
    if not (incidents := read_incidents(db)):
        return []
    [(newest,)] = db.execute(
        f"select max(started_at)::date from eval_records where {IS_WATCHED} and started_at < now()"
    ).fetchall()
    return [
        each
        for each in incidents
        if not each.ended_on or (newest - each.ended_on).days <= days + each.waited_days
    ]
