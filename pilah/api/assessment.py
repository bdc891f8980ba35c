"""Measuring a model: on a labelled table, or on the two sides of its own split."""

from typing import Any

from pilah import evaluation
from pilah.api.cluster import resources_for
from pilah.api.model import Model, ModelLike, resolve
from pilah.evaluation import Evaluation
from pilah.jobs.evaluate import EvaluateSettings
from pilah.jobs.validation import validated
from pilah.models.decision import DecisionChanges
from pilah.notices import progress
from pilah.resources import Resources
from pilah.rows import Labelled, labelled_rows
from pilah.tables import Source

_TRAINING_ROWS_MEASURED = 100_000


def evaluate(model: ModelLike, data: object, **options: Any) -> Evaluation:
    """The model's metrics on a labelled table or frame. Options are those of `pilah evaluate`."""
    job = validated(EvaluateSettings, options)
    model = resolve(model, job.workspace)
    with resources_for(job) as resources:
        return measure(model, open_labelled(model, data, job, resources), job, resources)


def open_labelled(
    model: Model, data: object, job: EvaluateSettings, resources: Resources
) -> Source:
    return model.open(data, job, resources, label=job.target or model.target)


def measure(model: Model, table: Source, job: EvaluateSettings, resources: Resources) -> Evaluation:
    progress(f"Evaluating {model.name} on {table.height:,} rows")
    fitted = model.fitted.deciding(job.part(DecisionChanges))
    return evaluation.evaluate(fitted, labelled_rows(table, fitted.spec, resources, job.target))


def assess(model: Model, rows: Labelled) -> tuple[Evaluation | None, Evaluation]:
    """The metrics on the test rows, if there are any, and on a sample of the training rows."""
    progress("Testing the model")
    sample = rows.train.select(model.fitted.features).sample(_TRAINING_ROWS_MEASURED)
    training = evaluation.evaluate(model.fitted, sample)
    if rows.test is None:
        return None, training
    tested = evaluation.evaluate(model.fitted, rows.test)
    return tested.model_copy(update={"training_error_rate": training.error_rate}), training
