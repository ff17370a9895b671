"""What `fixed_suite` adds to a margin's row: a verdict on a first version, and its `Repeats`."""

from evalhouse.analyse.gates.causes import FirstVersion
from evalhouse.analyse.gates.checks import Check
from evalhouse.analyse.gates.differences import Difference
from evalhouse.analyse.gates.repeats import Repeats
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.metrics import SUCCESS_METRICS
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.analyse.stats import fixed_suite as stats
from evalhouse.analyse.stats.gate import CellDecision, Reason
from evalhouse.analyse.stats.intervals import Statistic
from evalhouse.analyse.stats.paired import largest_change


def first_version_row(check: Check) -> Row | None:
    """The row if no baseline is named and the candidate has a value to set the bar with.

    It passes, unless the candidate never succeeds: against that, anything would pass.
    """
    rule, sample = check.rule, check.candidate
    tasks = check.scope[sample.measured[check.scope] > 0]
    if check.frame.has_baseline or (level := sample.level(tasks, "measured")) is None:
        return None
    means = sample.by_task("measured")[tasks]
    reach = largest_change(means, means, bounds=rule.bounds)
    noise = stats.Noise.of(*sample.runs(tasks, "measured"), reach=reach)
    margin = rule.threshold * (abs(level) if rule.is_relative else 1)
    wanted = stats.baseline_trials(noise, margin=margin)
    is_useless = level == 0 and rule.metric in SUCCESS_METRICS
    return Row(
        rule=rule,
        verdict="block" if is_useless else "pass",
        cause=FirstVersion(),
        tasks=len(tasks),
        candidate_mean=level,
        repeats=Repeats(trials=noise.trials, wanted_as_baseline=wanted),
    )


def is_too_early(difference: Difference) -> bool:
    """Whether the whole scope clears its margin only on a first round that may have been lucky."""
    if difference.part != ALL or difference.worst is None:
        return False
    gain = _gain(difference, difference.worst)
    return stats.is_too_early(*difference.noises("worst"), gain=gain, margin=difference.margin)


def repeats(difference: Difference, decision: CellDecision, is_open: bool) -> Repeats:
    """`is_open` says that the row is a review for want of more than its gaps."""
    assert difference.measured
    before, after = difference.noises("measured")
    margin, is_whole = difference.margin, difference.part == ALL
    gain = _gain(difference, difference.measured)
    is_open &= decision.reason is not Reason.NO_EVIDENCE
    is_stuck = is_open and is_whole and stats.is_stuck(before, after, gain=gain, margin=margin)
    more = None
    if may_decide := is_open and not is_stuck and before.trials > 1:
        threshold = decision.threshold
        more = stats.more_trials(before, after, gain=gain, margin=margin, threshold=threshold)
    is_no_thinner = not is_whole or after.trials >= before.trials
    return Repeats(
        trials=after.trials,
        baseline_trials=before.trials,
        may_decide=may_decide,
        more_needed=more,
        is_stuck=is_stuck,
        wanted_as_baseline=stats.baseline_trials(after, margin=margin) if is_whole else 0,
        can_be_baseline=is_no_thinner or stats.can_be_baseline(after, margin=margin),
    )


def _gain(difference: Difference, delta: Statistic) -> float:
    return delta.estimate * (1 if difference.check.rule.better == "higher" else -1)
