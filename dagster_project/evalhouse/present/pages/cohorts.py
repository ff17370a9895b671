"""The map of cohorts by metrics."""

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
    size_text: str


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
        CohortRow(
            *cohort,
            cells=[cells.get(measure) for measure in columns],
            size_text=max(cells.values(), key=lambda cell: cell.size).size_text,
        )
        for cohort, cells in sorted(by_cohort.items())
    ]
    return CohortMap(origin, columns, capped(sorted(rows, key=_urgency), MOST_COHORTS))


def _urgency(row: CohortRow) -> tuple[int, ...]:
    cells = [cell for cell in row.cells if cell]
    return (
        -sum(cell.gate is not None for cell in cells),
        -sum(cell.word == "worse" for cell in cells),
        -max((cell.size for cell in cells), default=0),
    )
