"""Which of two agent versions a judge prefers, and how much the order of showing sways it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from evalhouse.analyse.calibration.columns import INTERVAL, JUDGE, VERSIONS, rate, with_interval
from evalhouse.analyse.stats.agreement import cohen_kappa
from evalhouse.analyse.stats.intervals import interval
from evalhouse.analyse.stats.paired import paired_mean
from evalhouse.core.arrays import Floats, Ints, group_sums
from evalhouse.core.numbering import group_codes
from evalhouse.core.storage.connections import Connection
from evalhouse.core.storage.tables import COUNT, NUMBER, TEXT, described

RESULTS = described(
    "One row per judge version, criterion and pair of agent versions that it set side by side.",
    **JUDGE,
    **VERSIONS,
    tasks=(COUNT, "The tasks with a decided pair."),
    pairs=(COUNT, "Pairs of runs with a verdict in every order that was asked."),
    undecided_pairs=(COUNT, "Pairs that lack one."),
    wins=(COUNT, "Pairs in which the candidate came out ahead, over both orders."),
    losses=(COUNT, "Pairs in which the baseline did."),
    ties=(COUNT, "The other pairs, those that flipped included."),
    win_rate=(NUMBER, "The candidate's mean score by task, with a tie as a half."),
    **INTERVAL,
    winner=(TEXT, "The version that is clearly ahead even if it lost every undecided pair."),
    pairs_in_both_orders=(COUNT, "The pairs behind the next columns."),
    **with_interval("position_flip_rate", "The share whose verdict changed with the order."),
    first_shown_wins=(COUNT, "Flips towards whichever run was shown first."),
    second_shown_wins=(COUNT, "Flips towards whichever was shown second."),
    order_kappa=(NUMBER, "Cohen's kappa between the two orders."),
    labelled_pairs=(COUNT, "Those of them in which people scored both runs on the criterion."),
    agreement=(NUMBER, "How often the judge prefers what people scored higher, over both orders."),
    agreement_in_both_orders=(NUMBER, "The share of labelled pairs on which it does so twice."),
    agreement_baseline_first=(NUMBER, "The same, when the baseline is shown first."),
    agreement_candidate_first=(NUMBER, "The same, when the candidate is."),
    kappa_baseline_first=(NUMBER, "Cohen's kappa with people, when the baseline is shown first."),
    kappa_candidate_first=(NUMBER, "The same, when the candidate is."),
)

# Every score is the candidate's.
_PAIRS = """
with runs as (
    select run_id, agent_version, task_id, cluster_id,
        list_position($versions::varchar[], agent_version) as age
    from eval_records
    anti join replaced_runs using (run_id)
),

verdicts as (
    select
        judge_version,
        criterion,
        (one.age, one.run_id) < (two.age, two.run_id) as is_baseline_first,
        if(is_baseline_first, one, two) as baseline,
        if(is_baseline_first, two, one) as candidate,
        if(is_baseline_first, 1 - score, score) as outcome,
    from pairwise_verdicts
    inner join runs as one on first_run_id = one.run_id
    inner join runs as two on second_run_id = two.run_id
),

pairs as (
    select
        judge_version,
        criterion,
        baseline,
        candidate,
        if(count(outcome) = count(*), avg(outcome), null) as score,
        max(outcome) filter (is_baseline_first) as baseline_first,
        max(outcome) filter (not is_baseline_first) as candidate_first,
    from verdicts
    group by all
),

labels as (
    select run_id, metric[len('human.') + 1:] as criterion, value
    from run_metrics
    where starts_with(metric, 'human.')
)

select
    judge_version,
    pairs.criterion,
    baseline.agent_version as baseline,
    candidate.agent_version as candidate,
    list({
        'task': hash(coalesce(candidate.task_id, candidate.run_id)),
        'cluster': hash(coalesce(candidate.cluster_id, candidate.task_id, candidate.run_id)),
        'score': score,
        'baseline_first': baseline_first,
        'candidate_first': candidate_first,
        'human': (sign(after.value - before.value) + 1) / 2,
    } order by candidate.run_id, baseline.run_id) as members,
from pairs
left join labels as before on baseline.run_id = before.run_id and pairs.criterion = before.criterion
left join labels as after on candidate.run_id = after.run_id and pairs.criterion = after.criterion
group by judge_version, pairs.criterion, pairs.baseline.agent_version, pairs.candidate.agent_version
"""


def pairwise_results(db: Connection, versions: Sequence[str], *, seed: int) -> pa.Table:
    """The rows of `pairwise_results`. Of two `versions`, the earlier is the baseline."""
    table = db.sql(_PAIRS, params={"versions": list(versions)}).to_arrow_table()
    table = table.sort_by([(name, "ascending") for name in (*JUDGE, *VERSIONS)])
    rows = table.drop_columns("members").to_pylist()
    for row, members in zip(rows, table["members"], strict=True):
        tasks, clusters, scores, *orders, human = (
            column.to_numpy(zero_copy_only=False) for column in members.values.flatten()
        )
        row |= _standing(row, scores, tasks, clusters, seed)
        has_both = ~np.isnan(orders).any(axis=0)
        row |= _order_effects(orders[0][has_both], orders[1][has_both])
        is_labelled = has_both & ~np.isnan(human)
        row |= _against_people(orders[0][is_labelled], orders[1][is_labelled], human[is_labelled])
    return pa.Table.from_pylist(rows, RESULTS)


def _standing(
    sides: dict[str, Any], scores: Floats, tasks: Ints, clusters: Ints, seed: int
) -> dict[str, Any]:
    decided = ~np.isnan(scores)
    row: dict[str, Any] = {
        "tasks": len(np.unique(tasks[decided])),
        "pairs": int(decided.sum()),
        "undecided_pairs": int((~decided).sum()),
        "wins": int((scores > 0.5).sum()),
        "losses": int((scores < 0.5).sum()),
        "ties": int((scores == 0.5).sum()),
    }
    if decided.any():
        found = _win_rate(scores[decided], tasks[decided], clusters[decided], seed)
        row |= {"win_rate": found[0], "ci_low": found[1], "ci_high": found[2]}
        is_ahead = found[0] > 0.5
        worst = np.where(decided, scores, 0.0 if is_ahead else 1.0)
        _, low, high = _win_rate(worst, tasks, clusters, seed)
        if low > 0.5 if is_ahead else high < 0.5:
            row["winner"] = sides["candidate" if is_ahead else "baseline"]
    return row


def _win_rate(scores: Floats, tasks: Ints, clusters: Ints, seed: int) -> list[float]:
    """The estimate and its ends: the paired delta between the two sides' shares, rescaled."""
    codes = group_codes(tasks)
    shares = group_sums(scores, codes) / np.bincount(codes)
    of_task = clusters[np.unique(codes, return_index=True)[1]]
    found = interval(paired_mean(1 - shares, shares, bounds=(0, 1), clusters=of_task), seed=seed)
    return [(1 + each) / 2 for each in (found.estimate, found.low, found.high) if each is not None]


def _order_effects(baseline_first: Floats, candidate_first: Floats) -> dict[str, Any]:
    count = len(baseline_first)
    first = int((candidate_first > baseline_first).sum())
    second = int((candidate_first < baseline_first).sum())
    return {
        "pairs_in_both_orders": count,
        **rate("position_flip_rate", first + second, count),
        "first_shown_wins": first,
        "second_shown_wins": second,
        "order_kappa": cohen_kappa(baseline_first, candidate_first).kappa if count else None,
    }


def _against_people(
    baseline_first: Floats, candidate_first: Floats, human: Floats
) -> dict[str, Any]:
    row: dict[str, Any] = {"labelled_pairs": len(human)}
    if len(human):
        is_right = np.array([baseline_first, candidate_first]) == human
        row["agreement"] = float(is_right.mean())
        row["agreement_in_both_orders"] = float(is_right.all(axis=0).mean())
        for order, verdicts in (("baseline", baseline_first), ("candidate", candidate_first)):
            found = cohen_kappa(verdicts, human)
            row[f"agreement_{order}_first"] = found.agreement
            row[f"kappa_{order}_first"] = found.kappa
    return row
