"""The training flow: ingest, split, choose, build, evaluate, store and gate."""

from pilah.api.cluster import resources_for
from pilah.api.findings import Findings, TrainResult
from pilah.api.promotion import Challenger
from pilah.api.runs import recorded
from pilah.jobs.train import TrainJob
from pilah.tasks.build import build, cross_validate
from pilah.tasks.evaluate import assess
from pilah.tasks.ingest import ingest
from pilah.tasks.release import gate, store
from pilah.tasks.split import split


def train(job: TrainJob) -> TrainResult:
    """Train a model on a labelled table, test it, and make it live if it passes the gate."""
    recipes = job.recipes()
    with recorded("train", job) as run, resources_for(job) as resources:
        run.config["name"] = job.model_name
        table, test_table = ingest(job, run, resources)
        rows = split(job, run, resources, table, test_table)
        leaderboard = cross_validate(job, run, resources, rows)
        model = build(job, run, rows, leaderboard.winner if leaderboard else recipes[0])
        tested, trained = assess(job, run, rows, model)
        challenger = Challenger(model, rows, tested)
        version = store(job, run, challenger)
        ruling = gate(job, run, challenger, version)

        findings = Findings(
            evaluation=tested,
            training=trained,
            leaderboard=leaderboard,
            verdicts=rows.verdicts,
            notes=model.fitted.notes,
            promoted=ruling.promoted,
            decision=ruling.reasons,
            model_path=version.path,
        )
        run.details = findings.model_dump(mode="json")
    return TrainResult(
        run_id=run.id,
        model=str(version),
        model_path=version.path,
        kind=model.kind,
        promoted=ruling.promoted,
        rejected=ruling.rejected,
        metrics=run.metrics,
        warnings=tuple(run.warnings),
        findings=findings,
    )
