"""The two halves of every kind of model: frozen settings go in, an immutable classifier out."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from pydantic import Field

from pilah.arrays import Floats, Record
from pilah.columns import Batch, Spec
from pilah.rows import Rows


class Classifier(Record):
    """A fitted model. Its fields are what is saved, and its validators what makes loading safe.

    Arrays of scores have the shape (classes, rows).
    """

    form: ClassVar[str]
    """Its name in the registry and in model files."""

    spec: Spec = Field(exclude=True, repr=False)

    @property
    @abstractmethod
    def used(self) -> tuple[str, ...]:
        """The features that scoring reads, in the spec's order."""

    @abstractmethod
    def scores(self, batch: Batch) -> Floats:
        """Discriminant scores: log posteriors, up to a constant per row. May hold -inf."""

    def posteriors(self, batch: Batch) -> Floats:
        return normalise(self.scores(batch), self.spec)

    def importances(self) -> dict[str, float]:
        """Each used feature's share of the model's power, if the kind can tell."""
        return {}

    def views(self) -> tuple[object, ...]:
        """The model in the shapes that reports understand, which `pilah.models.views` lists."""
        return ()


class ShareClassifier(Classifier):
    """A classifier whose natural output is class shares, which logarithms would only blur."""

    @abstractmethod
    def posteriors(self, batch: Batch) -> Floats: ...

    def scores(self, batch: Batch) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.posteriors(batch))


class Learner(Record):
    """The settings of one kind of model. Each field has a description, for the reference."""

    reads_text: ClassVar[bool] = False
    """Whether it can use text columns. If not, it is never given any."""

    @abstractmethod
    def fit(self, rows: Rows) -> Classifier: ...

    def assumed_prior(self, rows: Rows) -> Floats:
        """The class shares behind the posteriors, which a change of prior has to divide out."""
        return np.asarray(rows.class_totals / rows.class_totals.sum())


def normalise(scores: Floats, spec: Spec) -> Floats:
    """Posteriors from log scores. A row that every class rules out gets the training shares."""
    top = scores.max(axis=0)
    ruled_out = ~np.isfinite(top)
    with np.errstate(invalid="ignore"):
        shares: Floats = scores - top
    np.exp(shares, out=shares)
    if ruled_out.any():
        shares[:, ruled_out] = np.array(spec.target.counts[: len(scores)])[:, None]
    shares /= shares.sum(axis=0)
    return shares
