"""`paired_deltas`: how each metric changed from a baseline to a candidate, by cohort."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evalhouse.analyse.deltas.production import production_cells
from evalhouse.analyse.deltas.production_summaries import ProductionSummary, Stint, summarise
from evalhouse.analyse.deltas.suite import SuiteComparison
from evalhouse.analyse.deltas.summaries import OfRuns
from evalhouse.analyse.deltas.tables import DELTAS, Cell, in_order, tabulate
from evalhouse.analyse.deltas.tallies.reading import Tallied
from evalhouse.analyse.deltas.tallies.writing import tally
from evalhouse.analyse.metrics import Metric, catalog, stored_name
from evalhouse.analyse.pairing.populations import Population, Scores
from evalhouse.analyse.pairing.runs import Runs, numbered_runs
from evalhouse.analyse.pairing.selection import ALL, DAY, populations_of, versions_of
from evalhouse.analyse.periods.choosing import periods_of
from evalhouse.analyse.periods.period import Periods, run_times
from evalhouse.core.arrays import Floats
from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection


class Pair(NamedTuple):
    baseline: str
    candidate: str
    origin: str


def stints_of(periods: Mapping[tuple[str, str], Periods]) -> set[Stint]:
    return {stint for pair, each in periods.items() for stint in _sides(pair, each)}


def _sides(pair: tuple[str, str], periods: Periods) -> tuple[Stint, Stint]:
    return Stint(pair[0], periods.baseline), Stint(pair[1], periods.candidate)


def _population(runs: Runs, times: Floats, stint: Stint) -> Population | None:
    if (whole := runs.comparable(stint.version, "production")) is None:
        return None
    is_held = stint.period.holds(times)
    cohorts = {cohort: members[is_held[members]] for cohort, members in whole.cohorts.items()}
    return replace(whole, cohorts=cohorts) if len(cohorts[ALL]) else None


class Comparisons:
    """Some pairs' rows. Production is compared through a summary of each side in its period."""

    def __init__(
        self,
        runs: Runs,
        suite_pairs: Collection[Pair],
        periods: Mapping[tuple[str, str], Periods],
        summarised: Collection[Stint],
        tallied: Mapping[Stint, Tallied],
    ) -> None:
        """`periods` has the production pairs. `summarised` is in `runs`, unless it is `tallied`."""
        self._periods, self._tallied = periods, tallied
        listed = [stint for stint in summarised if stint not in tallied]
        times = run_times(runs) if listed else np.empty(0)
        self._production = {stint: _population(runs, times, stint) for stint in listed}
        versions = {version for pair in suite_pairs for version in (pair.baseline, pair.candidate)}
        suite = {version: runs.comparable(version, "suite") for version in versions}
        self._suite = {
            pair: SuiteComparison(baseline, candidate)
            for pair in suite_pairs
            if (baseline := suite[pair.baseline]) and (candidate := suite[pair.candidate])
        }

    def summarise(
        self, metric: Metric, options: list[Scores], *, seed: int
    ) -> dict[Stint, ProductionSummary]:
        found: dict[Stint, ProductionSummary] = {stint: {} for stint in self._production}
        for stint, population in self._production.items():
            if population:
                measurements = (OfRuns(population, metric, scores) for scores in options)
                found[stint] = summarise(measurements, list(population.cohorts), seed=seed)
        for stint, tallied in self._tallied.items():
            cohorts = [cohort for cohort in tallied.sizes if cohort[0] != DAY]
            found[stint] = summarise(tallied.measurements(metric), cohorts, seed=seed)
        return found

    def cells(
        self, metric: Metric, options: list[Scores], summaries: Mapping[Stint, ProductionSummary]
    ) -> Iterator[Cell]:
        found = {pair: each.cells(metric, options) for pair, each in self._suite.items()}
        when = {}
        for versions, periods in self._periods.items():
            pair, (before, after) = Pair(*versions, "production"), _sides(versions, periods)
            found[pair] = production_cells(metric, summaries[before], summaries[after])
            when[pair] = periods.columns()
        for pair, cells in found.items():
            shared = pair._asdict() | {"direction": metric.direction} | when.get(pair, {})
            yield from (Cell(shared | cell.row, cell.statistic) for cell in cells)


def deltas(
    db: Connection,
    pairs: Sequence[tuple[str, str]],
    release: Release,
    *,
    only: Collection[str] = (),
    over: Periods | None = None,
) -> pa.Table:
    """Rows for each (baseline, candidate), for every origin in which both have runs.

    Args:
        only: If any are named, the metrics whose rows are needed. Others may come too.
        over: Compare production alone, over these periods. A pair may then name one version twice.
    """
    metrics, seed = list(catalog(db, release.directions).values()), release.seed
    if only:
        names = {*only, *map(stored_name, only)}
        metrics = [metric for metric in metrics if metric.name in names]
    parts: list[pa.Table] = []
    versions, settled = versions_of(pairs), release.settled_before()
    periods = dict.fromkeys(pairs, over) if over else periods_of(db, pairs, settled)
    suite_pairs = [] if over else [Pair(*pair, "suite") for pair in pairs]
    stints = stints_of(periods)
    long = tally(db, {stint.version for stint in stints}, stints, metrics, settled, keeps=False)
    listed = set(populations_of(versions)) - long.populations
    with numbered_runs(db, listed, settled_before=settled, only_comparable=True) as runs:
        comparisons = Comparisons(runs, suite_pairs, periods, stints, long.stints)
        for metric, options in runs.scores_with_crashes(metrics):
            found = comparisons.summarise(metric, options, seed=seed)
            parts += tabulate(comparisons.cells(metric, options, found), DELTAS, seed=seed)
    return in_order(parts, DELTAS)
