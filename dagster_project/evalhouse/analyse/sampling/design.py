"""The sampling design: scores in, inclusion probabilities and a draw out."""

from collections.abc import Mapping

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from evalhouse.core.arrays import Floats
from evalhouse.core.config.review import Shares

# Probabilities are whole multiples of this, so that sums and the draw itself are exact.
_UNIT = 2**40


def inclusion_probabilities(
    scores: Mapping[str, Floats], shares: Shares, *, runs: int, size: int
) -> Floats:
    """Positive probabilities that add up to `size`, or all 1 if there are no more runs than that.

    Each strategy spreads its share in proportion to its scores. One that scores no run gives
    its share to `random`. What would take a run past 1 goes to the others, in proportion.
    """
    if runs <= size:
        return np.ones(runs)
    weights = np.zeros(runs)
    for strategy, share in structs.asdict(shares).items():
        score = scores.get(strategy)
        weights += (
            share * score / score.sum() if score is not None and score.any() else share / runs
        )
    descending = np.sort(weights)[::-1]
    remaining = np.cumsum(descending[::-1])[::-1][:size]
    scales = (size - np.arange(size)) / remaining  # if that many runs were certain
    scale = float(scales[np.argmax(scales * descending[:size] <= 1)])
    return np.minimum(1, scale * weights)


def draw(probabilities: Floats, rng: np.random.Generator) -> NDArray[np.intp]:
    """The indices of a sample, in random order, by Madow's systematic method on a shuffled list.

    Each run is included with exactly its probability, as with a coin per run, but the size is
    the sum of the probabilities instead of varying around it, so a budget is never exceeded.
    """
    order = rng.permutation(len(probabilities))
    ends = np.cumsum(np.floor(probabilities[order] * _UNIT).astype(np.int64))
    points = np.arange(rng.integers(_UNIT), ends[-1] if len(ends) else 0, _UNIT)
    return rng.permutation(order[np.searchsorted(ends, points, side="right")])
