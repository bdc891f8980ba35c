"""A classifier that repeats given probabilities, so that a test can state them outright."""

from typing import ClassVar

import numpy as np

from pilah.columns import Batch, Column, Spec
from pilah.models.base import ShareClassifier
from pilah.models.decision import Decision, DecisionChanges
from pilah.models.fitted import Fitted, Recipe
from pilah.models.preparation import Preparation
from pilah.resources import Resources
from pilah.rows import Rows


class Echo(ShareClassifier):
    form: ClassVar[str] = "echo"

    @property
    def used(self):
        return self.spec.names

    def posteriors(self, batch):
        return np.array([batch.columns[name] for name in self.used])


def echoed(probabilities, labels, chunk=None, **changes):
    """A model that answers with these probabilities (rows by classes), and the rows for it."""
    probabilities, labels = np.asarray(probabilities, float), np.asarray(labels, np.uint8)
    if probabilities.ndim == 1:
        probabilities = np.column_stack([1 - probabilities, probabilities])
    classes = tuple("abcdefghijklmnopqrstuvwxyz"[: probabilities.shape[1]])
    counts = (*np.bincount(labels, minlength=len(classes)).tolist(), 0, 0)
    spec = Spec(
        target=Column(name="y", kind="nominal", type="String", values=classes, counts=counts),
        columns=tuple(Column(name=name, kind="continuous") for name in classes),
    )
    whole = Batch(len(labels), dict(zip(classes, probabilities.T, strict=True)), labels)
    chunk = chunk or len(labels)
    batches = [whole.take(slice(start, start + chunk)) for start in range(0, len(labels), chunk)]
    fitted = Fitted(Recipe(), spec, Preparation(), Echo(spec=spec), Decision())
    return fitted.deciding(DecisionChanges(**changes)), Rows.of(spec, batches, Resources())


def noisy(rows, classes=2, signal=1.0, seed=0, decimals=None):
    """Probabilities that lean towards the true labels, and those labels."""
    labels = np.random.default_rng(0).integers(0, classes, rows)
    noise = np.random.default_rng(seed + 1).normal(size=(rows, classes))
    scores = noise + signal * np.eye(classes)[labels]
    odds = np.exp(scores if decimals is None else scores.round(decimals))
    return odds / odds.sum(axis=1, keepdims=True), labels
