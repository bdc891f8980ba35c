from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilah.rows.hashing import hash_rows, mix, shuffle, unit_interval


def hashes(cells, seed=0):
    return hash_rows(pl.DataFrame({"key": cells}), seed).tolist()


def test_mix_is_splitmix64():
    # The first output of the reference generator from the state 0.
    assert mix(np.zeros(1, np.uint64)).tolist() == [0xE220A8397B1DCDAF]


def test_the_hash_and_the_shuffle_are_pinned():
    """A change here moves users' rows between training and test."""
    assert hashes([7, -1]) == [0x64BF61B512FFABE7, 0x2DD82C88FA32B270]
    assert hashes(["C-0870", "é", None], seed=3) == [
        0x89CF1E403FB7F219,
        0xCE0D1A0EACA6B6E8,
        0xC78A64E83BBAEC1A,
    ]
    assert shuffle(np.arange(10), 10, 0).tolist() == [8, 0, 4, 3, 7, 9, 2, 5, 6, 1]


@pytest.mark.parametrize(
    "cells",
    [
        ["7"],
        [7.0],
        [Decimal("7")],
        pl.Series([7], dtype=pl.UInt8),
        pl.Series([7], dtype=pl.Int128),
        pl.Series(["7"], dtype=pl.Categorical),
    ],
    ids=repr,
)
def test_a_key_hashes_alike_in_any_type(cells):
    assert hashes(cells) == hashes([7])


def test_keys_that_differ_as_text_differ():
    assert len(set(hashes(["0870", "870", "870 ", "", None, "ab", "ba"]))) == 7


@given(st.lists(st.none() | st.text(max_size=5) | st.integers().map(str), min_size=1, max_size=8))
def test_a_hash_depends_on_no_other_row(keys):
    cells = pl.Series(keys, dtype=pl.String)
    assert hashes(cells) == [hashes(cells.slice(row, 1))[0] for row in range(len(keys))]


@pytest.mark.parametrize("keys", [np.arange(20_000), [f"C{n:06}" for n in range(20_000)]], ids=type)
def test_consecutive_keys_spread_evenly(keys):
    draws = unit_interval(hash_rows(pl.DataFrame({"key": keys})))
    assert len(np.unique(draws)) == 20_000
    assert np.histogram(draws, 10, (0, 1))[0] == pytest.approx([2_000] * 10, abs=170)


@given(st.integers(1, 300), st.integers(0, 2**70))
def test_a_shuffle_is_a_permutation(size, seed):
    assert sorted(shuffle(np.arange(size), size, seed)) == list(range(size))
