"""The leading metrics over versions and over days."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import product

from evalhouse.core.storage.connections import Connection, Record, records
from evalhouse.present.measures import Measure, Measures
from evalhouse.present.pages.geometry import Axis, axis_over
from evalhouse.present.pages.verdict import Ruling

MOST_CHARTS, MOST_VERSIONS, MOST_DAYS, MOST_LINES = 4, 12, 60, 4

_POINTS = """
select origin, metric, agent_version, try_cast(cohort_value as date) as day, measured, mean,
    ci_low, ci_high, scorer_version
from eval_aggregates
where cohort = $cohort and list_contains($metrics, metric) and mean is not null
    and (cohort = 'all' or day is not null)
"""

Series = dict[int, Record]
"""Rows of `eval_aggregates`, by their place on the chart's axis of versions or days."""


@dataclass(frozen=True)
class Chart:
    measure: Measure
    series: dict[str, Series]
    axis: Axis


@dataclass(frozen=True)
class Trend:
    """Charts of one origin with the same `labels` along them, and the same `lines` in them."""

    origin: str
    labels: list[str]
    lines: list[str]
    charts: list[Chart]
    labels_left_out: int
    lines_left_out: int = 0

    def table(self) -> Iterator[tuple[str, str, list[Record | None]]]:
        """Each label and line that has a value, with its point in each chart."""
        for (position, label), line in product(enumerate(self.labels), self.lines):
            points = [chart.series.get(line, {}).get(position) for chart in self.charts]
            if any(points):
                yield label, line, points


def by_version(
    db: Connection, ruling: Ruling, measures: Measures, versions: Sequence[str]
) -> Trend | None:
    """The pair and the newest others, on the suite if several ran it. None for a lone version."""
    points = records(db, _POINTS, cohort="all", metrics=measures.leading)
    for origin in ("suite", "production"):
        own = [point for point in points if point["origin"] == origin]
        present = {point["agent_version"] for point in own}
        if len(present) > 1:
            kept = _pair_first(ruling, [v for v in reversed(versions) if v in present])
            labels = [version for version in versions if version in kept[:MOST_VERSIONS]]
            placed = [
                ("", labels.index(point["agent_version"]), point)
                for point in own
                if point["agent_version"] in labels
            ]
            return Trend(origin, labels, [""], _charts(placed, measures), len(kept) - len(labels))
    return None


def by_day(db: Connection, ruling: Ruling, measures: Measures) -> Trend | None:
    """A line for each version, in production if it has several days. None for a single day."""
    points = records(db, _POINTS, cohort="day", metrics=measures.leading)
    for origin in ("production", "suite"):
        own = [point for point in points if point["origin"] == origin]
        if len(days := {point["day"] for point in own}) > 1:
            recent = {day for day in days if (max(days) - day).days < MOST_DAYS}
            first, own = min(recent), [point for point in own if point["day"] in recent]
            own.sort(key=lambda point: (point["day"], point["agent_version"]), reverse=True)
            lines = _pair_first(ruling, [point["agent_version"] for point in own])
            placed = [
                (point["agent_version"], (point["day"] - first).days, point)
                for point in own
                if point["agent_version"] in lines[:MOST_LINES]
            ]
            labels = [str(first + timedelta(n)) for n in range((max(days) - first).days + 1)]
            charts = _charts(placed, measures, with_intervals=False)
            left_out = len(days - recent), len(lines[MOST_LINES:])
            return Trend(origin, labels, lines[:MOST_LINES], charts, *left_out)
    return None


def _pair_first(ruling: Ruling, versions: Sequence[str]) -> list[str]:
    return sorted(
        dict.fromkeys(versions), key=lambda v: (v != ruling.candidate, v != ruling.baseline)
    )


def _charts(
    placed: Sequence[tuple[str, int, Record]], measures: Measures, *, with_intervals: bool = True
) -> list[Chart]:
    """Metrics that never move come last. One that several judge versions scored has no trend."""
    by_metric: dict[str, dict[str, Series]] = defaultdict(lambda: defaultdict(dict))
    for line, position, point in placed:
        by_metric[point["metric"]][line][position] = point
    columns = ("mean", "ci_low", "ci_high") if with_intervals else ("mean",)
    moving: list[Chart] = []
    flat: list[Chart] = []
    for name in sorted(by_metric, key=measures.rank):
        points = [point for series in by_metric[name].values() for point in series.values()]
        if name.startswith("judge.") and len({point["scorer_version"] for point in points}) > 1:
            continue
        axis = axis_over(point[column] for point in points for column in columns)
        is_flat = len({point["mean"] for point in points}) == 1
        (flat if is_flat else moving).append(Chart(measures[name], dict(by_metric[name]), axis))
    return (moving + flat)[:MOST_CHARTS]
