"""An experiment: one YAML file that says what to train and what to score with it."""

import os
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from pilah.errors import InputError
from pilah.jobs.base import Job
from pilah.jobs.documents import read_yaml
from pilah.jobs.score import ScoreJob
from pilah.jobs.train import TrainJob
from pilah.jobs.validation import validated

_PATHS = ("source", "test", "output", "workspace")


class PipelineJob(Job):
    """Train, then score, as an experiment's file says."""

    experiment: Path = Field(description="The YAML file, with a `train` and a `score` section.")
    only: Literal["train", "score"] | None = Field(
        None, description="Run just this section of the file."
    )

    @property
    def title(self) -> str:
        return self.experiment.name + (f" ({self.only})" if self.only else "")


class Experiment(Job):
    """The settings at the top apply to both sections."""

    train: TrainJob | None = None
    score: ScoreJob | None = None


def load_experiment(job: PipelineJob) -> Experiment:
    """The file's jobs, checked. The job's own workspace, memory limit and cluster come first."""
    document = read_yaml(job.experiment)
    try:
        experiment = _experiment(document, job)
    except InputError as error:
        raise InputError(f"In {job.experiment}: {error}") from error
    if job.only:
        if getattr(experiment, job.only) is None:
            raise InputError(f"{job.experiment} has no `{job.only}` section to run.")
        return experiment.model_copy(update={"score" if job.only == "train" else "train": None})
    return experiment


def _experiment(document: object, job: PipelineJob) -> Experiment:
    if not isinstance(document, dict) or not (document.get("train") or document.get("score")):
        raise InputError(
            "A `train` section, a `score` section or both are needed. `pilah init` writes a start."
        )
    folder = job.experiment.parent
    given = {name: value for name in Job.model_fields if (value := getattr(job, name))}
    values = _paths_from(folder, document) | given
    shared = {name: values[name] for name in Job.model_fields if name in values}
    for name in ("train", "score"):
        if isinstance(section := values.get(name), dict):
            if "workspace" in section:
                raise InputError(f"`workspace` belongs at the top, not under `{name}`.")
            values[name] = shared | _paths_from(folder, section) | given
    trained = validated(Experiment, values | {"score": None}).train
    if trained and isinstance(values.get("score"), dict):
        values["score"].setdefault("model", trained.model_name)
    return validated(Experiment, values)


def _paths_from(folder: Path, section: dict[Any, Any]) -> dict[Any, Any]:
    """The section, with its relative paths taken from the folder."""
    return section | {
        name: _beside(folder, value)
        for name, value in section.items()
        if isinstance(value, str)
        and (name in _PATHS or (name == "model" and value.endswith(".json")))
    }


def _beside(folder: Path, text: str) -> str:
    if not text or "://" in text or text.startswith("~") or folder == Path():
        return text
    return os.path.join(folder, text)  # noqa: PTH118 (Path would drop a trailing slash)
