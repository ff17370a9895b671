"""What the trials behind a margin on a fixed suite amount to, and what more of them would do."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Repeats:
    """All counts are trials of each task."""

    trials: int
    baseline_trials: int | None = None
    may_decide: bool = False
    """Whether the row is a review that more trials of the candidate can settle."""
    more_needed: int | None = None
    """How many more would, if the difference stays as it is."""
    is_stuck: bool = False
    """Whether it is a review because of the baseline's own noise."""
    wanted_as_baseline: int = 0
    """How many the candidate should have in order to be a baseline itself."""
    can_be_baseline: bool = True
    """Whether it would be no worse a baseline than it needs to be, or than its own is."""
