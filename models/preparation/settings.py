"""What preparation to do. Light to import, since every training job has these fields."""

from typing import Literal, Self

from pydantic import Field, model_validator

from pilah.arrays import Record
from pilah.models.preparation.prepared import Preparation
from pilah.rows import Rows

Selector = Literal["information_gain", "chi_square", "forward"]


class PreparationSettings(Record):
    """The steps run in the order of these fields. None runs by default."""

    date_parts: bool = Field(
        False, description="Add the year, month, day, weekday and hour of dates and times."
    )
    group_rare: float | None = Field(
        None,
        gt=0,
        description="Group the nominal values that have fewer rows than this, or, if it is "
        "below 1, a smaller share of the rows.",
    )
    impute: Literal["median", "mean"] | None = Field(
        None,
        description="Fill missing numbers with this, and other cells with the commonest value.",
    )
    select: Selector | None = Field(None, description="Keep only the features that this chooses.")
    select_top: int | None = Field(
        None,
        ge=1,
        description="The most features to select. Unset: those that do better than chance.",
    )
    scale: Literal["standard", "range"] | None = Field(
        None, description="Scale numbers to mean 0 and deviation 1, or to the range from 0 to 1."
    )
    pca: float | None = Field(
        None,
        gt=0,
        description="Replace continuous features by this many principal components, or, if it is "
        "below 1, by enough to explain this share of their variance.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.select_top and not self.select:
            raise ValueError("select_top needs select: information_gain, chi_square or forward")
        if self.pca and self.pca > 1 and self.pca % 1:
            raise ValueError("pca is a whole number of components, or a share below 1")
        return self

    def fit(self, rows: Rows) -> tuple[Preparation, Rows]:
        """Learn the steps from these rows alone, and give the rows as prepared by them."""
        if not any(getattr(self, name) for name in PreparationSettings.model_fields):
            return Preparation(), rows
        from pilah.models.preparation.fitting import prepare

        preparation = prepare(self, rows)
        prepared = preparation.transform(rows)
        return preparation, prepared.cached() if rows.in_memory else prepared
