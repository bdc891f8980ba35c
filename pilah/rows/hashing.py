"""Hashes and shuffles of our own, since those of polars and numpy may change between versions."""

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from pilah.arrays import Array, Floats, Ints
from pilah.columns.values import as_text, nameless

Words = NDArray[np.uint64]

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_NULL = np.uint64(0x6E756C6C6E756C6C)


def mix(words: Array) -> Words:
    """The SplitMix64 finaliser (Steele, Lea and Flood, 2014), a bijection on 64-bit words."""
    words = words + GOLDEN
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    words ^= words >> np.uint64(31)
    return words


def hash_rows(frame: pl.DataFrame, seed: int = 0) -> Words:
    """A hash of each row's cells. The key 7 hashes alike as any integer type, as 7.0 and as "7"."""
    hashes = mix(np.array([seed % 2**64], np.uint64))
    for cells in frame:
        hashes = mix(hashes ^ _hash_cells(nameless(cells)))
    return hashes


def unit_interval(words: Words) -> Floats:
    return (words >> np.uint64(11)) * 2.0**-53


def one_in(stride: int, offset: int, height: int) -> Ints:
    """A part's share of a sample of a whole table, the same however the table is cut.

    One row is drawn from each run of `stride` rows: a fixed step would lock onto periodic data.
    """
    runs = np.arange(offset // stride, (offset + height - 1) // stride + 1)
    rows = runs * stride + (mix(runs.astype(np.uint64)) % stride).astype(np.int64) - offset
    return rows[(rows >= 0) & (rows < height)]


def shuffle(positions: Array, size: int, seed: int) -> Words:
    """Where each of `positions` lands in a seeded permutation of `range(size)`.

    A Feistel network permutes the next even power of two, and is reapplied to whatever falls
    outside the range, so no array of `size` is needed.
    """
    half = np.uint64(max(2, ((size - 1).bit_length() + 1) // 2))
    low_bits = (np.uint64(1) << half) - np.uint64(1)
    keys = mix(mix(np.array([seed % 2**64], np.uint64)) + np.arange(4, dtype=np.uint64))
    rounds = [mix(np.arange(1 << int(half), dtype=np.uint64) ^ key) & low_bits for key in keys]
    landed, pending = positions.astype(np.uint64), np.arange(len(positions))
    while len(pending):
        left, right = landed[pending] >> half, landed[pending] & low_bits
        for scramble in rounds:
            left, right = right, left ^ scramble[right.view(np.int64)]
        landed[pending] = moved = left << half | right
        pending = pending[moved >= size]
    return landed


def _hash_cells(cells: pl.Series) -> Words:
    if cells.dtype.is_temporal():
        instant = cells.dtype in (pl.Date, pl.Datetime)
        cells = cells.dt.epoch("us") if instant else cells.to_physical()
    if cells.dtype.is_integer():
        whole = cells.cast(pl.Int64, strict=False)
        if not whole.has_nulls():
            return whole.to_numpy().view(np.uint64)
    texts = _as_texts(cells)
    whole = texts.cast(pl.Int64, strict=False)
    is_whole = (whole.cast(pl.String) == texts).fill_null(False).to_numpy()
    hashes = np.where(texts.is_null().to_numpy(), _NULL, _hash_texts(texts.fill_null("")))
    return np.where(is_whole, whole.fill_null(0).to_numpy().view(np.uint64), hashes)


def _as_texts(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        return pl.Series([None if x is None else as_text(x) for x in cells], dtype=pl.String)
    return cells.bin.encode("hex") if cells.dtype == pl.Binary else cells.cast(pl.String)


def _hash_texts(texts: pl.Series) -> Words:
    """Sums each byte times a word for its position, which needs no loop over the rows."""
    _, offset_buffer, byte_buffer = pa.concat_arrays(
        [texts.rechunk().to_arrow().cast(pa.large_string())]
    ).buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(texts) + 1)
    lengths = np.diff(offsets)
    positions = np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)
    terms = mix(np.arange(lengths.max(initial=0), dtype=np.uint64))[positions]
    terms *= np.frombuffer(byte_buffer or b"", np.uint8, offsets[-1])
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])
    return mix(np.diff(sums[offsets]) ^ lengths.astype(np.uint64))
