"""A recipe, and the whole model that fitting it gives: spec, preparation, classifier, decision."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from pilah.arrays import Array, Floats, Record
from pilah.columns import Batch, Spec
from pilah.errors import InputError, listing
from pilah.models.base import Classifier
from pilah.models.decision import Decision, DecisionSettings
from pilah.models.preparation import Preparation, PreparationSettings
from pilah.models.registry import make_learner
from pilah.notices import warn
from pilah.rows import Rows


class Recipe(Record):
    """Everything that decides a model, other than its rows."""

    kind: str = "auto"
    settings: dict[str, Any] = {}  # noqa: RUF012
    prepare: PreparationSettings = PreparationSettings()
    decide: DecisionSettings = DecisionSettings()


@dataclass(frozen=True)
class Scored:
    """The outcome for one batch."""

    batch: Batch
    """The rows as the classifier saw them, after preparation."""
    posteriors: Floats
    """Shape (classes, rows), after any calibration or change of priors."""
    decided: Array
    """The code of the class chosen for each row."""


@dataclass(frozen=True)
class Fitted:
    recipe: Recipe
    """What was fitted. For `auto`, the recipe that it chose."""
    spec: Spec
    preparation: Preparation
    classifier: Classifier
    decision: Decision
    notes: tuple[str, ...] = field(default=())
    """Choices made while fitting, in words."""

    @property
    def features(self) -> tuple[str, ...]:
        """The spec's columns that scoring needs."""
        return self.preparation.needs(self.classifier.used)

    def encode(self, frame: pl.DataFrame) -> Batch:
        return self.spec.encode(frame, self.features)

    def score(self, batch: Batch) -> Scored:
        """The one scoring path, shared by evaluation, batch scoring and `predict`."""
        prepared = self.preparation.apply(batch, self.classifier.used)
        posteriors = self.decision.adjust(self.classifier.posteriors(prepared))
        return Scored(prepared, posteriors, self.decision.decide(posteriors))


def fit(recipe: Recipe, rows: Rows) -> Fitted:
    learner = make_learner(recipe.kind, recipe.settings)
    preparation, prepared = recipe.prepare.fit(rows)
    if not learner.reads_text:
        prepared = _without_text(prepared, recipe.kind)
    classifier = learner.fit(prepared)
    return Fitted(recipe, rows.spec, preparation, classifier, recipe.decide.fit(rows))


def _without_text(rows: Rows, kind: str) -> Rows:
    texts = [column.name for column in rows.spec.columns if column.kind == "text"]
    if not texts:
        return rows
    message = f"{kind} cannot read the text in {listing(texts)}; naive_bayes can."
    if len(texts) == len(rows.spec.columns):
        raise InputError(message)
    warn(message)
    return rows.select([name for name in rows.spec.names if name not in texts])
