"""`production_summaries`: all that a comparison needs of one version in one period.

The sides of an unpaired difference are drawn apart. So a version that has left production is
compared with later ones without its values being read again, as long as its period stays.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from evalhouse.analyse.deltas.summaries import Measurement
from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.pairing.selection import Cohort
from evalhouse.analyse.periods.period import Period
from evalhouse.analyse.stats.intervals import Statistic
from evalhouse.analyse.stats.quantiles import QuantileTerm
from evalhouse.analyse.stats.resampling import MeanTerm, PooledMean, Term
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import COUNT, NUMBER, TEXT, described

TABLE = "production_summaries"
_NUMBERS = pa.list_(NUMBER)
SCHEMA = described(
    "What later builds need of a version's settled production runs, to compare it without reading "
    "them. One row per version, period, scorer, cohort value and statistic. "
    "Query `paired_deltas` instead.",
    agent_version=(TEXT, "The agent version."),
    period_id=(TEXT, "A hash of the period in which the runs lie."),
    metric=(TEXT, "A metric of run_metrics."),
    scorer_version=(TEXT, "As in `paired_deltas`."),
    cohort=(TEXT, "The attribute that the runs are sliced by, or 'all'."),
    cohort_value=(TEXT, "The attribute's value, or 'all'."),
    name=(TEXT, "The metric itself for its mean, or one of its quantiles."),
    measured=(COUNT, "Runs that have a value."),
    clusters=(COUNT, "The conversations or runs that those form."),
    estimate=(NUMBER, "The mean or quantile."),
    limits=(_NUMBERS, "The lowest and highest that it could be."),
    terms=(_NUMBERS, "A mean's residuals, or the values around a quantile. Null if too few."),
    sizes=(_NUMBERS, "For a mean, the runs behind each residual."),
    counts=(_NUMBERS, "The units that share each residual, or lie above and below the quantile."),
    first_rank=(COUNT, "For a quantile, how many values lie below `terms`."),
)

Measures = dict[tuple[Cohort, str], tuple[int, Statistic]]
"""The runs measured and their statistic, by cohort and name, where there are any."""
ProductionSummary = dict[str, Measures]
"""One version's measures of one metric, by each scorer that has any."""


class Stint(NamedTuple):
    """One side of a comparison: a version's production runs in a period."""

    version: str
    period: Period

    @property
    def key(self) -> tuple[str, str]:
        """Its `agent_version` and `period_id`."""
        return self.version, hashlib.sha256(np.array(self.period.spans).tobytes()).hexdigest()[:20]


def summarise(
    measurements: Iterable[Measurement], cohorts: Sequence[Cohort], *, seed: int
) -> ProductionSummary:
    """Each scorer's statistics by cohort, condensed to what their draws need."""
    summary: ProductionSummary = defaultdict(dict)
    for each in measurements:
        for cohort, (name, count, found) in each.summaries(cohorts):
            if found:
                condensed = replace(found, term=_condensed(found.term, seed))
                summary[each.scorer_version][cohort, name] = count, condensed
    return dict(summary)


def store(db: Connection, metric: Metric, by_stint: Mapping[Stint, ProductionSummary]) -> None:
    """Add the stints' summaries of one metric."""
    rows = [row for stint, summary in by_stint.items() for row in _rows(stint, metric, summary)]
    if rows:
        db.from_arrow(pa.Table.from_pylist(rows, SCHEMA)).insert_into(TABLE)


def stored_keys(db: Connection) -> set[tuple[str, str]]:
    return set(db.execute(f"select distinct agent_version, period_id from {TABLE}").fetchall())


def forget(db: Connection, keys: Collection[tuple[str, str]]) -> None:
    for key in keys:
        db.execute(f"delete from {TABLE} where agent_version = ? and period_id = ?", key)


def read(
    db: Connection, metric: Metric, stints: Collection[Stint]
) -> dict[Stint, ProductionSummary]:
    if not stints:
        return {}
    by_key: dict[tuple[str, str], ProductionSummary] = {stint.key: {} for stint in stints}
    query = f"from {TABLE} where metric = ? and list_contains(?, [agent_version, period_id])"
    keys = [list(key) for key in by_key]
    for row in db.sql(query, params=[metric.name, keys]).to_arrow_table().to_pylist():
        statistic = Statistic(
            row["estimate"], "stored", row["clusters"], _term(row), limits=tuple(row["limits"])
        )
        summary = by_key[row["agent_version"], row["period_id"]]
        measures = summary.setdefault(row["scorer_version"], {})
        measures[(row["cohort"], row["cohort_value"]), row["name"]] = row["measured"], statistic
    return {stint: by_key[stint.key] for stint in stints}


def _condensed(term: Term | None, seed: int) -> Term | None:
    if isinstance(term, MeanTerm):
        return term.pooled(seed)
    return term.trimmed() if isinstance(term, QuantileTerm) else term


def _rows(stint: Stint, metric: Metric, summary: ProductionSummary) -> Iterator[dict[str, Any]]:
    version, period_id = stint.key
    for scorer, measures in summary.items():
        for ((cohort, value), name), (measured, statistic) in measures.items():
            row: dict[str, Any] = {"agent_version": version, "metric": metric.name, "name": name}
            row.update(scorer_version=scorer, cohort=cohort, cohort_value=value, measured=measured)
            row.update(clusters=statistic.units, estimate=statistic.estimate)
            row.update(period_id=period_id, limits=statistic.limits)
            if isinstance(term := statistic.term, PooledMean):
                row.update(terms=term.residuals, sizes=term.sizes, counts=term.counts)
            elif isinstance(term, QuantileTerm):
                row.update(terms=term.ordered, counts=term.counts, first_rank=term.first)
            yield row


def _term(row: dict[str, Any]) -> Term | None:
    if row["terms"] is None:
        return None
    terms = np.array(row["terms"])
    if row["first_rank"] is None:
        return PooledMean(row["estimate"], terms, np.array(row["sizes"]), row["counts"])
    return QuantileTerm(terms, row["counts"], row["measured"], row["first_rank"])
