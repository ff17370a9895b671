"""How often a judge agrees with people, and the runs on which it does not."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalhouse.analyse.calibration.columns import (
    COHORT,
    JUDGE,
    PASS_FAIL,
    estimate,
    rate,
    with_interval,
)
from evalhouse.analyse.stats.agreement import cohen_kappa
from evalhouse.analyse.stats.intervals import Z
from evalhouse.analyse.stats.means import wilson
from evalhouse.core.arrays import Bounds, Floats, Ints
from evalhouse.core.numbering import group_codes
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import COUNT, FLAG, NUMBER, TEXT, described

CALIBRATION = described(
    "One row per judge version, criterion and cohort. The criterion `all` pools the others.",
    **JUDGE,
    **COHORT,
    pairs=(COUNT, "The rows of `judge_label_pairs`: a score and a human label for the same run."),
    **with_interval("agreement", "The share of pairs with equal grades."),
    **with_interval("kappa", "Cohen's kappa. Null if both always gave the same one grade."),
    **with_interval(
        "false_pass_rate", "Of the runs that people failed, the share that the judge passed."
    ),
    **with_interval(
        "false_fail_rate", "Of the runs that people passed, the share that the judge failed."
    ),
    **with_interval("rank_correlation", "Spearman's. Null if the scores are only 0 and 1."),
    too_high_count=(COUNT, "Pairs in which the judge's grade is the higher."),
    too_low_count=(COUNT, "Pairs in which it is the lower."),
    sampled_pairs=(COUNT, "Pairs whose run the review queue drew, with a known probability."),
    is_representative=(FLAG, "False if any label is on a run that the queue did not draw."),
    weighted_agreement=(
        NUMBER,
        "Agreement on the sampled pairs, weighted to undo the queue's taste for hard runs.",
    ),
)
DISAGREEMENTS = described(
    "One row per judge version, criterion, cohort and direction in which it differs from people.",
    **JUDGE,
    **COHORT,
    direction=(TEXT, "`too_high`, as in a false pass, or `too_low`."),
    runs=(COUNT, "How many runs differ in this direction."),
    pairs=(COUNT, "How many were compared."),
    is_systematic=(
        FLAG,
        "Whether this direction is clearly more common than the other, or than outside the cohort.",
    ),
    run_ids=(pa.list_(TEXT), "Those runs."),
)

_PAIRS = """
create or replace temp table calibrated as
select
    row_number() over (order by judge_version, criterion, run_id) - 1 as pair,
    judge_label_pairs.*,
    coalesce(1 / inclusion_probability, 0) as weight,
from judge_label_pairs
left join review_queue using (run_id)
"""
_SLICES = """
with slices as (
    select pair, 'all' as cohort, 'all' as cohort_value, judge_version, criterion
    from calibrated
    semi join agent_runs using (run_id)
    union all
    select pair, 'agent_version', agent_version, judge_version, criterion
    from calibrated
    inner join agent_runs using (run_id)
    union all
    select pair, cohort, cohort_value, judge_version, criterion
    from calibrated
    inner join run_cohorts using (run_id)
    where cohort not in ('day', 'agent_version') and cohort_value is not null
),

sliced as (
    from slices
    union all
    select * replace ('all' as criterion) from slices where criterion != 'all'
)

select judge_version, criterion, cohort, cohort_value, list(pair) as members
from sliced
group by judge_version, criterion, cohort, cohort_value
order by judge_version, criterion, cohort != 'all', cohort, cohort_value
"""


@dataclass(frozen=True)
class _Pairs:
    """Pairs of a judge's score and a label. Each array has an entry for each pair."""

    judge_score: Floats
    human_score: Floats
    judge_grade: Floats
    human_grade: Floats
    weight: Floats

    def __getitem__(self, members: Ints) -> "_Pairs":
        return _Pairs(*(values[members] for values in vars(self).values()))


def calibration(db: Connection, scales: Mapping[str, Bounds]) -> tuple[pa.Table, pa.Table]:
    """The rows of `judge_calibration` and of `judge_disagreements`."""
    db.execute(_PAIRS)
    table = db.sql("from calibrated order by pair").to_arrow_table()
    pairs = _Pairs(**{name: table[name].to_numpy() for name in _Pairs.__dataclass_fields__})
    run_ids = table["run_id"].combine_chunks()
    graded = pa.array([name for name, scale in scales.items() if scale != PASS_FAIL], pa.string())
    is_graded = pc.is_in(table["criterion"], graded).to_numpy()
    slices = db.sql(_SLICES).to_arrow_table()
    rows, disagreements = [], []
    overall: dict[str, Any] = {}
    for key, listed in zip(
        slices.drop_columns("members").to_pylist(), slices["members"], strict=True
    ):
        members = np.sort(listed.values.to_numpy())
        row = key | _figures(pairs[members], is_graded=bool(is_graded[members].any()))
        overall = row if key["cohort"] == "all" else overall
        rows.append(row)
        if key["criterion"] != "all":
            gaps = pairs.judge_grade[members] - pairs.human_grade[members]
            disagreements += [
                key | each | {"run_ids": run_ids.take(members[is_behind]).to_pylist()}
                for each, is_behind in _disagreements(gaps, overall)
            ]
    return pa.Table.from_pylist(rows, CALIBRATION), pa.Table.from_pylist(
        disagreements, DISAGREEMENTS
    )


def _figures(pairs: _Pairs, *, is_graded: bool) -> dict[str, Any]:
    judge, human, count = pairs.judge_grade, pairs.human_grade, len(pairs.weight)
    is_agreed, too_high, too_low = judge == human, judge > human, judge < human
    row: dict[str, Any] = {
        "pairs": count,
        **rate("agreement", int(is_agreed.sum()), count),
        **_kappa(judge, human),
        "too_high_count": int(too_high.sum()),
        "too_low_count": int(too_low.sum()),
        "sampled_pairs": int(np.count_nonzero(pairs.weight)),
        "is_representative": bool(pairs.weight.all()),
    }
    if pairs.weight.any():
        row["weighted_agreement"] = float(np.average(is_agreed, weights=pairs.weight))
    if not is_graded:
        for name, truth, verdict in (("false_pass_rate", 0, 1), ("false_fail_rate", 1, 0)):
            given = judge[human == truth]
            row |= rate(name, int((given == verdict).sum()), len(given))
    if is_graded or not np.isin([pairs.judge_score, human], PASS_FAIL).all():
        row |= _spearman(pairs.judge_score, pairs.human_score)
    return row


def _kappa(judge: Floats, human: Floats) -> dict[str, float]:
    """Cohen's kappa, with Wilson's interval for the agreement and chance held fixed.

    Unlike the usual standard error, it does not shrink to nothing when every pair agrees.
    """
    kappa = cohen_kappa(judge, human).kappa
    if kappa is None:
        return {}
    count, codes = len(judge), group_codes(np.concatenate((judge, human)))
    shares = [np.bincount(side, minlength=codes.max() + 1) / count for side in np.split(codes, 2)]
    chance = float(shares[0] @ shares[1])
    agreed = int((judge == human).sum())
    low, high = ((end - chance) / (1 - chance) for end in wilson(agreed, count))
    return estimate("kappa", kappa, (max(low, -1.0), high))


def _spearman(judge: Floats, human: Floats) -> dict[str, float]:
    """Spearman's rho, with Fisher's interval and the variance of Bonett and Wright (2000)."""
    if np.ptp(judge) == 0 or np.ptp(human) == 0:
        return {}
    rho = float(np.corrcoef(_ranks(judge), _ranks(human))[0, 1])
    if len(judge) <= 3:
        return estimate("rank_correlation", rho, (-1.0, 1.0))
    nearest = 1 - 1 / len(judge) ** 2  # so that a perfect order still has an interval
    centre = math.atanh(min(max(rho, -nearest), nearest))
    half = Z * math.sqrt((1 + rho**2 / 2) / (len(judge) - 3))
    ends = min(math.tanh(centre - half), rho), max(math.tanh(centre + half), rho)
    return estimate("rank_correlation", rho, ends)


def _ranks(values: Floats) -> Floats:
    _, kinds, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = np.cumsum(counts) - counts / 2
    return ranks[kinds]


def _disagreements(gaps: Floats, overall: dict[str, Any]) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each direction's cells, with a mask of its pairs. `overall` is the row of all cohorts."""
    for direction, is_behind in (("too_high", gaps > 0), ("too_low", gaps < 0)):
        if runs := int(is_behind.sum()):
            is_lopsided = wilson(runs, int(np.count_nonzero(gaps)))[0] > 0.5
            elsewhere = overall[f"{direction}_count"] - runs, overall["pairs"] - len(gaps)
            is_local = elsewhere[1] > 0 and wilson(runs, len(gaps))[0] > wilson(*elsewhere)[1]
            cells = {"direction": direction, "runs": runs, "pairs": len(gaps)}
            yield cells | {"is_systematic": is_lopsided or is_local}, is_behind
