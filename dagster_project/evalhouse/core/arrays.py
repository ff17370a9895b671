"""The array types of this package, and sums that do not depend on the order of rows."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bounds = tuple[float, float]


def as_values(values: ArrayLike) -> Floats:
    """Refuses gaps and empty input, so that neither can turn into a number unnoticed."""
    array = np.asarray(values, dtype=np.float64)
    if array.ndim != 1 or not array.size or not np.isfinite(array).all():
        raise ValueError("expected a non-empty, one-dimensional array of finite numbers")
    return array


def as_pairs(first: ArrayLike, second: ArrayLike) -> tuple[Floats, Floats]:
    left, right = as_values(first), as_values(second)
    if len(left) != len(right):
        raise ValueError(f"paired arrays differ in length: {len(left)} and {len(right)}")
    return left, right


def group_codes(labels: ArrayLike) -> Ints:
    """Numbers the distinct labels from 0."""
    array = np.asarray(labels)
    if _is_dense(array):
        return (np.cumsum(np.bincount(array) > 0, dtype=np.intp) - 1).take(array)
    return np.unique(array, return_inverse=True)[1]


def group_totals(values: Floats, labels: ArrayLike) -> tuple[Floats, Floats]:
    """The sum and the number of each label's values, in the labels' order."""
    array = np.asarray(labels)
    slots = array if _is_dense(array) else group_codes(array)
    sizes = np.bincount(slots)
    used = np.flatnonzero(sizes > 0)
    return group_sums(values, slots)[used], sizes[used].astype(np.float64)


def distinct(numbers: Ints) -> Ints:
    """In ascending order."""
    return np.flatnonzero(np.bincount(numbers)) if _is_dense(numbers) else np.unique(numbers)


def _is_dense(array: NDArray[Any]) -> bool:
    """Whether to count, which is then several times faster than np.unique."""
    return bool(array.dtype.kind == "i" and array.min() >= 0 and array.max() < 16 * len(array))


def group_sums(values: Floats, groups: Ints, *, length: int = 0) -> Floats:
    """Each group's sum, added smallest first because float addition depends on order."""
    if (values != np.rint(values)).any():
        order = np.argsort(values)
        values, groups = values[order], groups[order]
    return np.bincount(groups, weights=values, minlength=length).astype(np.float64, copy=False)


def stable_mean(values: Floats) -> float:
    """The same mean, to the last bit, for every order of `values`."""
    return float(np.sort(values).sum()) / len(values)


def is_pass_fail(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())
