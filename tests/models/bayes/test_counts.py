import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pilah.errors import InputError
from pilah.models.bayes.counts import count_tables
from pilah.resources import Resources
from tests.support import mixed_table, rows_of

CUTS = {"amount": np.array([80.0, 100.0]), "age": np.array([30.0, 50.0, 51.0])}
FAMILY = st.lists(st.sampled_from(["amount", "age", "plan", "region"]), min_size=1, unique=True)


@settings(max_examples=15)
@given(families=st.lists(FAMILY, max_size=5), weighted=st.booleans())
def test_tables_equal_a_count_row_by_row(families, weighted):
    rows = rows_of(mixed_table(600, 3, nulls=0.2), resources=Resources(memory_limit=1))
    rows = rows.reweighted(np.array([0.1, 1, 7])) if weighted else rows
    batch = rows.load()
    codes = batch.columns | {
        name: np.searchsorted([*cuts, np.inf], batch.columns[name]) for name, cuts in CUTS.items()
    }
    for family, table in zip(families, count_tables(rows, families, CUTS), strict=True):
        expected = np.zeros_like(table)
        places = (batch.labels, *(codes[name] for name in family))
        np.add.at(expected, places, batch.weights if weighted else 1)
        np.testing.assert_array_equal(table, expected)


def test_a_table_too_large_to_hold_is_refused():
    values = [f"v{i % 300}" for i in range(900)]
    rows = rows_of({"a": values, "b": values, "c": values, "y": [0, 1] * 450})
    with pytest.raises(InputError, match="Counting 'a', 'b', 'c' by class needs"):
        count_tables(rows, [["a", "b", "c"]])
