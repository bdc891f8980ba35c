"""Cross-validation that stops spending time on recipes once they have clearly lost.

Recipes are compared row by row on the same held-out rows, as in Maron and Moore's racing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from math import sqrt

import numpy as np

from pilah.arrays import Floats
from pilah.columns import Batch
from pilah.errors import InputError
from pilah.models.fitted import Recipe, fit
from pilah.models.losses import brier_losses
from pilah.notices import collecting, progress
from pilah.rows import Rows

FOLDS = 5
_HOPELESS = 3.0
"""Standard errors behind the leader."""
_ENOUGH_ROWS = 20_000
"""Once this many have been held out, further folds seldom change the order."""
_GREATEST_SHARE = 0.9
_DECIMALS = 6
"""Kinds that are fitted by iteration agree only to a tolerance, which must not decide a race."""


@dataclass
class Entrant:
    """A recipe's loss on each row that was held out while it was in the race."""

    recipe: Recipe
    losses: Floats = field(default_factory=partial(np.empty, 0))
    weights: Floats = field(default_factory=partial(np.empty, 0))
    blind: bool = False
    """Whether it has ever used no column, and so could rank no rows."""
    running: bool = True

    @property
    def rows(self) -> int:
        return len(self.losses)

    @property
    def brier(self) -> float:
        return float(np.average(self.losses, weights=self.weights))

    def gap(self, other: "Entrant") -> float:
        """How much worse it is than one that has run at least as far, on the same rows."""
        return float(np.average(self.losses - other.losses[: self.rows], weights=self.weights))

    def lag(self, other: "Entrant") -> float:
        """The gap in standard errors."""
        gap = self.gap(other)
        deviations = self.weights * (self.losses - other.losses[: self.rows] - gap)
        # One more mistake could always have been drawn, however even the losses so far.
        variance = (deviations**2).sum() + self.weights.mean() ** 2
        return float(gap * self.weights.sum() / sqrt(variance))


def race(recipes: Sequence[Recipe], rows: Rows, judged: Rows) -> list[Entrant]:
    """The recipes that could be fitted, in their order; none if the rows are too few to fold.

    `judged` is the same rows, with the weights that their losses are to have.
    """
    tilt = _tilt(judged.class_totals)
    judged = judged.reweighted(tilt)
    entrants = [Entrant(recipe) for recipe in recipes]
    running = entrants
    folds = zip(rows.folds(FOLDS), judged.folds(FOLDS), strict=True)
    for number, ((training, _), (_, validation)) in enumerate(folds, 1):
        if not validation.height or np.count_nonzero(training.class_totals) < 2:
            continue
        progress(f"Comparing models on fold {number} of {FOLDS}: {len(running)} in the race")
        lap = partial(_lap, training.cached(), validation.load(), tilt)
        refusals = list(rows.resources.workers.map(lap, running))
        if all(refusals):
            raise InputError(refusals[0])
        refused = [each.recipe for each, why in zip(running, refusals, strict=True) if why]
        entrants = [each for each in entrants if each.recipe not in refused]
        running = _narrow([each for each in entrants if each.running])
        if len(running) == 1 or running[0].rows >= _ENOUGH_ROWS:
            break
    return [each for each in entrants if each.rows]


def _tilt(totals: Floats) -> Floats:
    """Class factors that bring the commonest class down to `_GREATEST_SHARE`.

    Where the other classes are rare, the Brier score barely sees how their rows are ranked. Rows
    and posteriors are tilted alike, which is a change of prior, so the score stays proper.
    """
    tilt, most = np.ones(len(totals)), totals.max()
    allowed = (totals.sum() - most) * _GREATEST_SHARE / (1 - _GREATEST_SHARE)
    if 0 < allowed < most:
        tilt[totals.argmax()] = allowed / most
    return tilt


def _lap(training: Rows, validation: Batch, tilt: Floats, entrant: Entrant) -> str | None:
    """Add one fold to the entrant's record, or say why its recipe cannot take these rows."""
    try:
        with collecting():
            fitted = fit(entrant.recipe, training)
            odds = fitted.score(validation).posteriors * tilt[:, None]
    except InputError as error:
        return str(error)
    losses = brier_losses(odds / odds.sum(axis=0), validation.labels)
    assert validation.weights is not None
    entrant.losses = np.append(entrant.losses, losses.round(_DECIMALS))
    entrant.weights = np.append(entrant.weights, validation.weights)
    entrant.blind |= not fitted.features
    return None


def _narrow(running: list[Entrant]) -> list[Entrant]:
    # Where a class is rare, answering with the class shares scores well and is of no use.
    useful = [each for each in running if not each.blind] or running
    leader = min(useful, key=lambda each: each.brier)
    for each in running:
        each.running = each.blind == leader.blind and each.lag(leader) <= _HOPELESS
    return [each for each in running if each.running]
