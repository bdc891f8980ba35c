"""Several classifiers, combined by the rules of Kittler, Hatef, Duin and Matas (1998)."""

import re
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, field_validator, model_validator

from pilah.arrays import Floats, Record, StoredFloats
from pilah.columns import Batch
from pilah.errors import InputError, listing
from pilah.models.base import Classifier, Learner, ShareClassifier, normalise
from pilah.models.fitted import Recipe, text_columns
from pilah.models.registry import dump_classifier, load_classifier, make_learner
from pilah.models.views import Exhibit
from pilah.notices import progress, warn
from pilah.rows import Rows

Combiner = Literal["mean", "product", "vote"]

_MOST_MEMBERS = 100
_HEAVIEST = 1e6
_DOUBT = 1e-3
"""The share of the prior in each factor of a product, so that one pure leaf is not a veto."""
_TIE_BREAK = 1e-9
_MEMBER = re.compile(r"((?:kinds=\S*\w|,\d|[^,])*+),")
"""The text up to a comma that is not part of a setting, as in hidden=64,32 or kinds=lda,qda."""


class Member(Record):
    """`cart max_depth=4 weight=2`, or a mapping with `kind`, any `weight` and the settings."""

    model_config = ConfigDict(extra="allow")

    kind: str
    weight: float = Field(1.0, gt=0, le=_HEAVIEST)

    @model_validator(mode="before")
    @classmethod
    def _read(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        kind, *words = value.split() or [""]
        if not all("=" in word for word in words):
            raise ValueError("write each member as a kind and its settings: cart max_depth=4")
        return {"kind": kind} | dict(word.split("=", 1) for word in words)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.learner, Ensemble):
            raise ValueError("an ensemble cannot be a member of another; list its members")
        return self

    @property
    def recipe(self) -> Recipe:
        return Recipe(kind=self.kind, settings=self.model_extra or {})

    @property
    def learner(self) -> Learner:
        return make_learner(self.kind, self.recipe.settings)


class FittedMember(Record):
    label: str
    weight: float = Field(gt=0, le=_HEAVIEST)
    columns: tuple[str, ...]
    """Those of the ensemble's columns that it was fitted on."""
    classifier: dict[str, Any]


class EnsembleModel(ShareClassifier):
    form: ClassVar[str] = "ensemble"

    combine: Combiner
    members: tuple[FittedMember, ...] = Field(min_length=1, max_length=_MOST_MEMBERS)
    prior: StoredFloats
    """What each member's posterior already holds once, and a product must not hold again."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.prior.shape != (len(self.spec.classes),) or (self.prior < 0).any():
            raise ValueError("the ensemble needs a prior of 0 or more for each class")
        if any(member.classifier.get("form") == self.form for member in self.members):
            raise ValueError("an ensemble cannot be a member of another")
        self.classifiers  # noqa: B018 - loading them is what checks them.
        return self

    @cached_property
    def classifiers(self) -> tuple[Classifier, ...]:
        specs = (self.spec.select(member.columns) for member in self.members)
        return tuple(map(load_classifier, (member.classifier for member in self.members), specs))

    @cached_property
    def used(self) -> tuple[str, ...]:
        read = {name for classifier in self.classifiers for name in classifier.used}
        return tuple(name for name in self.spec.names if name in read)

    def posteriors(self, batch: Batch) -> Floats:
        total, weight = np.zeros((len(self.prior), batch.height)), 0.0
        for member, classifier in zip(self.members, self.classifiers, strict=True):
            total += member.weight * self._say(classifier.posteriors(batch))
            weight += member.weight
        if self.combine != "product":
            return total / weight
        with np.errstate(divide="ignore"):
            return normalise(total + np.log(self.prior)[:, None], self.spec)

    def _say(self, posteriors: Floats) -> Floats:
        """One member's term in the sum."""
        if self.combine == "product":
            lift = posteriors / np.where(self.prior > 0, self.prior, 1.0)[:, None]
            return np.log((1 - _DOUBT) * lift + _DOUBT)
        if self.combine == "vote":
            ballot = posteriors.argmax(axis=0) == np.arange(len(posteriors))[:, None]
            return np.asarray((1 - _TIE_BREAK) * ballot + _TIE_BREAK * posteriors)
        return posteriors

    def importances(self) -> dict[str, float]:
        """The weighted mean over the members that can tell."""
        sums = dict.fromkeys(self.used, 0.0)
        for member, classifier in zip(self.members, self.classifiers, strict=True):
            for name, share in classifier.importances().items():
                sums[name] += member.weight * share
        total = sum(sums.values())
        return {name: part / total for name, part in sums.items()} if total else {}

    def views(self) -> tuple[object, ...]:
        """Only tables: a member's tree or scorecard is not how the ensemble decides."""
        pairs = zip(self.members, self.classifiers, strict=True)
        rows = tuple((m.label, m.weight, len(classifier.used)) for m, classifier in pairs)
        title = f"Members, combined by {self.combine}"
        return (Exhibit(title, ("member", "weight", "columns used"), rows),)


class Ensemble(Learner):
    """Several kinds, each fitted on all the rows, with their answers combined."""

    reads_text: ClassVar[bool] = True

    members: tuple[Member, ...] = Field(
        "cart, c45, naive_bayes weighted=true",
        validate_default=True,
        min_length=1,
        max_length=_MOST_MEMBERS,
        description="The kinds to combine, each with any settings and weight.",
    )
    combine: Combiner = Field(
        "mean", description="The mean of the probabilities, their product, or a vote."
    )

    @field_validator("members", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return _MEMBER.findall(f"{value},") if isinstance(value, str) else value

    def assumed_prior(self, rows: Rows) -> Floats:
        priors = [member.learner.assumed_prior(rows) for member in self.members]
        return np.average(priors, axis=0, weights=[member.weight for member in self.members])

    def fit(self, rows: Rows) -> EnsembleModel:
        texts = text_columns(rows.spec)
        plain = [name for name in rows.spec.names if name not in texts]
        if texts and not any(member.learner.reads_text for member in self.members):
            warn(f"No member can read the text in {listing(texts)}; naive_bayes can.")
        members = []
        for member in self.members:
            learner, label = member.learner, member.recipe.label
            given = rows if learner.reads_text else rows.select(plain)
            if not given.spec.columns:
                warn(f"Left {label} out of the ensemble: it cannot read text.")
                continue
            progress(f"Training the member {label}")
            document = dump_classifier(learner.fit(given))
            members.append(
                FittedMember(
                    label=label, weight=member.weight, columns=given.spec.names, classifier=document
                )
            )
        if not members:
            raise InputError("Every column is text, which no member can read. Add naive_bayes.")
        prior = self.assumed_prior(rows)
        return EnsembleModel(
            spec=rows.spec, combine=self.combine, members=tuple(members), prior=prior
        )
