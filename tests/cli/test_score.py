import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

from pilah.workspace import Workspace
from tests.api.scoring.support import customers, read, store, unlabelled
from tests.cli_support import run_cli


def train(seed=0):
    source = store(customers(range(400), seed), "churn.parquet")
    options = ("--target", "y", "--key", "id", "--model", "naive_bayes", "--no-prefect", "--json")
    return run_cli("train", source, *options).json["model"]


def score(*options, model="churn", source="new.parquet"):
    return run_cli("score", model, source, "--output", "s.parquet", "--no-prefect", *options)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train()
    store(unlabelled(range(10)), "new.parquet")


def test_score_reports_and_records_its_run():
    store(unlabelled(range(10)).with_columns(plan=pl.Series(["new"] + ["a"] * 9)), "new.parquet")
    done = score("--json")
    result = done.json
    assert (result["model"], result["rows"], result["output"]) == ("churn@1", 10, "s.parquet")
    assert "1 in 'plan'" in result["warnings"][0] and "1 in 'plan'" in done.stderr
    assert Workspace.at().runs.read(result["run_id"]).details["unseen"] == {"plan": 1}
    assert "up to date" in score().stdout


def test_a_stopped_batch_is_a_failed_run_with_no_log():
    store(unlabelled(range(50)).with_columns(amount=None), "new.parquet")
    assert score().exit_code == 2
    record = Workspace.at().runs.find("latest")
    assert record.status == "failed" and "looks broken" in record.error
    assert record.details["drift"]
    assert "No batch of churn is logged" in run_cli("why", "churn", 3).stderr


def test_why_tells_the_version_the_result_and_the_reason(tmp_path, monkeypatch):
    score("--explain")
    first = read("s.parquet").row(3, named=True)
    second_model = train(seed=4)
    score("--prior", "uniform", model=second_model)
    second = read("s.parquet").row(3, named=True)
    monkeypatch.chdir(tmp_path.parent)

    latest = run_cli("why", "churn", 3, "--json").json
    assert (latest["model"], latest["run_id"]) == ("churn@2", second["run_id"])
    assert latest["probabilities"]["yes"] == second["probability_yes"]
    assert latest["source_row"] == "unchanged" and "amount" in latest["reason"]
    (earlier,) = latest["earlier"]
    assert (earlier["model"], earlier["reason"]) == ("churn@1", first["reason"])
    assert first["run_id"] in run_cli("why", "churn@1", 3).stdout


def test_why_says_what_became_of_the_source_row():
    score()
    new = unlabelled(range(10))
    store(new.with_columns(pl.col("amount") + (pl.col("id") == 3))[1:].reverse(), "new.parquet")
    states = [run_cli("why", "churn", key, "--json").json["source_row"] for key in (0, 3, 4)]
    assert states == ["gone", "changed", "unchanged"]
    Path("new.parquet").unlink()
    assert "cannot be checked" in run_cli("why", "churn", 3).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("churn", "99"), "No logged batch"),
        (("churn", "x"), "No logged batch"),
        (("churn", "1", "2"), "one value for each"),
        (("chrun", "1"), "Did you mean 'churn'"),
    ],
)
def test_why_explains_what_it_cannot_find(arguments, message):
    score()
    done = run_cli("why", *arguments)
    assert done.exit_code == 2 and message in done.stderr


def test_old_logs_are_dropped_on_request():
    old = score("--json").json["run_id"]
    header = Path("pilah-workspace/scores", old, "batch.json")
    then = (datetime.now(UTC) - timedelta(days=31)).isoformat()
    header.write_text(json.dumps(json.loads(header.read_text()) | {"scored_at": then}))
    kept = score("--force", "--log-days", "40", "--json").json["run_id"]
    assert header.exists()
    score("--force", "--no-log")
    new = score("--force", "--log-days", "30", "--json").json["run_id"]
    assert {path.name for path in Path("pilah-workspace/scores").iterdir()} == {kept, new}


def test_audit_gives_accuracy_by_batch_and_version():
    truth, right = customers(range(30), seed=7), []
    labels = truth["id", "y"].with_columns(y=pl.when(pl.col("id") % 10 > 1).then("y"))
    for start, model in ((0, "churn@1"), (10, "churn@1"), (20, train(seed=4))):
        score(model=model, source=store(truth.slice(start, 10).drop("y"), "new.parquet"))
        joined = read("s.parquet").join(labels, on="id")
        right.append((joined["prediction"] == joined["y"]).sum())
    store(labels, "labels.csv")

    found = run_cli("audit", "churn", "labels.csv", "--json").json
    assert [(b["scored"], b["labelled"], b["correct"]) for b in found["batches"]] == [
        (10, 8, count) for count in right
    ]
    assert [(v["model"], v["accuracy"]) for v in found["versions"]] == [
        ("churn@1", (right[0] + right[1]) / 16),
        ("churn@2", right[2] / 8),
    ]
    assert "By version" in run_cli("audit", "churn", "labels.csv").stdout


def test_audit_counts_a_class_that_looks_missing_in_a_file():
    truth = customers(range(200)).with_columns(pl.col("y").replace("no", "N/A"))
    labelled = store(truth, "labelled.parquet")
    options = ["--target", "y", "--key", "id", "--model", "cart", "--name", "marked"]
    assert run_cli("train", labelled, *options, "--no-prefect").exit_code == 0
    score(model="marked@1")
    found = run_cli("audit", "marked", store(truth, "labels.csv"), "--json").json
    assert [batch["labelled"] for batch in found["batches"]] == [10]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"id": [1, 2], "y": ["yes.", "no."]}, "not among the classes"),
        ({"id": [1, 1], "y": ["yes", "no"]}, "more than one row"),
        ({"id": [77], "y": ["yes"]}, "No labelled row"),
    ],
)
def test_audit_refuses_labels_that_would_mislead(labels, message):
    score()
    done = run_cli("audit", "churn", store(pl.DataFrame(labels), "labels.parquet"))
    assert done.exit_code == 2 and message in done.stderr


def test_drift_is_announced_and_published_even_when_it_stops_the_batch(monkeypatch):
    events, pages = [], []
    monkeypatch.setattr("pilah.tasks.score.emit", lambda *e, **more: events.append((*e, more)))
    monkeypatch.setattr("pilah.flows.scoring.publish", lambda key, page: pages.append(page()))
    score()
    assert not events and "Scored 10 rows" in pages[0] and "| amount |" in pages[0]
    store(unlabelled(range(300)).with_columns(pl.col("amount") * 2), "new.parquet")
    assert score("--drift-stop", "1").exit_code == 2
    ((name, model, payload),) = events
    assert (name, model, payload["stopped"]) == ("drift.detected", "churn@1", True)
    assert payload["psi"]["amount"] > 1 and "Nothing was written" in pages[1]
