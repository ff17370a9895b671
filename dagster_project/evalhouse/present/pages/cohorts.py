"""The map of cohorts by metrics."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from evalhouse.present.estimate import Estimate
from evalhouse.present.measures import Measure, Measures
from evalhouse.present.pages.rows import Capped, capped

MOST_COHORTS, MOST_METRICS = 24, 7


@dataclass(frozen=True)
class CohortRow:
    """`cells` has one entry for each of the map's measures, None where nothing was measured."""

    cohort: str
    value: str
    cells: list[Estimate | None]

    @property
    def holds_release(self) -> bool:
        return any(cell and cell.gate and cell.gate.verdict != "pass" for cell in self.cells)


@dataclass(frozen=True)
class CohortMap:
    origin: str
    measures: Capped[Measure]
    rows: Capped[CohortRow]


def cohort_maps(estimates: Sequence[Estimate], measures: Measures) -> list[CohortMap]:
    by_origin = defaultdict(list)
    for each in estimates:
        if each.cohorts:
            by_origin[each.origin].append(each)
    return [_map(origin, cells, measures) for origin, cells in by_origin.items()]


def _map(origin: str, estimates: Sequence[Estimate], measures: Measures) -> CohortMap:
    """What is gated or got worse is what survives the caps."""
    worse = Counter(each.measure for each in estimates if each.word == "worse")
    leading = set(measures.leading)
    ranked = sorted(
        {each.measure for each in estimates},
        key=lambda m: (m.name not in leading, m not in worse, measures.rank(m.name)),
    )
    columns = capped(ranked, MOST_METRICS)
    by_cohort: dict[tuple[str, str], dict[Measure, Estimate]] = defaultdict(dict)
    for each in estimates:
        by_cohort[each.cohorts[0]][each.measure] = each
    rows = [
        CohortRow(*cohort, cells=[cells.get(measure) for measure in columns])
        for cohort, cells in sorted(by_cohort.items())
    ]
    kept = capped(sorted(rows, key=_urgency), MOST_COHORTS)
    sign = -1 if measures.is_lower_better(ranked[0].name) else 1

    def worst_first(row: CohortRow) -> tuple[bool, float]:
        first = row.cells[0]
        return not row.holds_release, sign * first.scaled(first.value) if first else math.inf

    return CohortMap(origin, columns, Capped(sorted(kept, key=worst_first), kept.left_out))


def _urgency(row: CohortRow) -> tuple[int, ...]:
    cells = [cell for cell in row.cells if cell]
    return (
        -row.holds_release,
        -sum(cell.word == "worse" for cell in cells),
        -max((cell.size for cell in cells), default=0),
    )
