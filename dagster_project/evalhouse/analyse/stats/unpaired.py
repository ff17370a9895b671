"""Differences between two independent samples: candidate minus baseline."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from evalhouse.analyse.stats.intervals import Statistic


class Stratum(NamedTuple):
    """One cohort's number of values, and their sum, on each side."""

    baseline_count: int
    baseline_sum: float
    candidate_count: int
    candidate_sum: float

    def without(self, *parts: "Stratum") -> "Stratum":
        """The values that are in none of some parts, which do not overlap."""
        return Stratum._make(total - sum(own) for total, *own in zip(self, *parts, strict=True))


@dataclass(frozen=True)
class Split:
    """Two parts that add up to the change in the overall mean."""

    mix: float
    """The part due to the cohorts' shares changing."""
    within: float
    """The part due to the cohorts' means changing."""
    overlap: float
    """The share of values in cohorts that both sides have, on the side where it is lower."""


def difference(baseline: Statistic, candidate: Statistic) -> Statistic:
    """The difference of two means, quantiles or corrected rates, each drawn on its own."""
    return Statistic(
        candidate.estimate - baseline.estimate,
        "unpaired bootstrap",
        baseline.units + candidate.units,
        candidate.term if baseline.term else None,
        minus=baseline.term,
        least_p=max(baseline.least_p, candidate.least_p),
        limits=(candidate.limits[0] - baseline.limits[1], candidate.limits[1] - baseline.limits[0]),
    )


def split_change(strata: Iterable[Stratum]) -> Split:
    """Kitagawa's (1955) decomposition. A cohort seen on one side only counts as mix."""
    seen = [s for s in strata if s.baseline_count or s.candidate_count]
    baseline_total = sum(s.baseline_count for s in seen)
    candidate_total = sum(s.candidate_count for s in seen)
    mix, within = [], []
    for s in seen:
        pooled = (s.baseline_sum + s.candidate_sum) / (s.baseline_count + s.candidate_count)
        before = s.baseline_sum / s.baseline_count if s.baseline_count else pooled
        after = s.candidate_sum / s.candidate_count if s.candidate_count else pooled
        share_before = s.baseline_count / baseline_total
        share_after = s.candidate_count / candidate_total
        mix.append((share_after - share_before) * (before + after) / 2)
        within.append((after - before) * (share_before + share_after) / 2)
    overlap = min(
        sum(s.baseline_count for s in seen if s.candidate_count) / baseline_total,
        sum(s.candidate_count for s in seen if s.baseline_count) / candidate_total,
    )
    return Split(math.fsum(mix), math.fsum(within), overlap)
