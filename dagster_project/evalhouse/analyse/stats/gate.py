"""The rule that turns many differences into pass, review or block."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from evalhouse.analyse.stats.intervals import TAIL, Interval, Statistic, intervals, p_values

Verdict = Literal["pass", "review", "block"]

BLOCK_LEVEL = TAIL
"""Spent once on the overall cells and once on the cohorts, so false blocks stay near 5%."""
SUSPICION_LEVEL = 0.10

# A drop of exactly the margin must count as one, however the floats round.
_ROUNDING = 1e-9


class Reason(StrEnum):
    HARM = "harm"
    """Block: even at best, a drop of at least the margin that chance does not explain."""
    NO_EVIDENCE = "no_evidence"
    """Review: nothing was measured, or the gaps have no bound."""
    MARGIN_NOT_CLEARED = "margin_not_cleared"
    """Review: at worst, the interval still holds a drop of the margin."""
    SUSPECTED_HARM = "suspected_harm"
    """Review: at worst, a drop of at least the margin with some evidence, too little to block."""
    MARGIN_CLEARED = "margin_cleared"
    """Pass: even at worst, the interval rules out a drop of the margin."""
    NO_HARM_SHOWN = "no_harm_shown"
    """Pass: the cell need not clear the margin, and shows no evidence of harm."""

    @property
    def verdict(self) -> Verdict:
        if self is Reason.HARM:
            return "block"
        return "pass" if self in (Reason.MARGIN_CLEARED, Reason.NO_HARM_SHOWN) else "review"


@dataclass(frozen=True, kw_only=True)
class GateCell:
    """One gated metric, over all tasks or in one cohort. Differences are candidate minus baseline.

    `worst` and `best` fill the gaps against and in favour of the candidate.
    Without gaps they are the same statistic. None means that there is none.
    """

    worst: Statistic | None
    best: Statistic | None
    margin: float
    """The drop that matters, at least 0, in the metric's unit."""
    is_higher_better: bool = True
    is_overall: bool = True
    must_clear: bool = True
    """Whether passing takes proof of no harm, or only no evidence of harm (usual for cohorts)."""


@dataclass(frozen=True)
class CellDecision:
    reason: Reason
    worst: Interval | None
    best: Interval | None
    threshold: float
    """The p at or below which this cell blocks."""


def decide(cells: Sequence[GateCell], *, seed: int) -> list[CellDecision]:
    """Give each cell of a release its verdict.

    The overall cells share one rate of false blocks, and so do the cohorts. Only the best case can
    block and only the worst case can pass, so gaps never decide.
    """
    overall = sum(cell.is_overall for cell in cells)
    family_size = {True: overall, False: len(cells) - overall}
    cases = list(dict.fromkeys(s for cell in cells for s in (cell.worst, cell.best) if s))
    ends = dict(zip(cases, intervals(cases, seed=seed), strict=True))
    p: dict[tuple[Statistic, bool, bool], float] = {}
    for is_overall, size in family_size.items():
        drops = [
            (s, cell.is_higher_better)
            for cell in cells
            for s in (cell.worst, cell.best)
            if s and cell.is_overall == is_overall and _is_drop(s.estimate, cell)
        ]
        thresholds = [level / max(size, 1) for level in (BLOCK_LEVEL, SUSPICION_LEVEL)]
        found = p_values(drops, seed=seed, thresholds=thresholds)
        p |= {(*drop, is_overall): value for drop, value in zip(drops, found, strict=True)}

    def shows_drop(case: Statistic | None, cell: GateCell, level: float) -> bool:
        """Whether the case lost the margin, with a p within the cell's share of `level`."""
        if case is None or not _is_drop(case.estimate, cell):
            return False
        share = level / family_size[cell.is_overall]
        if case.looks and level == BLOCK_LEVEL:  # A suspicion passes, but a block is acted on.
            share = case.looks.threshold(share)
        return p[case, cell.is_higher_better, cell.is_overall] <= share

    def decision(cell: GateCell) -> CellDecision:
        worst, best = (ends[case] if case else None for case in (cell.worst, cell.best))
        if shows_drop(cell.best, cell, BLOCK_LEVEL):
            reason = Reason.HARM
        elif worst is None:
            reason = Reason.NO_EVIDENCE
        elif _clears_margin(worst, cell):
            reason = Reason.MARGIN_CLEARED
        elif cell.must_clear:
            reason = Reason.MARGIN_NOT_CLEARED
        elif shows_drop(cell.worst, cell, SUSPICION_LEVEL):
            reason = Reason.SUSPECTED_HARM
        else:
            reason = Reason.NO_HARM_SHOWN
        return CellDecision(reason, worst, best, BLOCK_LEVEL / family_size[cell.is_overall])

    return [decision(cell) for cell in cells]


def strictest(verdicts: Sequence[Verdict]) -> Verdict:
    """The most severe of the verdicts. With none, review: no release passes unjudged."""
    if "block" in verdicts:
        return "block"
    return "review" if "review" in verdicts or not verdicts else "pass"


def _clears_margin(ends: Interval, cell: GateCell) -> bool:
    bad_end = ends.low if cell.is_higher_better else ends.high
    return bad_end is not None and not _is_drop(bad_end, cell)


def _is_drop(delta: float, cell: GateCell) -> bool:
    return (-delta if cell.is_higher_better else delta) >= cell.margin * (1 - _ROUNDING)
