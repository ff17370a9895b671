"""Turns labels into integers from 0, so that equal labels get equal numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from evalhouse.core.arrays import Floats, Ints, group_sums


def number_values(values: pa.Array | pa.ChunkedArray | NDArray[np.integer]) -> Ints:
    """Number values in the order in which they first appear. Null is a value like any other."""
    column = pa.table([values], ["values"])["values"].dictionary_encode(null_encoding="encode")
    numbers = pa.chunked_array([chunk.indices for chunk in column.chunks], pa.int32())
    return np.asarray(numbers, dtype=np.intp)


def group_codes(labels: ArrayLike) -> Ints:
    """Number numeric labels in ascending order."""
    array = np.asarray(labels)
    if _is_dense(array):
        return (np.cumsum(np.bincount(array) > 0, dtype=np.intp) - 1).take(array)
    return np.unique(array, return_inverse=True)[1]


def number_texts(texts: pa.Array, ranking: Sequence[str] = ()) -> tuple[pa.Array, Ints]:
    """Number texts in ascending order, or else in the order of `ranking`.

    Returns the distinct texts, and the number of each text.
    """
    encoded = texts.dictionary_encode()
    keys = encoded.dictionary
    if ranking:
        keys = pc.index_in(keys, pa.array(ranking, keys.type))
    order = np.asarray(pc.sort_indices(keys), dtype=np.intp)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return encoded.dictionary.take(order), places[encoded.indices.to_numpy()]


def number_slices(columns: list[Ints], bounds: Ints) -> Ints:
    """Number the sequences of rows that lie between each of `bounds` and the next."""
    rows = np.column_stack(columns).astype(np.int32)
    offsets = bounds.astype(np.int64) * rows.strides[0]
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(rows)]
    return number_values(pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers))


def bounds_of(*columns: Ints) -> Ints:
    """Where each stretch of equal rows starts, and where the last one ends."""
    changes = np.flatnonzero(np.any([each[1:] != each[:-1] for each in columns], axis=0))
    return np.concatenate([[0], changes + 1, [len(columns[0])]])


def distinct(numbers: Ints) -> Ints:
    """The distinct ones among numbers from 0, in ascending order. Faster than `np.unique`."""
    if _is_dense(numbers):
        return np.flatnonzero(np.bincount(numbers))
    ordered = np.sort(numbers)
    return np.compress(np.diff(ordered, prepend=-1) != 0, ordered)


def group_totals(values: Floats, labels: ArrayLike) -> tuple[Floats, Floats]:
    """The sum and the number of each label's values, in the labels' order."""
    array = np.asarray(labels)
    slots = array if _is_dense(array) else group_codes(array)
    sizes = np.bincount(slots)
    used = np.flatnonzero(sizes > 0)
    return group_sums(values, slots)[used], sizes[used].astype(np.float64)


def _is_dense(array: NDArray[Any]) -> bool:
    """Whether the labels are integers so small that counting them is faster than sorting."""
    is_integer = array.dtype.kind == "i" and array.size > 0
    return bool(is_integer and array.min() >= 0 and array.max() < 16 * len(array))
