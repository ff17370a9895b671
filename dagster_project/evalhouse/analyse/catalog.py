"""The table `metric_catalog`: each metric's facts, stored so that no command scans its values."""

from collections.abc import Mapping

import pyarrow as pa

from evalhouse.analyse.metrics import CATALOG, Metric, catalog
from evalhouse.core.config.release import Release
from evalhouse.core.storage.connections import Connection, has_table
from evalhouse.core.storage.tables import described, replace_table

_SCHEMA = described(
    "One row per metric of `run_metrics`, with what all its values say of it.",
    metric=(pa.string(), "Its name."),
    is_bounded=(pa.bool_(), "Whether it is taken to lie between 0 and 1."),
    is_pass_fail=(pa.bool_(), "Whether it is bounded, and every value is 0 or 1."),
    has_negative=(pa.bool_(), "Whether any value is below 0."),
    scorer_versions=(pa.list_(pa.string()), "Who scored it, the most preferred judge first."),
    direction=(pa.string(), "Which way is better: higher or lower. Null when unknown."),
)


def stored_catalog(db: Connection, release: Release) -> dict[str, Metric]:
    """The metrics to analyse, by name. A build's first call finds them, and stores the table."""
    gated = {gate.metric for gate in release.gates}
    metrics = {
        name: metric
        for name, metric in catalog(db, release.directions).items()
        if name in gated or not metric.repeats_a_verdict
    }
    if not has_table(db, CATALOG):
        replace_table(db, CATALOG, catalog_table(metrics))
    return metrics


def catalog_table(metrics: Mapping[str, Metric]) -> pa.Table:
    rows = [
        (m.name, bool(m.bounds), m.is_pass_fail, m.has_negative, m.scorer_versions, m.direction)
        for m in metrics.values()
    ]
    return pa.Table.from_pylist([dict(zip(_SCHEMA.names, r, strict=True)) for r in rows], _SCHEMA)
