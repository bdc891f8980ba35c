"""`pilah run`: the whole chain from one YAML file."""

from typing import TYPE_CHECKING

from pilah.cli.console import GATE_FAILED, Outcome
from pilah.cli.options import Tracking, options
from pilah.flows import launch
from pilah.jobs.experiment import PipelineJob, load_experiment

if TYPE_CHECKING:
    from pilah.flows.experiment import PipelineResult


@options(PipelineJob, "experiment")
def run(job: PipelineJob, prefect: Tracking = None) -> Outcome:
    """Train and score as an experiment's YAML file says.

    If the quality gate stops the new model, the live one does the scoring and the exit status is 3.

    Examples:
      pilah run experiment.yaml
      pilah run experiment.yaml --only score --memory-limit 2GB
    """
    return pipeline_outcome(run_experiment(job, prefect))


def run_experiment(job: PipelineJob, tracking: launch.Tracking) -> "PipelineResult":
    # Read here first: a mistake shows before a server starts, and the file may name the workspace.
    placed = job.model_copy(update={"workspace": load_experiment(job).workspace})
    result: PipelineResult = launch.launch("pipeline", placed, tracking)
    return result


def pipeline_outcome(result: "PipelineResult") -> Outcome:
    from pilah.api.scoring.summary import summary
    from pilah.cli.train import train_outcome

    train, score = train_outcome(result.train) if result.train else None, result.score
    warnings = [text for each in (result.train, result, score) if each for text in each.warnings]
    data = {
        "train": train and train.data,
        "score": score and score.model_dump(),
        "warnings": list(dict.fromkeys(warnings)),
    }
    text = "\n\n".join(filter(None, [train.text if train else "", summary(score) if score else ""]))
    return Outcome(text, data, GATE_FAILED if result.rejected else 0)
