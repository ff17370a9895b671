"""Two versions' production runs, compared as independent samples."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from evalhouse.analyse.deltas.production_summaries import ProductionSummary
from evalhouse.analyse.deltas.tables import Cell
from evalhouse.analyse.metrics import Metric
from evalhouse.analyse.pairing.selection import ALL, Cohort
from evalhouse.analyse.stats.unpaired import Stratum, difference, split_change

_ENOUGH_OVERLAP = 0.5
_UNMEASURED = (0, None)


def production_cells(
    metric: Metric, baseline: ProductionSummary, candidate: ProductionSummary
) -> Iterator[Cell]:
    """A metric's rows, by the first scorer that scored both versions, or else either."""
    scorer = max(metric.scorer_labels, key=lambda each: (each in baseline) + (each in candidate))
    sides = baseline.get(scorer, {}), candidate.get(scorer, {})
    strata: dict[Cohort, Stratum] = {}
    overall = None
    for cohort, name in sorted(sides[0].keys() | sides[1].keys()):
        runs_before, before = sides[0].get((cohort, name), _UNMEASURED)
        runs_after, after = sides[1].get((cohort, name), _UNMEASURED)
        statistic = difference(before, after) if before and after else None
        row = {
            "cohort": cohort[0],
            "cohort_value": cohort[1],
            "metric": name,
            "scorer_version": scorer,
            "is_paired": False,
            "baseline_mean": before.estimate if before else None,
            "candidate_mean": after.estimate if after else None,
            "delta": statistic.estimate if statistic else None,
            "baseline_runs": runs_before,
            "candidate_runs": runs_after,
        }
        if name == metric.name:
            strata[cohort] = Stratum(
                runs_before,
                runs_before * before.estimate if before else 0.0,
                runs_after,
                runs_after * after.estimate if after else 0.0,
            )
        if name == metric.name and cohort == ALL and statistic:
            overall = Cell(row, statistic)
        else:
            yield Cell(row, statistic)
    if overall:
        yield Cell(overall.row | mix_columns(strata), overall.statistic)


def mix_columns(strata: dict[Cohort, Stratum]) -> dict[str, Any]:
    """Splits the change by the cohort whose mix explains the most.

    A cohort that merely tells the versions apart, such as the model, would explain everything,
    so cohorts whose values are mostly found on both sides come first.
    """
    by_cohort = defaultdict(list)
    for cohort, stratum in strata.items():
        if cohort != ALL and cohort[0] != "set":  # A run can be in several sets.
            by_cohort[cohort[0]].append(stratum)
    splits = {
        name: split_change([*parts, strata[ALL].without(*parts)])
        for name, parts in by_cohort.items()
    }
    if not splits:
        return {}
    name = max(splits, key=lambda n: (splits[n].overlap >= _ENOUGH_OVERLAP, abs(splits[n].mix)))
    return {"mix": splits[name].mix, "within": splits[name].within, "mix_cohort": name}
