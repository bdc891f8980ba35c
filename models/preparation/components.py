"""Finding principal components, from a correlation matrix that is summed batch by batch."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from pilah.errors import InputError
from pilah.models.bayes.moments import class_correlations, class_moments
from pilah.models.preparation.pooling import as_one_class
from pilah.models.preparation.projection import Projection
from pilah.notices import warn
from pilah.rows import Rows

_MOST_INPUTS = 3_000
_ROUNDING = 1e-10


def principal_components(
    rows: Rows, inputs: Sequence[str], wanted: float, names: Iterator[str]
) -> Projection:
    """`wanted` components or, if it is below 1, enough to explain that share of the variance.

    Inputs are standardised first, so that no choice of unit decides the result.
    """
    if len(inputs) > _MOST_INPUTS:
        raise InputError(
            f"pca takes up to {_MOST_INPUTS:,} continuous features, not {len(inputs):,}. "
            "Choose among them first with select and select_top."
        )
    pooled = as_one_class(rows)
    moments = class_moments(pooled, inputs).varying()
    if not moments.names:
        raise InputError("pca needs a continuous feature that varies, and there is none.")
    variances, vectors = np.linalg.eigh(class_correlations(pooled, moments, pooled=True)[0])
    explained, loadings = variances[::-1] / variances.sum(), vectors.T[::-1]
    rank = int(np.count_nonzero(explained > _ROUNDING))
    if wanted > rank:
        warn(f"pca asks for {wanted:,.0f} components, but these features have only {rank:,}.")
    enough = np.searchsorted(explained.cumsum(), wanted - _ROUNDING) + 1
    kept = min(int(wanted if wanted >= 1 else enough), rank)
    loadings = loadings[:kept]
    # An eigenvector's sign is arbitrary, so its first large loading is made positive.
    sizes = np.abs(loadings)
    leading = (sizes >= sizes.max(axis=1, keepdims=True) - _ROUNDING).argmax(axis=1)
    loadings = loadings * np.sign(loadings[np.arange(kept), leading])[:, None]
    deviations = moments.deviations(sample=False)[:, 0]
    return Projection(
        inputs=moments.names,
        names=tuple(islice(names, kept)),
        means=moments.means[:, 0],
        deviations=deviations,
        weights=loadings / deviations,
        explained=explained[:kept],
    )
