"""Small builders that tests in several folders share."""

import numpy as np
import polars as pl

from pilah.models.fitted import Recipe, fit
from pilah.resources import Resources
from pilah.rows import FrameTable, Roles, Split, split_table


def rows_of(data, target="y", resources=None, **roles):
    """Every row of a frame, or of a dict of columns, as training rows."""
    table = FrameTable(pl.DataFrame(data))
    roles = Roles(target=target, **roles)
    return split_table(table, roles, Split(test_size=0), resources or Resources()).train


def fitted_on(data, kind, target="y", **settings):
    return fit(Recipe(kind=kind, settings=settings), rows_of(data, target))


def posteriors(fitted, data):
    """Probabilities with one row per record."""
    return fitted.score(fitted.encode(pl.DataFrame(data))).posteriors.T


def mixed_table(rows=400, classes=2, seed=0, nulls=0.0):
    """Numeric and nominal columns that carry a noisy signal about `y`."""
    rng = np.random.default_rng(seed)
    amount, age = rng.normal(100, 30, rows), rng.integers(18, 80, rows)
    plan, region = rng.integers(0, 3, rows), rng.integers(0, 7, rows)
    signal = (amount - 100) / 30 + (age > 50) + (plan == 1) * 1.5 + rng.normal(0, 0.6, rows)
    label = np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal)
    features = pl.DataFrame(
        {
            "amount": amount,
            "age": age,
            "plan": np.array(["basic", "plus", "pro"])[plan],
            "region": [f"r{code}" for code in region],
        }
    )
    holed = [cells.scatter(np.flatnonzero(rng.random(rows) < nulls), None) for cells in features]
    return pl.DataFrame([*holed, pl.Series("y", [f"c{code}" for code in label])])
