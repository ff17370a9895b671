"""`paired_deltas`: how each metric changed from a baseline to a candidate, by cohort."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import pyarrow as pa

from evalhouse.analyse.deltas.production import production_cells
from evalhouse.analyse.deltas.production_summaries import ProductionSummary, summarise
from evalhouse.analyse.deltas.suite import SuiteComparison
from evalhouse.analyse.deltas.tables import DELTAS, Cell, in_order, tabulate
from evalhouse.analyse.metrics import Metric, catalog, stored_name
from evalhouse.analyse.pairing.populations import Scores
from evalhouse.analyse.pairing.runs import Runs, numbered_runs
from evalhouse.analyse.pairing.selection import ORIGINS, populations_of, versions_of
from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection


class Pair(NamedTuple):
    baseline: str
    candidate: str
    origin: str


class Comparisons:
    """Some pairs' rows. Production is compared through one summary of each version."""

    def __init__(self, runs: Runs, pairs: Collection[Pair], summarised: Collection[str]) -> None:
        """`summarised` are the versions whose production runs are to be summarised from `runs`."""
        self._production_pairs = [pair for pair in pairs if pair.origin == "production"]
        settled = (runs.comparable(version, "production") for version in summarised)
        self._production = [population for population in settled if population]
        suite_pairs = [pair for pair in pairs if pair.origin == "suite"]
        versions = {version for pair in suite_pairs for version in (pair.baseline, pair.candidate)}
        suite = {version: runs.comparable(version, "suite") for version in versions}
        self._suite = {
            pair: SuiteComparison(baseline, candidate)
            for pair in suite_pairs
            if (baseline := suite[pair.baseline]) and (candidate := suite[pair.candidate])
        }

    def summarise(
        self, metric: Metric, options: list[Scores], *, seed: int
    ) -> dict[str, ProductionSummary]:
        return {
            population.version: summarise(population, metric, options, seed=seed)
            for population in self._production
        }

    def cells(
        self, metric: Metric, options: list[Scores], summaries: Mapping[str, ProductionSummary]
    ) -> Iterator[Cell]:
        found = {pair: each.cells(metric, options) for pair, each in self._suite.items()}
        for pair in self._production_pairs:
            if pair.baseline in summaries and pair.candidate in summaries:
                found[pair] = production_cells(
                    metric, summaries[pair.baseline], summaries[pair.candidate]
                )
        for pair, cells in found.items():
            shared = pair._asdict() | {"direction": metric.direction}
            yield from (Cell(shared | cell.row, cell.statistic) for cell in cells)


def deltas(
    db: Connection,
    pairs: Sequence[tuple[str, str]],
    release: Release,
    *,
    only: Collection[str] = (),
) -> pa.Table:
    """Rows for each (baseline, candidate), for every origin in which both have runs.

    Args:
        only: If any are named, the metrics whose rows are needed. Others may come too.
    """
    metrics, seed = list(catalog(db, release.directions).values()), release.seed
    if only:
        names = {*only, *map(stored_name, only)}
        metrics = [metric for metric in metrics if metric.name in names]
    parts: list[pa.Table] = []
    versions, settled = versions_of(pairs), release.settled_before()
    with numbered_runs(
        db, populations_of(versions), settled_before=settled, only_comparable=True
    ) as runs:
        wanted = {Pair(*pair, origin) for pair in pairs for origin in ORIGINS}
        comparisons = Comparisons(runs, wanted, versions)
        for metric, options in runs.scores_with_crashes(metrics):
            found = comparisons.summarise(metric, options, seed=seed)
            parts += tabulate(comparisons.cells(metric, options, found), DELTAS, seed=seed)
    return in_order(parts, DELTAS)
