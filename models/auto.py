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

ReadableKind = Literal["naive_bayes", "lda", "cart", "c45", "rules", "bayes_net", "qda"]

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
    leaf_costs: tuple[float, ...] = ()
    """Pruning strengths to race, in rows, so that no fold has to cross-validate its own."""

    def variants(self, rows: int) -> list[dict[str, float]]:
        return [{"alpha": float(f"{cost / rows:.2g}")} for cost in self.leaf_costs] or [{}]


CANDIDATES = (
    Candidate("naive_bayes"),
    Candidate("naive_bayes", {"weighted": True}),
    Candidate("lda", widest=500),
    Candidate("cart", {"max_depth": 3}, leaf_costs=(2,)),
    Candidate("cart", leaf_costs=(6, 2, 0.5)),
    Candidate("c45"),
    Candidate("rules", widest=500),
    Candidate("bayes_net", widest=500),
    Candidate("qda", widest=100),
)
"""From the simplest. The first three only add up what each column says."""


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
        return self._among(self._candidates(rows.spec), rows)

    def fit(self, rows: Rows) -> Classifier:
        """As a part of another model, where the classifier has to take every column."""
        candidates = self._candidates(rows.spec)
        if text_columns(rows.spec):
            candidates = [each for each in candidates if learner_type(each.kind).reads_text]
        if not candidates:
            raise InputError("None of the kinds given to auto can read text. Add naive_bayes.")
        return fit(self._among(candidates, rows)[0], rows).classifier

    def _candidates(self, spec: Spec) -> list[Candidate]:
        if self.kinds:
            return [each for each in CANDIDATES if each.kind in self.kinds]
        width = sum(max(len(column.values), 1) for column in spec.columns)
        return [each for each in CANDIDATES if width <= each.widest]

    def _recipe(self, candidate: Candidate, variant: dict[str, float]) -> Recipe:
        fields = learner_type(candidate.kind).model_fields
        given = self.model_dump(include=set(fields), exclude_defaults=True)
        return Recipe(kind=candidate.kind, settings=candidate.settings | given | variant)

    def _among(self, candidates: list[Candidate], rows: Rows) -> tuple[Recipe, list[str]]:
        sample = rows.sample(_sample_size(rows))
        # By the label of what races: that recipe, and the one that is fitted if it wins.
        raced, meant = {}, {}
        for candidate in candidates:
            for variant in candidate.variants(sample.height):
                recipe = self._recipe(candidate, variant)
                raced[recipe.label], meant[recipe.label] = recipe, self._recipe(candidate, {})
        entrants = race(list(raced.values()), sample, self.balanced(sample))
        if not entrants:
            first = self._recipe(candidates[0], {})
            return first, [f"auto chose {first.label}: there are too few rows to compare models."]
        finalists = [entrant for entrant in entrants if entrant.running]
        best = min(finalists, key=lambda entrant: entrant.brier)
        chosen = next(entrant for entrant in finalists if entrant.lag(best) <= 1)
        names = {label: recipe.label for label, recipe in meant.items()}
        held = "all" if best.rows == sample.height else f"{best.rows:,}"
        pool = "the" if sample.height == rows.height else "a sample of"
        where = f"{held} of {pool} {sample.height:,}"
        return meant[chosen.recipe.label], _reasons(chosen, best, entrants, names, where)


def _sample_size(rows: Rows) -> int:
    totals = rows.class_totals
    wanted = max(_SAMPLE_ROWS, _RARE_ROWS * totals.sum() / totals[totals > 0].min())
    affordable = _MOST_SAMPLE_CELLS / (len(rows.spec.columns) + len(totals))
    return int(max(_LEAST_SAMPLE_ROWS, min(wanted, affordable)))


def _reasons(
    chosen: Entrant, best: Entrant, entrants: list[Entrant], names: dict[str, str], where: str
) -> list[str]:
    name, leader = names[chosen.recipe.label], names[best.recipe.label]
    why = f"it had the best Brier score, {best.brier:.4g}"
    if name != leader:
        why = (
            f"its Brier score, {chosen.brier:.4g}, is within noise of the {best.brier:.4g} of "
            f"{leader}, and it is simpler"
        )
    gaps: dict[str, float] = {}
    for entrant in sorted(entrants, key=lambda entrant: entrant.gap(best)):
        if entrant.blind == best.blind:
            gaps.setdefault(names[entrant.recipe.label], entrant.gap(best))
    behind = "; ".join(f"{other} {gap:+.2g}" for other, gap in gaps.items() if other != leader)
    tried = dict.fromkeys(names[entrant.recipe.label] for entrant in entrants)
    blind = "; ".join(other for other in tried if other not in gaps)
    details = [f"It validated on {where} training rows."]
    if behind:
        details.append(f"Behind the best score: {behind}.")
    if blind:
        details.append(f"Passed over for using no column in a fold: {blind}.")
    return [f"auto chose {name}: {why}.", " ".join(details)]
