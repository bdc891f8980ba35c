"""The whole chain from one file: train, then score with whichever version is live."""

from pilah.api.findings import TrainResult
from pilah.api.scoring.commit import ScoreResult
from pilah.arrays import Record
from pilah.flows.launch import subflow
from pilah.jobs.experiment import PipelineJob, load_experiment
from pilah.jobs.score import ScoreJob
from pilah.workspace import Workspace, unversioned


class PipelineResult(Record):
    train: TrainResult | None = None
    score: ScoreResult | None = None
    warnings: tuple[str, ...] = ()
    """Its own. Those of training and scoring are in their results."""

    @property
    def rejected(self) -> bool:
        return self.train is not None and self.train.rejected


def pipeline(job: PipelineJob) -> PipelineResult:
    """Train a model and score new rows, as an experiment's YAML file says.

    If the quality gate stops the new model, the rows are scored by the one that is live.
    """
    experiment = load_experiment(job)
    trained = subflow("train", experiment.train) if experiment.train else None
    scoring = experiment.score
    warnings: tuple[str, ...] = ()
    if trained and scoring:
        scoring, warnings = _with_version(scoring, trained)
    scored = subflow("score", scoring) if scoring else None
    return PipelineResult(train=trained, score=scored, warnings=warnings)


def _with_version(job: ScoreJob, trained: TrainResult) -> tuple[ScoreJob | None, tuple[str, ...]]:
    """The scoring job as it should run after this training, and what to say about that."""
    name = unversioned(trained.model)
    if job.model != name:
        return job, ()
    if not trained.promoted and Workspace.at(job.workspace).models.history(name).live:
        return job, (f"{trained.model} did not go live, so the live version did the scoring.",)
    if trained.rejected:
        return None, (f"Nothing was scored: {trained.model} was stopped, and no version is live.",)
    return job.model_copy(update={"model": trained.model}), ()
