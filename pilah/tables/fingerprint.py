"""A digest of typed rows that does not depend on how they are cut into frames."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from xxhash import xxh3_128

from pilah.arrays import Array
from pilah.columns.values import nameless


def digest_rows(schema: pl.Schema, frames: Iterable[pl.DataFrame]) -> str:
    """Each column's nulls, lengths and values are separate streams, so cuts leave no trace."""
    digests: dict[tuple[int, int], Any] = defaultdict(xxh3_128)
    for frame in frames:
        for column, cells in enumerate(frame):
            for stream, values in enumerate(_streams(cells)):
                digests[column, stream].update(np.ascontiguousarray(values).data)
    whole = xxh3_128(repr([(name, str(dtype)) for name, dtype in schema.items()]).encode())
    for digest in digests.values():
        whole.update(digest.digest())
    return whole.hexdigest()


def _streams(cells: pl.Series) -> Iterator[Array]:
    cells = nameless(cells)
    yield cells.is_null().to_numpy()
    cells = cells.drop_nulls()
    dtype = cells.dtype
    if isinstance(dtype, pl.Struct):
        for field in cells.struct.unnest().iter_columns():
            yield from _streams(field)
    elif dtype.is_nested():
        lists = cells.arr.to_list() if isinstance(dtype, pl.Array) else cells.to_physical()
        lengths = lists.list.len()
        yield lengths.to_numpy()
        yield from _streams(lists.filter(lengths > 0).explode())
    elif dtype.is_float():
        yield cells.cast(pl.Float64).fill_nan(float("nan")).to_numpy()
    elif (
        dtype.is_temporal()
        or dtype == pl.Boolean
        or (dtype.is_integer() and "128" not in str(dtype))
    ):
        yield cells.to_physical().to_numpy()
    else:
        binary = cells if dtype == pl.Binary else cells.cast(pl.String).cast(pl.Binary)
        yield binary.bin.size().to_numpy()
        data = pa.concat_arrays([binary.rechunk().to_arrow().cast(pa.large_binary())]).buffers()[2]
        yield np.frombuffer(data or b"", np.uint8, int(binary.bin.size().cast(pl.Int64).sum()))
