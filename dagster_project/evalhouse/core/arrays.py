"""The array types of this package, and sums that do not depend on the order of rows."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Bounds = tuple[float, float]


def as_values(values: ArrayLike) -> Floats:
    """The values as floats. Gaps and empty input are refused, lest they turn into a number."""
    array = np.asarray(values, dtype=np.float64)
    if array.ndim != 1 or not array.size or not np.isfinite(array).all():
        raise ValueError("expected a non-empty, one-dimensional array of finite numbers")
    return array


def as_pairs(first: ArrayLike, second: ArrayLike) -> tuple[Floats, Floats]:
    left, right = as_values(first), as_values(second)
    if len(left) != len(right):
        raise ValueError(f"paired arrays differ in length: {len(left)} and {len(right)}")
    return left, right


def group_sums(values: Floats, groups: Ints, *, length: int = 0) -> Floats:
    """Each group's sum, added smallest first because float addition depends on order."""
    if (values != np.rint(values)).any():
        order = np.argsort(values)
        values, groups = values[order], groups[order]
    return np.bincount(groups, weights=values, minlength=length).astype(np.float64, copy=False)


def stable_mean(values: Floats) -> float:
    """The mean, which is the same to the last bit for every order of `values`."""
    return float(np.sort(values).sum()) / len(values)


def is_pass_fail(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())
