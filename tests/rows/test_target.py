import polars as pl
import pytest

from pilah.errors import InputError
from pilah.notices import PilahWarning
from pilah.resources import Resources
from pilah.rows import FrameTable, Roles, Split, split_table
from tests.support import rows_of


def test_a_target_of_ids_is_refused():
    with pytest.raises(InputError, match="looks like an id"):
        rows_of({"x": range(50), "y": [f"c{row}" for row in range(50)]})


def test_a_target_of_many_whole_numbers_draws_a_warning():
    with pytest.warns(PilahWarning, match="30 different numbers"):
        rows_of({"x": range(300), "y": [row % 30 for row in range(300)]})


@pytest.mark.filterwarnings("ignore:All rows of")
@pytest.mark.parametrize("seed", range(5))
def test_a_tiny_keyed_table_still_has_a_test_row(seed):
    table = FrameTable(pl.DataFrame({"id": range(8), "x": range(8), "y": [0, 1] * 4}))
    split = Split(test_size=0.001, seed=seed)
    rows = split_table(table, Roles(target="y", key=["id"]), split, Resources())
    assert (rows.train.height, rows.test.height) == (7, 1)
