from collections import Counter

import numpy as np
import pytest

from pilah.tallies import count_each


@pytest.mark.parametrize("cells", [0, 10, 150_000])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint32, np.int64])
def test_every_code_is_counted(cells, dtype):
    codes = np.random.default_rng(0).integers(0, 200, 2 * cells).astype(dtype)[::2]
    counted = Counter(codes.tolist())
    assert count_each(codes, 202).tolist() == [counted[code] for code in range(202)]
