"""Reads the report's estimates from the gates, `paired_deltas` and `eval_aggregates`."""

from dataclasses import replace

from evalhouse.analyse.deltas.comparison import compare_versions, verdict_in_a_word
from evalhouse.analyse.gates.scorecard import Findings
from evalhouse.analyse.gates.tables import row_columns
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.analyse.periods.period import periods_text
from evalhouse.core.config.release import Release
from evalhouse.core.errors import EvalhouseError
from evalhouse.core.storage.connections import Connection, Record, records
from evalhouse.present.estimate import Estimate
from evalhouse.present.measures import Measures

_LEVELS = """
from eval_aggregates
where agent_version = $version and cohort != 'day' and mean is not null
"""


def estimates(
    db: Connection, ruling: Findings, measures: Measures, release: Release
) -> list[Estimate]:
    """The changes from the baseline. If there is none to compare with, the candidate's levels."""
    if found := changes(db, ruling.baseline, ruling.candidate, measures, release):
        return found
    rows = records(db, _LEVELS, version=ruling.candidate)
    levels = [_estimate(row, measures, size=row["measured"], after=row["mean"]) for row in rows]
    return _in_order(levels, measures)


def gated_changes(ruling: Findings, measures: Measures) -> list[Estimate]:
    """The changes that the gates judged, in which gaps and crashes count as the gates say."""
    return [
        replace(
            _change(row_columns(row) | {"direction": row.rule.better}, measures),
            cohorts=row.cohorts,
            gate=row,
        )
        for row in ruling.rows
        if row.delta is not None
    ]


def changes(
    db: Connection, baseline: str | None, candidate: str, measures: Measures, release: Release
) -> list[Estimate]:
    if baseline is None:
        return []
    try:
        rows = compare_versions(db, baseline, candidate, release)
    except EvalhouseError:  # the two have nothing in common, which the gaps report
        return []
    return _in_order([_change(row, measures) for row in rows if row["delta"] is not None], measures)


def _in_order(found: list[Estimate], measures: Measures) -> list[Estimate]:
    return sorted(
        found, key=lambda e: (e.origin != "suite", measures.rank(e.measure.name), e.cohorts)
    )


def _change(row: Record, measures: Measures) -> Estimate:
    size = row["candidate_runs"] if row["tasks"] is None else row["tasks"]
    after = _estimate(row, measures, size=size, after=row["candidate_mean"])
    period = periods_text(row) if row.get("period") else ""
    return replace(
        after,
        before=row["baseline_mean"],
        baseline_size=row["baseline_runs"] if row["tasks"] is None else None,
        word=verdict_in_a_word(row),
        period=period,
    )


def _estimate(row: Record, measures: Measures, *, size: int, after: float) -> Estimate:
    cohort = row["cohort"], row["cohort_value"]
    return Estimate(
        measure=measures[row["metric"]],
        origin=row["origin"],
        cohorts=() if cohort == ALL else (cohort,),
        size=size,
        after=after,
        low=row["ci_low"],
        high=row["ci_high"],
    )
