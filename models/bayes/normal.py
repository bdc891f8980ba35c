"""Multivariate normal densities, with missing cells integrated out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pilah.arrays import Floats, Mask
from pilah.models.products import transform

_FARTHEST = 1e100
_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Normals:
    """The normal densities of one or more classes that share a covariance matrix.

    Work is in standard units about the middle of the means, so scales and offsets cost nothing.
    """

    means: Floats
    """Shape (classes, columns)."""
    deviations: Floats
    correlations: Floats

    @property
    def is_quadratic(self) -> bool:
        """Where classes share the matrix, the quadratic term is the same for all and left out."""
        return len(self.means) == 1

    @cached_property
    def centre(self) -> Floats:
        middle: Floats = (self.means / len(self.means)).sum(axis=0)
        return middle

    @cached_property
    def precision(self) -> Floats:
        return np.asarray(np.linalg.inv(self.correlations), np.float64)

    @cached_property
    def slopes(self) -> Floats:
        """Each class's linear coefficients: (classes, columns)."""
        return (self.means - self.centre) / self.deviations @ self.precision

    @cached_property
    def constants(self) -> Floats:
        distances = np.einsum("cj,cj->c", self.slopes, (self.means - self.centre) / self.deviations)
        volume = np.linalg.slogdet(self.correlations).logabsdet + 2 * np.log(self.deviations).sum()
        constants: Floats = -(distances + volume) / 2
        return constants

    def log_densities(self, cells: Floats) -> Floats:
        """From cells (columns, rows) to (classes, rows), less what is the same for every class."""
        with np.errstate(over="ignore"):
            standard = (cells - self.centre[:, None]) / self.deviations[:, None]
        missing = np.isnan(standard)
        np.copyto(standard, 0.0, where=missing)
        standard.clip(-_FARTHEST, _FARTHEST, out=standard)
        scores = transform(self.slopes, standard) + self.constants[:, None]
        if self.is_quadratic:
            scores -= np.einsum("jr,jr->r", standard, transform(self.precision, standard)) / 2
        if missing.any():
            holes = missing.sum(axis=0)
            for count in np.unique(holes[holes > 0]).tolist():
                alike = np.flatnonzero(holes == count)
                pieces = len(alike) * count * (count + len(self.means)) // _CELLS_AT_ONCE + 1
                for rows in np.array_split(alike, min(pieces, len(alike))):
                    scores[:, rows] += self._integrate(standard[:, rows], missing[:, rows])
        return scores

    def _integrate(self, standard: Floats, missing: Mask) -> Floats:
        """What integrating over missing cells adds, for rows that lack equally many.

        By the Schur complement, only the missing cells' block of the precision needs solving.
        """
        holes = np.nonzero(missing.T)[1].reshape(missing.shape[1], -1)
        blocks = self.precision[holes[:, :, None], holes[:, None, :]]
        pulls = np.take_along_axis(transform(self.precision, standard).T, holes, axis=1)
        gaps = pulls[:, :, None] - self.slopes.T[holes]
        regained = np.einsum("rjc,rjc->cr", gaps, np.linalg.solve(blocks, gaps))
        units = np.log(self.deviations)[holes].sum(axis=1)
        volume = np.linalg.slogdet(blocks).logabsdet - 2 * units
        added: Floats = (regained - volume) / 2
        return added
