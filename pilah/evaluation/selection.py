"""Comparing candidate recipes by cross-validation, on the same folds of the training rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod, sqrt
from statistics import fmean, stdev
from typing import Any

from pilah.arrays import Record
from pilah.errors import InputError, listing, unknown
from pilah.evaluation.metrics import HIGHER_IS_BETTER, defined_mean, known_metric
from pilah.evaluation.statistics import holm, t_test
from pilah.evaluation.tally import evaluate
from pilah.models.fitted import Recipe, fit
from pilah.models.registry import learner_type, make_learner
from pilah.notices import collecting
from pilah.rows import Rows

MOST_CANDIDATES = 1_000


@dataclass(frozen=True)
class Fold:
    number: int
    """Counted from 1."""
    training: Rows
    validation: Rows


class Trial(Record):
    """One recipe's result on one fold."""

    recipe: Recipe
    fold: int
    training_rows: int
    validation_rows: int
    metrics: dict[str, float | None]


class Standing(Record):
    """One recipe's results over the folds."""

    recipe: Recipe
    means: dict[str, float | None]
    deviations: dict[str, float | None]
    p_value: float | None
    """Of the difference from the winner, which itself has None."""


class Leaderboard(Record):
    metric: str
    """What the standings are ordered and tested by."""
    folds: int
    standings: tuple[Standing, ...]
    """The best first."""

    @property
    def winner(self) -> Recipe:
        return self.standings[0].recipe


def expand(
    kinds: Sequence[str],
    settings: Mapping[str, Any],
    grid: Mapping[str, Sequence[Any]],
    base: Recipe | None = None,
) -> list[Recipe]:
    """Every kind with every combination of the settings that it has, each checked.

    All share the preparation and decision settings of `base`.
    """
    choices = {name: [value] for name, value in settings.items()} | dict(grid)
    fields = {kind: learner_type(kind).model_fields for kind in kinds}
    offered = dict.fromkeys(name for names in fields.values() for name in names)
    for name, values in choices.items():
        if name not in offered:
            raise unknown("setting", name, offered, " or ".join(fields))
        if not values:
            raise InputError(f"The grid lists no values for {name!r}. Give at least one.")
    if both := sorted(settings.keys() & grid.keys()):
        raise InputError(f"{listing(both)} is both set and in the grid. Keep one.")
    routed = [{name: choices[name] for name in choices if name in fields[kind]} for kind in fields]
    if (count := sum(prod(map(len, own.values())) for own in routed)) > MOST_CANDIDATES:
        raise InputError(f"The grid has {count:,} candidates; the limit is {MOST_CANDIDATES:,}.")
    recipes: list[Recipe] = []
    for kind, own in zip(fields, routed, strict=True):
        for values in product(*own.values()):
            chosen = dict(zip(own, values, strict=True))
            make_learner(kind, chosen)
            recipe = (base or Recipe()).model_copy(update={"kind": kind, "settings": chosen})
            if recipe not in recipes:
                recipes.append(recipe)
    return recipes


def plan_folds(rows: Rows, count: int, by_time: bool = False) -> list[Fold]:
    """Folds over the rows as already encoded. By time, each learns only from older rows."""
    if not 2 <= count <= rows.height:
        raise InputError(
            f"Cross-validation needs from 2 folds to one for each of the {rows.height:,} "
            f"training rows, not {count:,}."
        )
    if by_time:
        # The newest rows have the lowest draws.
        edges = [(block / (count + 1), (block + 1) / (count + 1)) for block in range(count)]
        pairs = [(rows.between((b, 1)), rows.between((a, b))) for a, b in reversed(edges)]
    else:
        pairs = rows.folds(count)
    # A few groups or moments can leave a fold empty.
    usable = [pair for pair in pairs if all(side.height for side in pair)]
    if len(usable) < 2:
        raise InputError("The rows have too few groups or distinct times to cross-validate on.")
    return [Fold(number, *pair) for number, pair in enumerate(usable, 1)]


def trial(recipe: Recipe, fold: Fold) -> Trial:
    """Fit and evaluate. Warnings are dropped: the winner gives its own when it is fitted again."""
    with collecting():
        evaluation = evaluate(fit(recipe, fold.training), fold.validation)
    return Trial(
        recipe=recipe,
        fold=fold.number,
        training_rows=fold.training.height,
        validation_rows=evaluation.rows,
        metrics={name: getattr(evaluation, name) for name in HIGHER_IS_BETTER},
    )


def leaderboard(trials: Iterable[Trial], metric: str = "brier") -> Leaderboard:
    """Rank the recipes by their mean over the folds. On a tie, the first listed wins."""
    sign = -1 if HIGHER_IS_BETTER[known_metric(metric)] else 1
    by_recipe: dict[str, list[Trial]] = {}
    for each in trials:
        by_recipe.setdefault(each.recipe.model_dump_json(), []).append(each)
    entries = [sorted(entry, key=lambda each: each.fold) for entry in by_recipe.values()]

    def rank(entry: list[Trial]) -> float:
        mean = defined_mean(each.metrics[metric] for each in entry)
        return float("inf") if mean is None else sign * mean

    entries.sort(key=rank)
    if rank(entries[0]) == float("inf"):
        raise InputError(f"{metric} is undefined on every fold. Rank by another metric.")
    p_values = holm([_corrected_t_test(entries[0], other, metric) for other in entries[1:]])
    standings = tuple(map(_standing, entries, [None, *p_values]))
    return Leaderboard(metric=metric, folds=len(entries[0]), standings=standings)


def _standing(entry: list[Trial], p_value: float | None) -> Standing:
    values = {
        name: [value for each in entry if (value := each.metrics[name]) is not None]
        for name in HIGHER_IS_BETTER
    }
    return Standing(
        recipe=entry[0].recipe,
        means={name: defined_mean(each) for name, each in values.items()},
        deviations={name: stdev(each) if each[1:] else None for name, each in values.items()},
        p_value=p_value,
    )


def _corrected_t_test(first: list[Trial], second: list[Trial], metric: str) -> float:
    """A paired t-test, widened because folds share training rows (Nadeau and Bengio, 2003)."""
    pairs = [(a.metrics[metric], b.metrics[metric]) for a, b in zip(first, second, strict=True)]
    differences = [a - b for a, b in pairs if a is not None and b is not None]
    if len(differences) < 2:
        return 1.0
    overlap = sum(t.validation_rows for t in first) / sum(t.training_rows for t in first)
    error = stdev(differences) * sqrt(1 / len(differences) + overlap)
    return t_test(fmean(differences), error, len(differences) - 1)
