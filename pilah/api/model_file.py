"""A model as versioned JSON. It holds data only, and the same model gives the same bytes."""

from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeInt, model_validator

from pilah.api.expected import Marks
from pilah.arrays import Record
from pilah.columns import Spec
from pilah.errors import unknown
from pilah.models.decision import Decision
from pilah.models.fitted import Fitted, Recipe
from pilah.models.preparation import Preparation
from pilah.models.registry import KINDS, dump_classifier, load_classifier
from pilah.workspace.formats import Format

_FORMAT = Format("model", 1, "Restore it from a copy, or train the model again.")


class _Document(Record):
    recipe: Recipe
    key: tuple[str, ...]
    notes: tuple[str, ...]
    prediction_counts: tuple[NonNegativeInt, ...]
    operand_marks: dict[str, tuple[str, ...]] = Field({})
    spec: Spec
    preparation: Preparation
    classifier: dict[str, Any]
    decision: Decision

    @model_validator(mode="after")
    def _check(self) -> Self:
        target = self.spec.target
        if self.recipe.kind not in KINDS:
            raise unknown("kind of model", self.recipe.kind, KINDS)
        if not target.coded or not any(target.counts[: len(target.values)]):
            raise ValueError("the target needs classes with training rows")
        try:
            target.decode(np.arange(len(target.values)))
        except pl.exceptions.PolarsError as error:
            raise ValueError(f"the classes are not of type {target.type}") from error
        if len(self.prediction_counts) not in (0, len(target.values)):
            raise ValueError("the predictions need one count for each class")
        if any(len(set(texts)) < len(texts) for texts in self.operand_marks.values()):
            raise ValueError("an operand repeats a value")
        return self


def dump_model(
    fitted: Fitted, key: tuple[str, ...], prediction_counts: tuple[int, ...], operand_marks: Marks
) -> bytes:
    return _FORMAT.dump(
        {
            "recipe": fitted.recipe.model_dump(mode="json"),
            "key": key,
            "notes": fitted.notes,
            "prediction_counts": prediction_counts,
            **({"operand_marks": dict(operand_marks)} if operand_marks else {}),
            "spec": fitted.spec.model_dump(mode="json"),
            "preparation": fitted.preparation.model_dump(mode="json"),
            "classifier": dump_classifier(fitted.classifier),
            "decision": fitted.decision.model_dump(mode="json"),
        }
    )


def read_model(path: Path) -> tuple[Fitted, tuple[str, ...], tuple[int, ...], Marks]:
    """The parts that `dump_model` was given."""
    with _FORMAT.read(path) as fields:
        file = _Document.model_validate(fields)
        classifier = load_classifier(file.classifier, file.preparation.output_spec(file.spec))
        fitted = Fitted(
            file.recipe, file.spec, file.preparation, classifier, file.decision, file.notes
        )
        return fitted, file.key, file.prediction_counts, file.operand_marks
