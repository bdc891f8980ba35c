from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilah.evaluation.drift import Tally, column_drift, prediction_drift, sampled_rows
from tests.support import rows_of


def table(rows, seed):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "amount": rng.lognormal(0, 1, rows),
            "plan": rng.choice(["a", "b", "c"], rows, p=[0.9, 0.09, 0.01]),
            "town": [f"t{code}" for code in rng.zipf(1.4, rows)],
            "y": np.arange(rows) % 2,
        }
    )


@cache
def spec():
    return rows_of(table(5000, 0)).spec


def drift_of(frame):
    tally = Tally.of(spec(), spec().encode(frame), np.zeros(frame.height, int), slice(None))
    return {drift.column: drift for drift in column_drift(spec(), tally)}


def test_psi_is_the_textbook_sum():
    drift = prediction_drift([500, 500], Tally({}, {}, np.array([800, 200])))
    assert drift.psi == pytest.approx(0.3 * np.log(0.8 / 0.5) - 0.3 * np.log(0.2 / 0.5))
    assert drift.exceeds(0.4) and not drift.exceeds(0.5)


@pytest.mark.parametrize("rows", [1, 5, 30, 200, 5000])
def test_chance_alone_raises_no_alarm(rows):
    drifts = [d for seed in range(1, 41) for d in drift_of(table(rows, seed)).values()]
    assert {drift.column for drift in drifts} == {"amount", "plan", "town"}
    assert not [drift for drift in drifts if drift.exceeds(0.2)]


def test_real_shifts_are_found_in_a_small_batch():
    moved = table(100, 1).with_columns(pl.col("amount") * 5, town=pl.lit("new"))
    drifts = drift_of(moved)
    assert {name for name, drift in drifts.items() if drift.exceeds(0.2)} == {"amount", "town"}
    assert drifts["town"].unseen == 100


@given(st.integers(100_000, 900_000), st.integers(5_000, 300_000))
def test_the_sample_does_not_depend_on_the_parts(total, size):
    pieces = [s + sampled_rows(s, min(size, total - s), total) for s in range(0, total, size)]
    whole = sampled_rows(0, total, total)
    np.testing.assert_array_equal(np.concatenate(pieces), whole)
    assert 0.45 < (whole % 2).mean() < 0.55
