"""Naive Bayes: given the class, every column is evidence of its own."""

from functools import cached_property
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from pilah.arrays import Floats
from pilah.columns import Batch
from pilah.models.bayes.counts import Cuts
from pilah.models.bayes.exhibits import likelihood_exhibits
from pilah.models.bayes.likelihoods import (
    Gaussian,
    Likelihood,
    WordCounts,
    count_frequencies,
    logarithm,
    shares,
)
from pilah.models.bayes.moments import class_moments
from pilah.models.bayes.prior import BayesClassifier, BayesLearner, as_shares, estimate_prior
from pilah.models.bayes.scorecard import total_points
from pilah.models.bayes.weighting import weigh
from pilah.models.bayes.words import count_words
from pilah.models.discretise import Method, static_cuts
from pilah.models.views import Scorecard
from pilah.rows import Rows


class NaiveBayesModel(BayesClassifier):
    """A prior and one likelihood per column."""

    form: ClassVar[str] = "naive_bayes"

    likelihoods: tuple[Likelihood, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._in_order(likelihood.column for likelihood in self.likelihoods)
        for likelihood in self.likelihoods:
            likelihood.check(self.spec)
        return self

    @cached_property
    def used(self) -> tuple[str, ...]:
        return self._in_order(likelihood.column for likelihood in self.likelihoods)

    @cached_property
    def scorecard(self) -> Scorecard:
        return Scorecard(logarithm(self.prior), tuple(each.term() for each in self.likelihoods))

    def log_joint(self, batch: Batch) -> Floats:
        return total_points(self.scorecard, batch)

    def importances(self) -> dict[str, float]:
        """Shares of the information that the columns give one by one, times their weights."""
        return as_shares(
            {each.column: each.weight * each.information(self.prior) for each in self.likelihoods}
        )

    def views(self) -> tuple[object, ...]:
        tables = likelihood_exhibits(self.likelihoods, self.spec)
        return (self.scorecard, self._prior_exhibit(), *tables)


class NaiveBayes(BayesLearner):
    """Naive Bayes over any mix of nominal, continuous and text columns."""

    reads_text: ClassVar[bool] = True

    numeric: Literal["gaussian", "bins"] | None = Field(
        None,
        description="How continuous columns count. Unset: `bins` if weighted, else `gaussian`.",
    )
    discretise: Method = Field("entropy", description="How bins are cut.")
    bins: int = Field(10, ge=2, le=1_000, description="How many bins, unless entropy decides.")
    weighted: bool = Field(False, description="Fit a weight for each column's evidence.")
    max_words: int = Field(
        50_000, ge=1, le=1_000_000, description="How many of a text column's words to keep."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.weighted and not self.smoothing:
            raise ValueError("weighted=true needs smoothing above 0")
        return self

    def fit(self, rows: Rows) -> NaiveBayesModel:
        prior, rows = self.assumed_prior(rows), self.class_weighted(rows)
        likelihoods = self._likelihoods(rows)
        if self.weighted and likelihoods:
            counted = estimate_prior(rows.class_totals, None, self.smoothing)
            likelihoods, factors = weigh(rows, likelihoods, counted)
            prior = shares(prior * factors)
        places = {name: place for place, name in enumerate(rows.spec.names)}
        likelihoods.sort(key=lambda likelihood: places[likelihood.column])
        return NaiveBayesModel(spec=rows.spec, prior=prior, likelihoods=tuple(likelihoods))

    def _likelihoods(self, rows: Rows) -> list[Likelihood]:
        columns = rows.spec.columns
        continuous = [column.name for column in columns if column.kind == "continuous"]
        cuts: Cuts = {}
        if self.numeric == "bins" or (self.weighted and not self.numeric):
            cuts, continuous = static_cuts(rows, self.discretise, self.bins), []
        counted = [column.name for column in columns if column.coded or column.name in cuts]
        found: list[Likelihood] = [*count_frequencies(rows, counted, cuts, self.smoothing)]

        moments = class_moments(rows, continuous).varying()
        for name, means, spreads in zip(
            moments.names, moments.means, moments.deviations(), strict=True
        ):
            found.append(Gaussian(column=name, means=means, deviations=spreads))

        for name in (column.name for column in columns if column.kind == "text"):
            words, counts = count_words(rows, name, self.max_words)
            if words:
                found.append(
                    WordCounts(column=name, words=words, counts=counts, smoothing=self.smoothing)
                )
        return found
