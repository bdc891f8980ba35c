"""A recipe, and the whole model that fitting it gives: spec, preparation, classifier, decision."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from pilah.arrays import Array, Floats, Record
from pilah.columns import Batch, Spec
from pilah.errors import InputError, listing
from pilah.models.base import Classifier, Learner
from pilah.models.decision import Decision, DecisionSettings, Stakes
from pilah.models.preparation import Preparation, PreparationSettings
from pilah.models.registry import make_learner
from pilah.models.tuning import Validation, hold_out, tune
from pilah.notices import warn
from pilah.rows import Rows


class Recipe(Record):
    """Everything that decides a model, other than its rows."""

    kind: str = "auto"
    settings: dict[str, Any] = {}  # noqa: RUF012
    prepare: PreparationSettings = PreparationSettings()
    decide: DecisionSettings = DecisionSettings()

    @property
    def label(self) -> str:
        """The kind and its settings, as `--set` would take them."""
        settings = (f"{name}={_as_typed(value)}" for name, value in self.settings.items())
        return " ".join([self.kind, *settings])


class Search(Learner):
    """A kind that stands for whichever other kind suits the rows."""

    @abstractmethod
    def choose(self, rows: Rows) -> tuple[Recipe, list[str]]:
        """The kind and settings to fit, and the reasons in words."""


@dataclass(frozen=True)
class Scored:
    """The outcome for one batch."""

    batch: Batch
    """The rows as the classifier saw them, after preparation."""
    posteriors: Floats
    """Shape (classes, rows), after any calibration or change of priors."""
    decided: Array
    """The code of the class chosen for each row."""
    source: Batch
    """The rows as they were given."""


@dataclass(frozen=True)
class Fitted:
    recipe: Recipe
    """What was fitted. For `auto`, the recipe that it chose."""
    spec: Spec
    preparation: Preparation
    classifier: Classifier
    decision: Decision
    notes: tuple[str, ...] = ()
    """Choices made while fitting, in words."""

    def __post_init__(self) -> None:
        self.decision.check(len(self.spec.classes))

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
        return Scored(prepared, posteriors, self.decision.decide(posteriors), batch)

    def deciding(self, changes: Stakes) -> "Fitted":
        """The same model under other priors, costs or thresholds."""
        return replace(self, decision=changes.over(self.decision, self.spec))


def fit(recipe: Recipe, rows: Rows) -> Fitted:
    learner = make_learner(recipe.kind, recipe.settings)
    rule = recipe.decide.over(Decision(), rows.spec)
    training, validation = hold_out(recipe.decide, rule, rows)
    preparation, prepared = recipe.prepare.fit(training)
    notes: list[str] = []
    if isinstance(learner, Search):
        chosen, notes = learner.choose(prepared)
        recipe = recipe.model_copy(update={"kind": chosen.kind, "settings": chosen.settings})
        learner = make_learner(recipe.kind, recipe.settings)
    if not learner.reads_text and (texts := text_columns(prepared.spec)):
        prepared = _without(texts, prepared, recipe.kind)
        preparation = preparation.keeping(prepared.spec.names)
    classifier = learner.fit(prepared)
    prior = tuple(learner.assumed_prior(prepared).tolist())
    rule = rule.model_copy(update={"trained_prior": prior})
    fitted = Fitted(recipe, rows.spec, preparation, classifier, rule, tuple(notes))
    if validation is None:
        return fitted
    # The classifier is not fitted again on all the rows, or the rule would be another model's.
    parts = zip(*validation.map(partial(_validate, fitted), fitted.features), strict=True)
    held = Validation(*(np.concatenate(arrays, axis=-1) for arrays in parts))
    rule, tuned = tune(recipe.decide, rule, held, rows.spec)
    return replace(fitted, decision=rule, notes=(*notes, *tuned))


def text_columns(spec: Spec) -> list[str]:
    return [column.name for column in spec.columns if column.kind == "text"]


def _without(texts: list[str], rows: Rows, kind: str) -> Rows:
    message = f"{kind} cannot read the text in {listing(texts)}; naive_bayes can."
    if len(texts) == len(rows.spec.columns):
        raise InputError(message)
    warn(message)
    return rows.select([name for name in rows.spec.names if name not in texts])


def _validate(fitted: Fitted, batch: Batch) -> tuple[Floats, Array, Floats]:
    weights = batch.row_weights()
    return fitted.score(batch).posteriors, batch.labels, weights


def _as_typed(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
