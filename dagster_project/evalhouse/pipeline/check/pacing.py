"""Whether to run more rounds after a look, and how many before the next. It reads only findings."""

from collections.abc import Iterator

from evalhouse.analyse.gates.causes import Lack, Unmeasured
from evalhouse.analyse.gates.policy import pass_k_of
from evalhouse.analyse.gates.scorecard import Findings, Row
from evalhouse.analyse.stats.gate import Verdict, strictest

LIKELY_ENOUGH = 6
"""The trials after which most harmless changes pass."""


def next_look(findings: Findings, *, trials: int, most: int, as_baseline: bool) -> int | None:
    """The trials of each task at which to look again, at the latest. None if no more are of use.

    An agent whose rounds take longer than a look is looked at after each. A quicker one runs on
    to this count, and so is mostly built three times at most: after its first round, when a
    verdict is likely, and at the limit.

    Args:
        trials: How many each task has had.
        most: How many it may have.
        as_baseline: Whether later versions will be judged against this one.
    """
    if findings.verdict == "block":
        return None
    wanted = [*_to_decide(findings, trials, most), *_for_pass_chances(findings)]
    if as_baseline or findings.baseline is None:
        wanted += (trials + each.wanted_as_baseline - each.trials for each in findings.repeats)
    return goal if (goal := min(max(wanted, default=0), most)) > trials else None


def wants_more(findings: Findings, *, trials: int, as_baseline: bool) -> bool:
    """Whether another round would be of use, were there no limit."""
    return bool(next_look(findings, trials=trials, most=trials + 1, as_baseline=as_baseline))


def verdict_of(findings: Findings) -> Verdict:
    """The gates' verdict. With no baseline, that of the gates which need none."""
    others = [row.verdict for row in findings.rows if not _awaits_a_baseline(row)]
    is_first = findings.baseline is None and findings.verdict == "review"
    return strictest(others) if is_first else findings.verdict


def _to_decide(findings: Findings, trials: int, most: int) -> Iterator[int]:
    for each in findings.repeats if findings.verdict == "review" else ():
        if each.may_decide:
            # The forecast comes true half of the time, so a quick agent goes beyond it.
            likely = min(2 * (each.more_needed or most), LIKELY_ENOUGH)
            yield likely if trials == 1 else most


def _for_pass_chances(findings: Findings) -> Iterator[int]:
    """A gate on pass^k has no value before k trials."""
    return (found[1] for row in findings.rows if (found := pass_k_of(row.rule.metric)))


def _awaits_a_baseline(row: Row) -> bool:
    """A margin on a fixed suite judges a first version by itself, so its review stands."""
    is_waiting = row.cause == Unmeasured(Lack.BASELINE_RUNS) and not row.doubts
    return is_waiting and not row.rule.is_fixed_suite and row.rule.scope.origin == "suite"
