"""How far raters agree beyond chance."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from evalhouse.core.arrays import Floats, Ints, as_pairs
from evalhouse.core.numbering import group_codes

Level = Literal["nominal", "ordinal", "interval"]


@dataclass(frozen=True)
class Agreement:
    pairs: int
    agreement: float
    """The share of pairs with equal ratings."""
    kappa: float | None
    """None when both raters always gave the same one rating, which chance explains fully."""


def cohen_kappa(first: ArrayLike, second: ArrayLike) -> Agreement:
    """Cohen's (1960) kappa for two raters' scores of the same items, taken as categories."""
    left, right = as_pairs(first, second)
    pairs = len(left)
    codes = group_codes(np.concatenate((left, right)))
    kinds = int(codes.max()) + 1
    margins = [np.bincount(side, minlength=kinds) for side in (codes[:pairs], codes[pairs:])]
    equal, by_chance = int(np.count_nonzero(left == right)), int(margins[0] @ margins[1])
    kappa = (equal * pairs - by_chance) / (pairs**2 - by_chance) if kinds > 1 else None
    return Agreement(pairs, equal / pairs, kappa)


def krippendorff_alpha(items: ArrayLike, ratings: ArrayLike, *, level: Level) -> float | None:
    """Krippendorff's alpha, from one entry a rating: the item rated, and the rating.

    Items with one rating are ignored. None when no item has two, or all such ratings are equal.
    """
    values = np.asarray(ratings, dtype=np.float64)
    if not len(values):
        return None
    codes = group_codes(items)
    is_pairable = np.bincount(codes)[codes] > 1
    distinct, kinds, counts = np.unique(
        values[is_pairable], return_inverse=True, return_counts=True
    )
    if len(distinct) < 2:
        return None
    order = np.argsort(kinds, kind="stable")
    kinds, codes = kinds[order], group_codes(codes[is_pairable])[order]
    scale = {"nominal": None, "ordinal": np.cumsum(counts) - counts / 2, "interval": distinct}[
        level
    ]
    observed = _disagreement(codes, kinds, scale)
    return 1 - observed / _disagreement(np.zeros_like(codes), kinds, scale)


def _disagreement(groups: Ints, kinds: Ints, scale: Floats | None) -> float:
    """The distances of all ordered pairs within each group, each weighed by 1 / (its size - 1)."""
    sizes = np.bincount(groups)
    if scale is None:
        width = kinds.max() + 1
        cells, counts = np.unique(groups * width + kinds, return_counts=True)
        distances = sizes**2 - np.bincount(cells // width, weights=counts**2)
    else:
        values = scale[kinds]
        deviations = values - (np.bincount(groups, weights=values) / sizes)[groups]
        distances = 2 * sizes * np.bincount(groups, weights=deviations**2)
    return float(np.sort(distances / (sizes - 1)).sum())
