"""The rows of a Parquet file, as plain values."""

import io
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from evalhouse.core.errors import BadRecordError
from evalhouse.core.values import Json, parsed
from evalhouse.readers.limits import check_expansion

_ROWS_PER_BATCH = 1024
_VALUE_BYTES = 16


def parquet_rows(file: BinaryIO) -> Iterator[Json]:
    try:
        _check_size(file)
        for batch in pq.ParquetFile(file).iter_batches(_ROWS_PER_BATCH, use_threads=False):
            names = batch.schema.names
            for cells in zip(*map(_cells, batch.columns), strict=True):
                yield dict(zip(names, cells, strict=True))
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError, KeyError) as error:
        raise BadRecordError(
            f"The Parquet file is cut off or damaged ({type(error).__name__}). Export it again."
        ) from None


def _check_size(file: BinaryIO) -> None:
    """Refuse a file that unpacks too large.

    The sizes in the footer count a repeated value once, so dictionaries are looked into.
    """
    metadata, packed, size = pq.read_metadata(file), file.seek(0, io.SEEK_END), 0
    columns = range(metadata.num_columns)
    reader = pq.ParquetFile(file, metadata=metadata, read_dictionary=list(columns)).reader
    for group in range(metadata.num_row_groups):
        for index in columns:
            chunk = metadata.row_group(group).column(index)
            size += chunk.total_uncompressed_size + _VALUE_BYTES * chunk.num_values
            check_expansion(size, packed)
            if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page:
                [column] = reader.read_row_group(group, [index], use_threads=False).columns
                size += sum(map(_text_bytes, column.chunks))
                check_expansion(size, packed)


def _text_bytes(column: pa.Array) -> int:
    if isinstance(column, pa.DictionaryArray):
        return int(pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0)
    if isinstance(column, pa.StructArray):
        return sum(map(_text_bytes, column.flatten()))
    return _text_bytes(column.values) if pa.types.is_nested(column.type) else int(column.nbytes)


def _cells(column: pa.Array) -> list[Any]:
    kind = column.type
    if pa.types.is_struct(kind):
        return _objects(column)
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return _lists(column)
    if pa.types.is_float32(kind):
        # Through text, so that 0.1 does not become 0.10000000149.
        column = column.cast(pa.string()).cast(pa.float64())
    elif pa.types.is_timestamp(kind):
        column = column.cast(pa.timestamp("us"), safe=False).cast(pa.string())
    elif isinstance(kind, pa.UuidType):
        return [value and str(value) for value in column.to_pylist()]
    elif isinstance(kind, pa.JsonType):
        return list(map(parsed, column.to_pylist()))
    elif pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return [value and value.decode(errors="backslashreplace") for value in column.to_pylist()]
    elif pa.types.is_nested(kind):
        # Of a map's repeated key the last value counts, as in JSON.
        with warnings.catch_warnings(action="ignore"):
            return list(column.to_pylist(maps_as_pydicts="lossy"))
    return list(column.to_pylist())


def _objects(column: pa.StructArray) -> list[Json | None]:
    """The structs as objects without nulls, or one tool would get another's argument names."""
    objects: list[Any] = [{} if is_valid else None for is_valid in column.is_valid().to_pylist()]
    for field, values in zip(column.type, column.flatten(), strict=True):
        name = field.name
        for holder, value in zip(objects, _cells(values), strict=True):
            if value is not None:
                holder[name] = value
    return objects


def _lists(column: pa.ListArray) -> list[list[Any] | None]:
    items = iter(_cells(column.flatten()))
    sizes = column.value_lengths().to_pylist()
    return [None if size is None else list(islice(items, size)) for size in sizes]
