"""Tasks that compare candidates and build the chosen one."""

from pilah.api import training
from pilah.api.model import Model
from pilah.api.runs import Run
from pilah.evaluation import selection
from pilah.evaluation.selection import Fold, Leaderboard, Trial
from pilah.jobs.train import TrainJob
from pilah.models.fitted import Recipe
from pilah.notices import progress
from pilah.report.exhibits import as_markdown
from pilah.report.metrics import exhibits
from pilah.resources import Resources
from pilah.rows import Labelled
from pilah.tasks.announcing import publish
from pilah.tasks.runtime import task


@task(name="try {recipe.label} on fold {fold.number}")
def trial(recipe: Recipe, fold: Fold) -> Trial:
    progress(f"Trying {recipe.label} on fold {fold.number}")
    return selection.trial(recipe, fold)


def cross_validate(
    job: TrainJob, run: Run, resources: Resources, rows: Labelled
) -> Leaderboard | None:
    """One task for each candidate on each fold. The test rows play no part."""
    if not (planned := training.plan_trials(job, rows)):
        return None
    with run.step("cross-validate"):
        trials = trial.map(*zip(*planned, strict=True), workers=resources.workers)
    board = selection.leaderboard(trials, job.rank_by)
    publish(f"{job.model_name}-leaderboard", lambda: as_markdown(exhibits(board)))
    return board


@task(name="build {recipe.label}")
def build(job: TrainJob, run: Run, rows: training.Divided, recipe: Recipe) -> Model:
    with run.step("build"):
        model = training.build(recipe, rows)
    publish(f"{job.model_name}-model", lambda: _model_page(model))
    return model


def _model_page(model: Model) -> str:
    from pilah.report.artifacts import model_markdown  # Drawing is slow to import.

    return model_markdown(model.fitted)
