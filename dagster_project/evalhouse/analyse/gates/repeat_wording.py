"""The words for a margin on a fixed suite. `wording` puts them into a row's reason."""

from evalhouse.analyse.gates.policy import pass_k_of, quantile_of
from evalhouse.analyse.gates.repeats import Repeats
from evalhouse.analyse.gates.scorecard import Row
from evalhouse.analyse.pairing.selection import ALL
from evalhouse.core.text import counted


def first_text(row: Row) -> str:
    if row.verdict == "block":
        return "A first version that never succeeds cannot be the baseline."
    return "There is no earlier version to compare with, so this one sets the bar."


def trials_text(repeats: Repeats) -> str:
    """How many trials the row rests on, and which question they answered if not the gate's."""
    if repeats.baseline_trials is None:
        return f"{counted(repeats.trials, 'trial')} each"
    trials = f"{repeats.baseline_trials:,} and {counted(repeats.trials, 'trial')} each"
    is_single = min(repeats.trials, repeats.baseline_trials) < 2
    return trials + ", and one trial speaks only of tasks like these" * is_single


def remedy_text(repeats: Repeats) -> str | None:
    if repeats.is_stuck:
        return (
            f"With {counted(repeats.baseline_trials or 0, 'trial')} of each task, the baseline's "
            "own noise prevents a verdict, and more trials of this version would not help. "
            "Go back to the baseline's code and run `evalhouse check --as-baseline`."
        )
    if repeats.more_needed:
        return f"About {counted(repeats.more_needed, 'more trial')} of each task would decide."
    return "It lies so near the margin that trials may never decide." * repeats.may_decide or None


def hint_text(row: Row) -> str | None:
    """On a margin that more tasks would decide."""
    rule = row.rule
    is_mean = not (quantile_of(rule.metric) or pass_k_of(rule.metric))
    if rule.kind == "margin" and rule.scope.origin == "suite" and is_mean and row.part == ALL:
        return "To ask about these tasks alone, add `fixed_suite: true`: more trials then decide."
    return None
