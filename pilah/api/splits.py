"""Checking a tree's choice at a node against the rows that it was trained on."""

from typing import TYPE_CHECKING, Any

from pilah.api import training
from pilah.api.cluster import resources_for
from pilah.api.model import Model, ModelLike, resolve
from pilah.api.reproduction import recorded_job
from pilah.errors import InputError
from pilah.jobs.evaluate import EvaluateSettings
from pilah.jobs.validation import validated
from pilah.models.registry import make_learner
from pilah.models.trees.settings import TreeSettings
from pilah.models.trees.tree import Tree
from pilah.notices import collecting, warn
from pilah.rows import Rows, labelled_rows
from pilah.workspace import Workspace

if TYPE_CHECKING:
    from pilah.models.trees.candidates import Candidate


def splits(
    model: ModelLike, data: object = None, node: int = 0, **options: Any
) -> list["Candidate"]:
    """Each column's best split at a node of a tree, best first.

    The rows are every labelled one in `data` or, without it, those that the model's run trained on.
    """
    from pilah.models.trees.candidates import rank_splits

    job = validated(EvaluateSettings, options)
    held = resolve(model, job.workspace)
    settings, tree = tree_settings(held), held.fitted.classifier
    assert isinstance(tree, Tree)
    with resources_for(job) as resources:
        if data is None:
            trained = _training_rows(held, Workspace.at(job.workspace))
        else:
            label = job.target or held.target
            table = held.open(data, job, resources, label, features=held.fitted.spec.names)
            trained = labelled_rows(table, held.fitted.spec, resources, job.target)
        rows = held.fitted.preparation.transform(trained)
        return rank_splits(settings, rows.select(tree.spec.names), tree, node)


def tree_settings(model: Model) -> TreeSettings:
    settings = make_learner(model.kind, model.fitted.recipe.settings)
    if not isinstance(settings, TreeSettings) or not isinstance(model.fitted.classifier, Tree):
        raise InputError(f"{model.name} is a {model.kind} model, and only trees have splits.")
    return settings


def _training_rows(model: Model, workspace: Workspace) -> Rows:
    if "@" not in model.name:
        raise InputError(f"{model.name} is in no workspace, so give its labelled table too.")
    run = workspace.run(model.name)
    job = recorded_job(run)
    with collecting(), resources_for(job) as resources:  # The run has its warnings on record.
        table = training.open_training_table(job.source, job, resources)
        rows = training.divide(table, job, resources).train
    if rows.spec != model.fitted.spec:
        raise InputError(
            f"The data in {table.name} has changed since {model.name} was trained. "
            "Give the table to rank the splits on."
        )
    if table.fingerprint() != run.fingerprints["source"]:
        warn(f"The data in {table.name} has changed since {model.name} was trained.")
    return rows
