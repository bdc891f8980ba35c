import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pilah.models.binning import range_codes

NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-5, 5).map(float)


@given(st.lists(NUMBERS, max_size=40), st.lists(NUMBERS, max_size=20))
def test_ranges_agree_with_a_plain_search(cuts, cells):
    cuts = np.unique(np.array(cuts, float))
    with np.errstate(over="ignore"):
        beside = [*np.nextafter(cuts, np.inf), *np.nextafter(cuts, -np.inf)]
    cells = np.array([*cells, *cuts, *beside, np.nan])
    expected = [*np.searchsorted(cuts, cells[:-1]), len(cuts) + 1]
    assert range_codes(cells, cuts).tolist() == expected
