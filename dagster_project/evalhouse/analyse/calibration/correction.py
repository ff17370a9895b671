"""Each agent version's human-corrected rates, and the differences between versions."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from evalhouse.analyse.calibration.columns import INTERVAL, JUDGE, VERSIONS
from evalhouse.analyse.calibration.estimator import Ratings, corrected
from evalhouse.analyse.calibration.ratings import read_ratings
from evalhouse.analyse.stats.intervals import Statistic, intervals
from evalhouse.analyse.stats.unpaired import difference
from evalhouse.core.arrays import Bounds
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import COUNT, FLAG, NUMBER, TEXT, described

_ORIGIN = (TEXT, "`suite` or `production`.")
RATES = described(
    "One row per judge version, criterion, agent version and origin.",
    **JUDGE,
    agent_version=(TEXT, "The agent version."),
    origin=_ORIGIN,
    runs=(COUNT, "Its runs, but for those in `replaced_runs`."),
    judged_runs=(COUNT, "The runs in the judge's sample that have a score."),
    judge_rate=(NUMBER, "Their mean score, uncorrected. Null if there are none."),
    is_corrected=(FLAG, "Whether there are sampled labels to correct it with."),
    corrected_rate=(NUMBER, "The mean that people would have given. Null if not corrected."),
    **INTERVAL,
    covered_runs=(COUNT, "The runs that it describes: those that had a chance of a label."),
    sampled_labels=(COUNT, "Labels on runs that the review queue drew."),
    other_labels=(COUNT, "Labels with no known probability. They say nothing about other runs."),
)
DELTAS = described(
    "One row per judge version, criterion, origin and pair of agent versions with sampled labels.",
    **JUDGE,
    **VERSIONS,
    origin=_ORIGIN,
    baseline_rate=(NUMBER, "The corrected rate. For the suite, on the tasks that both ran."),
    candidate_rate=(NUMBER, "The same, for the candidate."),
    delta=(NUMBER, "Candidate minus baseline."),
    **INTERVAL,
    sampled_labels=(COUNT, "The labels behind it, on both sides together."),
)

_JUDGE_RATES = """
with counted_runs as not materialized (
    from agent_runs anti join replaced_runs using (run_id)
),

populations as (
    select agent_version, origin, count(*) as runs from counted_runs group by all
),

labels as (
    select metric[len('human.') + 1:] as criterion, agent_version, origin, count(*) as labels
    from run_metrics
    inner join counted_runs using (run_id)
    where starts_with(metric, 'human.') and value is not null
    group by all
),

scores as (
    select judge_version, criterion, agent_version, origin, score, count_if(is_sampled) as runs
    from llm_judge_results
    inner join counted_runs using (run_id)
    where isfinite(score)
    group by all
),

judged as (
    select
        judge_version,
        criterion,
        agent_version,
        origin,
        sum(runs)::bigint as judged_runs,
        -- An exact sum, so that row order cannot move the last digit.
        sum(try_cast(score as decimal(38, 12)) * runs::bigint) filter (runs > 0)::double
            / judged_runs as judge_rate,
    from scores
    group by all
)

select
    judged.*,
    runs,
    false as is_corrected,
    0 as sampled_labels,
    coalesce(labels, 0) as other_labels,
from judged
inner join populations using (agent_version, origin)
left join labels using (criterion, agent_version, origin)
order by judge_version, criterion, agent_version, origin
"""

_CORRECTABLE = """
select criterion, judge_version
from judge_versions
semi join (from human_labels semi join review_queue using (run_id)) using (criterion)
order by all
"""

_Row = dict[str, Any]


def corrections(
    db: Connection, scales: Mapping[str, Bounds], pairs: Sequence[tuple[str, str]], *, seed: int
) -> tuple[pa.Table, pa.Table]:
    """The rows of `corrected_rates` and of `corrected_deltas`."""
    rates = db.sql(_JUDGE_RATES).to_arrow_table().to_pylist()
    deltas: list[_Row] = []
    estimates: list[tuple[_Row, Statistic]] = []
    correctable = db.execute(_CORRECTABLE).fetchall()
    for criterion, version, ratings_of in read_ratings(db, correctable):
        key = {"criterion": criterion, "judge_version": version}
        rows = {(r["agent_version"], r["origin"]): r for r in rates if key.items() <= r.items()}
        if not (populations := {each: ratings_of[each] for each in rows if each in ratings_of}):
            continue
        scale = scales[criterion]
        for population, ratings in populations.items():
            if statistic := corrected(ratings, scale):
                row = rows[population]
                row.update(is_corrected=True, corrected_rate=statistic.estimate)
                row.update(covered_runs=int(ratings.is_covered.sum()))
                row.update(sampled_labels=statistic.units)
                row["other_labels"] -= statistic.units
                estimates.append((row, statistic))
        for row, statistic in _differences(populations, pairs, scale):
            deltas.append(key | row)
            estimates.append((deltas[-1], statistic))
    found = intervals([statistic for _, statistic in estimates], seed=seed)
    for (row, _), interval in zip(estimates, found, strict=True):
        row.update(ci_low=interval.low, ci_high=interval.high)
    return pa.Table.from_pylist(rates, RATES), pa.Table.from_pylist(deltas, DELTAS)


def _differences(
    populations: Mapping[tuple[str, str], Ratings],
    pairs: Sequence[tuple[str, str]],
    scale: Bounds,
) -> Iterator[tuple[_Row, Statistic]]:
    for (baseline, candidate), origin in product(pairs, ("suite", "production")):
        if not {(baseline, origin), (candidate, origin)} <= populations.keys():
            continue
        sides = populations[baseline, origin], populations[candidate, origin]
        covered = [side.unit[side.is_covered] for side in sides]
        shared = covered[0][np.isin(covered[0], covered[1])] if origin == "suite" else None
        before, after = (
            corrected(side if shared is None else side[np.isin(side.unit, shared)], scale)
            for side in sides
        )
        if before and after:
            statistic = difference(before, after)
            row: _Row = {"baseline": baseline, "candidate": candidate, "origin": origin}
            row.update(baseline_rate=before.estimate, candidate_rate=after.estimate)
            yield row | {"delta": statistic.estimate, "sampled_labels": statistic.units}, statistic
