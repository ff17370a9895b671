"""The rate that people would have given, from a judge's scores and a sample of labels."""

from dataclasses import dataclass, replace

import numpy as np

from evalhouse.analyse.stats.intervals import Statistic
from evalhouse.analyse.stats.ppi import corrected_rate
from evalhouse.analyse.stats.resampling import MeanTerm, Term, Units
from evalhouse.analyse.stats.weights import Stream
from evalhouse.core.arrays import Bounds, Floats, Ints, Mask, group_sums
from evalhouse.core.numbering import group_codes


@dataclass(frozen=True)
class Ratings:
    """A judge's and people's scores on one criterion. Each array has an entry for each run."""

    judge: Floats
    """NaN where the judge gave no score."""
    is_sampled: Mask
    """Whether the run is in the judge's own sample."""
    is_asked: Mask
    """False where the lack of a score says nothing about the run, since the judge never saw it."""
    human: Floats
    """NaN where there is no label."""
    probability: Floats
    """The run's chance of being drawn and labelled. 0 if the queue does not cover it."""
    is_drawn: Mask
    unit: Ints
    """The task or conversation, which the judge's sample takes or leaves whole."""

    def __getitem__(self, runs: Mask | Ints) -> "Ratings":
        return Ratings(*(values[runs] for values in vars(self).values()))

    @property
    def is_used(self) -> Mask:
        """The labels that correct the judge."""
        is_labelled: Mask = ~np.isnan(self.human)
        return self.is_drawn & self.is_asked & is_labelled

    @property
    def is_known(self) -> Mask:
        """Labelled runs outside the queue's reach. They stand for themselves and no others."""
        return ~(self.probability > 0) & ~np.isnan(self.human)

    @property
    def is_covered(self) -> Mask:
        return (self.probability > 0) | self.is_known


@dataclass(frozen=True, eq=False)
class _Rescaled:
    term: Term
    factor: float
    offset: float

    def draw(self, stream: Stream) -> Floats:
        return self.factor * self.term.draw(stream) + self.offset


def corrected(ratings: Ratings, scale: Bounds) -> Statistic | None:
    """The mean label of the covered runs, on the criterion's scale. None without sampled labels.

    A missing verdict counts as mid-scale. The correction holds for any guess, and leaving such
    runs out would flatter an agent on whose bad runs the judge fails.
    """
    is_used, is_queued = ratings.is_used, ratings.probability > 0
    if not is_used.any():
        return None
    low, span = scale[0], scale[1] - scale[0]
    judge = np.nan_to_num((ratings.judge - low) / span, nan=0.5)
    human = (ratings.human - low) / span
    is_judged, chances = is_queued & ratings.is_sampled, ratings.probability[is_used]
    if is_judged.any():
        is_census = is_judged.sum() == is_queued.sum()
        judged = judge[is_judged] if is_census else _by_unit(judge[is_judged], ratings[is_judged])
        statistic = _with_judge(judged, judge[is_used], human[is_used], chances)
    else:
        units = Units.ordered(human[is_used] / chances, 1 / chances)
        statistic = Statistic(units.mean, "weighted mean", len(units), MeanTerm(units, (0.0, 1.0)))
    covered = int(ratings.is_covered.sum())
    factor = span * int(is_queued.sum()) / covered
    offset = low + span * float(human[ratings.is_known].sum()) / covered
    return replace(
        statistic,
        estimate=factor * statistic.estimate + offset,
        term=statistic.term and _Rescaled(statistic.term, factor, offset),
        limits=(offset, factor + offset),
    )


def _with_judge(judged: Floats, judge: Floats, human: Floats, chances: Floats) -> Statistic:
    """PPI++, whose interval allows for an unseen error each way, of a label's mean weight.

    Under a blended queue, unseen errors hide among the quiet runs, whose labels weigh the most.
    Two more pseudo-labels bring that allowance up to the weight behind a typical run.
    """
    found = corrected_rate(judged=judged, judge=judge, human=human, probability=chances)
    weights = 1 / chances
    lacking = np.average(weights, weights=weights) ** 2 - weights.mean() ** 2
    if lacking < 1:
        return found
    padded = corrected_rate(
        judged=judged,
        judge=np.append(judge, (1, 0)),
        human=np.append(human, (0, 1)),
        probability=np.append(chances, [lacking**-0.5] * 2),
    )
    return replace(found, term=padded.term)


def _by_unit(scores: Floats, ratings: Ratings) -> Floats:
    """A value for each unit, with the scores' mean and the variance of sampling whole units."""
    codes, mean = group_codes(ratings.unit), float(scores.mean())
    return mean + group_sums(scores - mean, codes) / float(np.bincount(codes).mean())
