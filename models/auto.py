"""`auto`: the simplest readable model that is as good as any, by cross-validated Brier score."""

from dataclasses import dataclass, field
from math import inf
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator

from pilah.columns import Spec
from pilah.errors import InputError
from pilah.models.balance import Balance
from pilah.models.base import Classifier
from pilah.models.fitted import Recipe, Search, fit, text_columns
from pilah.models.race import Entrant, race
from pilah.models.registry import learner_type
from pilah.rows import Rows

ReadableKind = Literal["naive_bayes", "cart", "lda", "c45", "rules", "bayes_net", "qda"]

_SAMPLE_ROWS = 100_000
_RARE_ROWS = 500
"""The sample grows to hold this many rows of the rarest class."""
_MOST_SAMPLE_CELLS = 10_000_000
_LEAST_SAMPLE_ROWS = 2_000


@dataclass(frozen=True)
class Candidate:
    kind: ReadableKind
    settings: dict[str, Any] = field(default_factory=dict)
    widest: float = inf
    """The most numbers and distinct values, over all columns, at which it is quick and readable."""


CANDIDATES = (
    Candidate("naive_bayes"),
    Candidate("cart", {"max_depth": 3}),
    Candidate("naive_bayes", {"weighted": True}),
    Candidate("lda", widest=500),
    Candidate("cart"),
    Candidate("c45"),
    Candidate("rules", widest=500),
    Candidate("bayes_net", widest=500),
    Candidate("qda", widest=100),
)
"""From the simplest to the most intricate."""


class Auto(Balance, Search):
    """Tries the readable kinds on the training rows. Settings go to the kinds that have them."""

    reads_text: ClassVar[bool] = True

    kinds: tuple[ReadableKind, ...] = Field((), description="Try only these kinds.")
    max_depth: int | None = Field(None, ge=0, description="For the trees that are tried.")
    max_leaves: int | None = Field(None, ge=1, description="For the trees that are tried.")
    min_leaf: int | None = Field(None, ge=1, description="For the trees that are tried.")
    smoothing: float | None = Field(None, ge=0, description="For the Bayes kinds that are tried.")

    @field_validator("kinds", mode="before")
    @classmethod
    def _split(cls, kinds: object) -> object:
        return [kind.strip() for kind in kinds.split(",")] if isinstance(kinds, str) else kinds

    def choose(self, rows: Rows) -> tuple[Recipe, list[str]]:
        return self._among(self._recipes(rows.spec), rows)

    def fit(self, rows: Rows) -> Classifier:
        """As a part of another model, where the classifier has to take every column."""
        recipes = self._recipes(rows.spec)
        if text_columns(rows.spec):
            recipes = [recipe for recipe in recipes if learner_type(recipe.kind).reads_text]
        return fit(self._among(recipes, rows)[0], rows).classifier

    def _recipes(self, spec: Spec) -> list[Recipe]:
        given = self.model_dump(exclude={"kinds"}, exclude_defaults=True)
        width = sum(max(len(column.values), 1) for column in spec.columns)
        recipes = []
        for candidate in CANDIDATES:
            if candidate.kind in self.kinds if self.kinds else width <= candidate.widest:
                fields = learner_type(candidate.kind).model_fields
                own = {name: value for name, value in given.items() if name in fields}
                recipe = Recipe(kind=candidate.kind, settings=candidate.settings | own)
                if recipe not in recipes:
                    recipes.append(recipe)
        return recipes

    def _among(self, recipes: list[Recipe], rows: Rows) -> tuple[Recipe, list[str]]:
        if not recipes:
            raise InputError("None of the kinds given to auto can read text. Add naive_bayes.")
        sample = rows.sample(_sample_size(rows))
        entrants = race(recipes, sample, self.balanced(sample))
        if not entrants:
            return recipes[0], [f"auto chose {recipes[0].label}: too few rows to compare models."]
        finalists = [entrant for entrant in entrants if entrant.running]
        best = min(finalists, key=lambda entrant: entrant.brier)
        chosen = next(entrant for entrant in finalists if entrant.lag(best) <= 1)
        where = f"a sample of {sample.height:,}" if sample.height < rows.height else "the"
        return chosen.recipe, _reasons(chosen, best, entrants, f"{where} training rows")


def _sample_size(rows: Rows) -> int:
    totals = rows.class_totals
    wanted = max(_SAMPLE_ROWS, _RARE_ROWS * totals.sum() / totals[totals > 0].min())
    affordable = _MOST_SAMPLE_CELLS / (len(rows.spec.columns) + len(totals))
    return int(max(_LEAST_SAMPLE_ROWS, min(wanted, affordable)))


def _reasons(chosen: Entrant, best: Entrant, entrants: list[Entrant], where: str) -> list[str]:
    why = f"it had the best Brier score, {chosen.brier:.4g}"
    if chosen is not best:
        why = (
            f"its Brier score, {chosen.brier:.4g}, is within noise of the {best.brier:.4g} of "
            f"{best.recipe.label}, and it is simpler"
        )
    notes = [f"auto chose {chosen.recipe.label}: on {chosen.rows:,} held out of {where}, {why}."]
    others = sorted((each for each in entrants if each is not chosen), key=lambda e: e.gap(chosen))
    if others:
        gaps = (f"{each.recipe.label} {each.gap(chosen):+.2g}" for each in others)
        notes.append(f"The others' Brier scores beside it (lower is better): {'; '.join(gaps)}.")
    return notes
