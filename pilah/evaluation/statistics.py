"""The few tests and intervals that judging a model needs."""

from collections.abc import Sequence
from math import atan, cos, pi, sin, sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)
_NEARLY_NORMAL = 2_000


def wilson_interval(hits: int, rows: int) -> tuple[float, float]:
    """The 95% interval of a share (Wilson, 1927), which holds for few rows and near 0 or 1."""
    centre = (hits + _Z**2 / 2) / (rows + _Z**2)
    radius = _Z * sqrt(hits * (rows - hits) / rows + _Z**2 / 4) / (rows + _Z**2)
    return (centre - radius if hits else 0.0), (centre + radius if hits < rows else 1.0)


def t_test(difference: float, error: float, degrees: int) -> float:
    """The two-sided p-value of a difference with this standard error, by Student's t."""
    if not error or degrees < 1:
        return 0.0 if difference and degrees > 0 else 1.0
    t = abs(difference) / error
    if degrees > _NEARLY_NORMAL:
        return 2 * NormalDist().cdf(-t)
    # The finite series for whole degrees of freedom: Abramowitz and Stegun, 26.7.3 and 26.7.4.
    angle, odd = atan(t / sqrt(degrees)), degrees % 2
    series, term = 0.0, cos(angle) ** odd
    for power in range(odd, degrees - 1, 2):
        series += term
        term *= cos(angle) ** 2 * (power + 1) / (power + 2)
    inside = sin(angle) * series
    return max(0.0, 1 - (2 / pi * (angle + inside) if odd else inside))


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values, raised to allow for how many were tried (Holm, 1979)."""
    adjusted, least = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = least = max(least, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted
