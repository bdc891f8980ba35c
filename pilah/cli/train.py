"""`pilah train` and `pilah evaluate`."""

from pilah.api.findings import EvaluateResult, TrainResult
from pilah.cli.console import GATE_FAILED, Outcome
from pilah.cli.options import Tracking, options
from pilah.flows.launch import launch
from pilah.jobs.evaluate import EvaluateJob
from pilah.jobs.train import TrainJob
from pilah.report.exhibits import as_text
from pilah.report.metrics import exhibits
from pilah.report.phrases import plain


@options(TrainJob, "source", flags={"settings": "--set"})
def train(job: TrainJob, prefect: Tracking = None) -> Outcome:
    """Train a model on a labelled table, test it, and make it live if it passes the gate.

    Examples:
      pilah train warehouse.duckdb::loans --target defaulted --key loan_id
      pilah train churn.csv --target churned --model cart --set max_depth=6
      pilah train churn.csv --target churned --model c45 --model naive_bayes --cv 10
    """
    return train_outcome(launch("train", job, prefect))


@options(EvaluateJob, "model", "source")
def evaluate(job: EvaluateJob, prefect: Tracking = None) -> Outcome:
    """Measure a model on a labelled table.

    Examples:
      pilah evaluate churn march.parquet
      pilah evaluate churn@3 march.parquet --threshold 0.3
    """
    result: EvaluateResult = launch("evaluate", job, prefect)
    closing = f"Evaluated {result.model} ({result.kind}). Report: pilah report {result.run_id}"
    return Outcome(_text(result, [closing]), result.model_dump(exclude={"findings"}))


def train_outcome(result: TrainResult) -> Outcome:
    findings = result.findings
    state = "is live" if result.promoted else "is stored, but not live"
    state = "is stored, but the quality gate stopped it" if result.rejected else state
    lines = [
        *findings.notes,
        f"{result.model} ({result.kind}) {state}.",
        *(f"  {reason}" for reason in findings.decision),
        f"Next: pilah show {result.model}, or pilah report {result.run_id}",
    ]
    data = result.model_dump(exclude={"findings"})
    data |= findings.model_dump(include={"decision", "notes", "leaderboard"})
    return Outcome(_text(result, lines), data, GATE_FAILED if result.rejected else 0)


def _text(result: EvaluateResult, closing: list[str]) -> str:
    found = filter(None, [result.findings.leaderboard, result.findings.evaluation])
    tables = as_text(table for each in found for table in exhibits(each))
    return "\n\n".join(filter(None, [tables, "\n".join(map(plain, closing))]))
