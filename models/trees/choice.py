"""Choosing each node's split from among the attributes' best."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pilah.arrays import Floats, Ints
from pilah.models.trees.attributes import Attribute
from pilah.models.trees.criteria import MASS, SPREAD, TRIED, masses
from pilah.models.trees.search import Finding, Rules, Search, has_threshold

_QUINLAN_GAIN_SLACK = 1e-3
_QUINLAN_MANY_VALUES = 0.3


class Merit(NamedTuple):
    """By attribute and node. Both are -inf where the attribute has no admissible split."""

    gain: Floats
    score: Floats
    """What is compared: the gain, or the gain ratio."""


def merits(search: Search, findings: Sequence[Finding]) -> Merit:
    rules = search.rules
    mass, spread = (np.array([f.found[:, field] for f in findings]) for field in (MASS, SPREAD))
    gain = np.where(spread > 0, (masses(rules.criterion, search.totals) - mass), -np.inf)
    gain /= search.sizes
    if rules.quinlan:
        for index, attribute in enumerate(rules.layout.attributes):
            if has_threshold(attribute):
                # A column with many cuts to choose from pays for naming one (Quinlan, 1996).
                bits = np.log2(np.maximum(findings[index].found[:, TRIED], 1))
                gain[index] -= bits * rules.layout.row / search.sizes
                gain[index, gain[index] <= rules.tie] = -np.inf
    if rules.settings.criterion != "gain_ratio":
        return Merit(gain, gain)
    return Merit(gain, gain * search.sizes / np.where(spread > 0, spread, 1))


def choose(rules: Rules, merit: Merit) -> Ints:
    """The attribute that each node splits on, the earliest on a tie, or -1 for none."""
    settings = rules.settings
    eligible = merit.gain >= settings.min_gain - rules.tie
    if rules.quinlan:
        eligible &= merit.gain >= _average_gain(rules, merit.gain) - _QUINLAN_GAIN_SLACK
    # Splits that gain nothing can open the way to others, as in XOR. But nearly every split
    # leaves the error unchanged, and taking those would peel off one row at a time.
    must_gain = rules.quinlan or settings.criterion == "error"
    best = np.full(merit.gain.shape[1], 0.0 if must_gain else -np.inf)
    winners = np.full(len(best), -1)
    for index in np.flatnonzero(eligible.any(axis=1)):
        better = eligible[index] & (merit.score[index] > best + rules.tie)
        best[better], winners[better] = merit.score[index, better], index
    return winners


def _average_gain(rules: Rules, gain: Floats) -> Floats:
    """Over the admissible tests, other than those that only gain by having very many values."""

    def is_many_valued(attribute: Attribute) -> bool:
        many = len(attribute.column.values) >= _QUINLAN_MANY_VALUES * rules.height
        return attribute.column.coded and many

    many = np.array([is_many_valued(attribute) for attribute in rules.layout.attributes])
    counted = np.isfinite(gain) & (~many | many.all())[:, None]
    tests = counted.sum(axis=0)
    return np.where(tests, gain.sum(axis=0, where=counted) / np.maximum(tests, 1), np.inf)
