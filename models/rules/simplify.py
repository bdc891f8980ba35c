"""From the paths of a tree to a short ordered list.

1. Each path drops the conditions that do not lower its pessimistic error, as in C4.5rules.
2. The surest rule goes first and its rows are set aside, and so on, as in PART.
3. Whatever does not save enough errors to pay for its conditions is struck from the list.
"""

from collections.abc import Iterable, Iterator
from math import inf
from typing import NamedTuple

import numpy as np

from pilah.arrays import Floats
from pilah.models.conditions import Condition, Conjunction, Range
from pilah.models.rules.covers import Bits, Covers

_Z = 0.6745
"""The normal deviate of C4.5's confidence, 25%."""
_PRICE_RISE = 1.25


class Draft(NamedTuple):
    conditions: Conjunction
    label: int


def simplify(
    paths: Iterable[Conjunction], covers: Covers, price: float, most: int
) -> list[Conjunction]:
    """At most `most` rules, the last without conditions. `price` is in errors per condition."""
    drafts = (Draft(tuple(_one_sided(path)), _majority(covers, covers.of(path))) for path in paths)
    general = dict.fromkeys(_generalise(draft, covers, covers.everything) for draft in drafts)
    rules = _order(list(general), covers)
    rules = _prune(rules, covers, price)
    while len(rules) > most:
        price = max(price * _PRICE_RISE, 0.1)
        rules = _prune(rules, covers, price, fewest=most)
    return [rule.conditions for rule in rules]


def pessimistic_error(right: Floats, total: Floats) -> Floats:
    """The upper end of Wilson's interval for the error rate, corrected for continuity."""
    size = np.maximum(total, 1e-9)
    rate = np.minimum((size - right + 0.5) / size, 1.0)
    reach = _Z * np.sqrt(rate * (1 - rate) / size + (_Z / (2 * size)) ** 2)
    return np.asarray((rate + _Z**2 / (2 * size) + reach) / (1 + _Z**2 / size))


def _one_sided(path: Conjunction) -> Iterator[Condition]:
    """The conditions with each range as its two bounds, so that either can be dropped."""
    for test in path:
        if isinstance(test, Range) and -inf < test.low < test.high < inf:
            yield Range(test.column, low=test.low, missing=test.missing)
            yield Range(test.column, high=test.high, missing=test.missing)
        else:
            yield test


def _majority(covers: Covers, rows: Bits) -> int:
    return int(covers.count(rows).argmax())


def _without(conditions: Conjunction, place: int) -> Conjunction:
    return conditions[:place] + conditions[place + 1 :]


def _generalise(draft: Draft, covers: Covers, among: Bits) -> Draft:
    conditions, label = draft
    counts = covers.count(covers.of(conditions) & among)
    while len(conditions) > 1:
        options = np.vstack([counts + covers.counts(covers.lacking_one(conditions), among), counts])
        best = int(pessimistic_error(options[:, label], options.sum(axis=1)).argmin())
        if best == len(conditions):
            break
        conditions, counts = _without(conditions, best), options[best]
    return Draft(conditions, label)


def _order(drafts: list[Draft], covers: Covers) -> list[Draft]:
    """The drafts that are any use, surest first, and then a rule for whatever is left."""
    sets, left = np.array([covers.of(draft.conditions) for draft in drafts]), covers.everything
    counts, ordered = covers.counts(sets, left), []
    own = np.arange(len(drafts)), [draft.label for draft in drafts]
    while (useful := (counts[own] > 0) & (counts[own] >= counts.max(axis=1))).any():
        errors = pessimistic_error(counts[own], counts.sum(axis=1))
        rule = _generalise(drafts[int(np.where(useful, errors, inf).argmin())], covers, left)
        taken = covers.of(rule.conditions) & left
        counts -= covers.counts(sets, taken)
        left = left & ~taken
        ordered.append(rule)
    return _relabel([*ordered, Draft((), 0)], covers)[0]


def _relabel(rules: list[Draft], covers: Covers) -> tuple[list[Draft], list[Bits]]:
    """The rules that decide any row, each with its majority, and the rows that reach each."""
    kept, reaching, left = [], [], covers.everything
    for conditions, _ in rules:
        taken = covers.of(conditions) & left
        if taken.any():
            reaching.append(left)
            left = left & ~taken
            kept.append(Draft(conditions if left.any() else (), _majority(covers, taken)))
    return kept, reaching


def _prune(rules: list[Draft], covers: Covers, price: float, fewest: int = 1) -> list[Draft]:
    """Strike out rules and conditions, from the last rule up, until all pay their way."""
    while True:
        rules, reaching = _relabel(rules, covers)
        kept, spare = [rules[-1]], len(rules) - fewest
        # The rows that the rules below the present one would get wrong.
        wrong = ~covers.classes[rules[-1].label]

        for rule, rows in zip(rules[-2::-1], reaching[-2::-1], strict=True):
            rule = _shorten(rule, covers, rows, wrong, price)
            cover = covers.of(rule.conditions)
            (saved,) = _saved(cover[None], rule.label, covers, rows, wrong)
            if spare > 0 and saved <= price * len(rule.conditions):
                spare -= 1
                continue
            kept.append(rule)
            wrong = cover & ~covers.classes[rule.label] | ~cover & wrong
        if kept[::-1] == rules:
            return rules
        rules = kept[::-1]


def _shorten(rule: Draft, covers: Covers, rows: Bits, wrong: Bits, price: float) -> Draft:
    conditions, label = rule
    while len(conditions) > 1:
        saved = _saved(covers.lacking_one(conditions), label, covers, rows, wrong)
        if saved.max() < -price:
            break
        conditions = _without(conditions, int(saved.argmax()))
    return Draft(conditions, label)


def _saved(sets: Bits, label: int, covers: Covers, rows: Bits, wrong: Bits) -> Floats:
    """For each set, the errors saved by calling its `rows` `label` instead of passing them on."""
    mended = covers.counts(sets, rows & wrong & covers.classes[label])
    spoiled = covers.counts(sets, rows & ~wrong & ~covers.classes[label])
    return np.asarray(mended.sum(axis=1) - spoiled.sum(axis=1))
