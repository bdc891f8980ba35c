"""Discriminant functions as polynomials in the columns' own units, for people to read."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np

from pilah.arrays import Floats
from pilah.models.bayes.exhibits import Line
from pilah.models.bayes.normal import Normals
from pilah.models.views import Exhibit

_MOST_COLUMNS_WITH_PRODUCTS = 12


def discriminant_functions(
    normals: Sequence[Normals], log_prior: Floats, names: Sequence[str], classes: Sequence[str]
) -> Exhibit:
    """Each class's score, of which the greatest wins. `names` are those of the matrices' rows."""
    constants, slopes, products = zip(*map(_polynomial, normals), strict=True)
    lines: list[Line] = [("constant", *(np.concatenate(constants) + log_prior).tolist())]
    for name, by_class in zip(names, np.concatenate(slopes).T.tolist(), strict=True):
        lines.append((name, *by_class))
    title = "Discriminant functions"
    if len(normals) > 1:
        pairs = list(combinations_with_replacement(range(len(names)), 2))
        if len(names) > _MOST_COLUMNS_WITH_PRODUCTS:
            pairs, title = [(i, i) for i in range(len(names))], f"{title}, without cross terms"
        for i, j in pairs:
            term, times = (f"{names[i]}²", 1) if i == j else (f"{names[i]} × {names[j]}", 2)
            lines.append((term, *(times * float(each[i, j]) for each in products)))
    return Exhibit(title, ("term", *classes), tuple(lines))


def _polynomial(normals: Normals) -> tuple[Floats, Floats, Floats]:
    """The constants, and the coefficients of each column and of each product of two."""
    with np.errstate(all="ignore"):
        slopes = normals.slopes / normals.deviations
        products = np.zeros_like(normals.precision)
        if normals.is_quadratic:
            products = -normals.precision / np.outer(normals.deviations, normals.deviations) / 2
        pulled = products @ normals.centre
        return normals.constants + (pulled - slopes) @ normals.centre, slopes - 2 * pulled, products
