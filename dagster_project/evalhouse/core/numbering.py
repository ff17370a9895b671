"""Gives equal things equal numbers, from 0 and in the order in which they first appear."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from evalhouse.core.arrays import Ints


def number_values(values: pa.Array | pa.ChunkedArray | NDArray[np.integer]) -> Ints:
    """Null is a value like any other."""
    column = pa.table([values], ["values"])["values"].combine_chunks()
    return np.asarray(column.dictionary_encode(null_encoding="encode").indices, dtype=np.intp)


def number_slices(columns: list[Ints], bounds: Ints) -> Ints:
    """Of the sequences of rows that lie between each of `bounds` and the next."""
    rows = np.column_stack(columns).astype(np.int32)
    offsets = bounds.astype(np.int64) * rows.strides[0]
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(rows)]
    return number_values(pa.Array.from_buffers(pa.large_binary(), len(bounds) - 1, buffers))


def bounds_of(*columns: Ints) -> Ints:
    """Where each stretch of equal rows starts, and where the last one ends."""
    changes = np.flatnonzero(np.any([each[1:] != each[:-1] for each in columns], axis=0))
    return np.concatenate([[0], changes + 1, [len(columns[0])]])
