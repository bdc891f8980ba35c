"""Random tables for the tree tests, and impurity the slow and obvious way."""

import numpy as np
import polars as pl

from pilah.models.registry import dump_classifier, make_learner
from pilah.notices import collecting
from tests.support import rows_of


def tree_of(data, kind="cart", resources=None, roles=None, **settings):
    with collecting():
        rows = rows_of(data, resources=resources, **(roles or {}))
        return make_learner(kind, settings).fit(rows)


def document(*arguments, **settings):
    return dump_classifier(tree_of(*arguments, **settings))


def leaves(tree, data):
    return tree.leaves(tree.spec.encode(pl.DataFrame(data)))


def predictions(tree, data):
    shares = tree.shares[leaves(tree, data)]
    return tree.spec.target.decode(shares.argmax(axis=1)).to_list()


def awkward_table(rows, classes=3, seed=0):
    """Every shape of attribute, with ties, nulls and a weight column `w`."""
    rng = np.random.default_rng(seed)
    x, tied, few = rng.normal(size=rows), rng.integers(0, 150, rows), rng.integers(0, 9, rows)
    small, large = rng.integers(0, 5, rows), rng.integers(0, 30, rows)
    signal = x + tied / 80 + (small == 2) + (large % 3) / 2 + rng.normal(0, 0.7, rows)
    label = np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal)
    features = pl.DataFrame(
        {
            "x": x,
            "tied": tied * (rng.random(rows) < 0.6),
            "few": few,
            "small": [f"s{code}" for code in small],
            "large": [f"l{code}" for code in large],
            "size": pl.Series(np.array(list("SMLX"))[few % 4], dtype=pl.Enum(list("SMLX"))),
        }
    )
    holed = [cells.scatter(np.flatnonzero(rng.random(rows) < 0.1), None) for cells in features]
    return pl.DataFrame(holed).with_columns(w=rng.uniform(0.2, 3, rows), y=label)


def impurity(criterion, counts):
    shares = counts[counts > 0] / counts.sum()
    if criterion == "gini":
        return 1 - (shares**2).sum()
    return 1 - shares.max() if criterion == "error" else -(shares * np.log2(shares)).sum()


def mean_impurity(criterion, branches):
    branches = [counts for counts in branches if counts.sum()]
    total = sum(counts.sum() for counts in branches)
    return sum(counts.sum() / total * impurity(criterion, counts) for counts in branches)
