"""The settings of the one tree builder."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from pilah.models.balance import Balance
from pilah.models.discretise import Method

Criterion = Literal["gini", "entropy", "gain_ratio", "error"]
Splits = Literal["binary", "multiway"]
Pruning = Literal["none", "pessimistic", "cost_complexity", "reduced_error", "mdl"]


class TreeSettings(Balance):
    quinlan: ClassVar[bool] = False
    """Whether to follow C4.5's own rules for admitting and choosing tests."""
    partitioned: ClassVar[bool] = False
    """Whether to keep SPRINT's partitioned lists even for a table that fits in memory."""

    criterion: Criterion = Field("gini", description="How splits are compared.")
    splits: Splits = Field("binary", description="Two subsets of values, or a branch for each.")
    max_depth: int | None = Field(None, ge=0, description="The deepest level; the root is 0.")
    min_leaf: int = Field(1, ge=1, description="The fewest rows on a branch.")
    min_gain: float = Field(0, ge=0, description="The least fall in impurity that earns a split.")
    max_leaves: int | None = Field(
        None, ge=1, description="The most leaves; the splits that gain most are kept."
    )
    prune: Pruning = Field("none", description="How the grown tree is cut back.")
    confidence: float = Field(
        0.25, gt=0, le=0.5, description="For pessimistic pruning: smaller prunes harder."
    )
    alpha: float | None = Field(
        None,
        ge=0,
        description="For cost_complexity: the Brier score that a leaf must save. Unset, it is "
        "chosen by validation inside the training rows.",
    )
    max_bins: int | None = Field(
        None,
        ge=2,
        le=65_000,
        description="Thresholds come from this many equal-frequency bins. Unset, every distinct "
        "value is a candidate.",
    )
    discretise: Method | None = Field(None, description="Cut continuous columns into ranges.")
    bins: int = Field(4, ge=2, le=1000, description="How many ranges `discretise` makes.")
    dynamic: bool = Field(False, description="Discretise afresh at each node, not once.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.dynamic and not self.discretise:
            raise ValueError("dynamic needs a method, such as discretise=entropy")
        if self.max_bins and self.discretise and not self.dynamic:
            raise ValueError("max_bins and discretise both fix the cuts, so choose one")
        if self.alpha is not None and self.prune != "cost_complexity":
            raise ValueError("alpha applies only to prune=cost_complexity")
        return self
