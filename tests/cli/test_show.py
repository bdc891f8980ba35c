import json
from pathlib import Path

import duckdb
import pytest

from tests.cli_support import run_cli
from tests.support import mixed_table


@pytest.fixture
def trained(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mixed_table().write_parquet("loans.parquet")
    options = ["--target", "y", "--model", "c45", "--no-prefect", "--json"]
    return run_cli("train", "loans.parquet", *options).json


def test_a_model_is_shown_in_every_form(trained):
    openings = {"text": "c45 model", "rules": "IF ", "svg": "<svg", "mermaid": "flowchart"}
    for form, opening in openings.items():
        assert run_cli("show", "loans", "--as", form).stdout.startswith(opening)
    stored = json.loads(Path(trained["model_path"]).read_bytes())
    assert json.loads(run_cli("show", "loans@1", "--as", "json").stdout) == stored
    assert run_cli("show", "loans", "--json").json["content"].startswith("c45 model")

    sql = run_cli("show", "loans", "--as", "sql", "--table", "applicants").stdout
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE applicants AS FROM 'loans.parquet'")
        assert connection.sql(sql).columns[-4:] == [
            "y",
            "prediction",
            "probability_c0",
            "probability_c1",
        ]
    postgresql = run_cli("show", "loans", "--as", "sql", "--dialect", "postgresql").stdout
    assert 'FROM "loans" AS source\nOFFSET 0' in postgresql


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "m", "--table", "t"], "--table has no effect on --as text"),
        (["show", "m", "--as", "pdf"], "mermaid"),
        (["show", "absent.json"], "absent.json"),
        (["report"], "There is no run"),
    ],
)
def test_bad_requests_are_explained(arguments, message):
    result = run_cli(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_report_has_every_part_and_spares_other_files(trained):
    path = Path(run_cli("report", trained["run_id"], "--json").json["path"])
    page = path.read_text("utf-8")
    for part in ("ROC curve", "Confusion matrix", "Decision regions", "Columns", "Fingerprints"):
        assert part in page
    assert "This run made it the live model." in page

    before = Path("loans.parquet").read_bytes()
    assert run_cli("report", "--output", "loans.parquet").exit_code == 2
    assert Path("loans.parquet").read_bytes() == before


def test_a_failed_run_has_a_report_too(trained):
    assert run_cli("train", "loans.parquet", "--target", "typo", "--no-prefect").exit_code == 2
    assert run_cli("report", "--output", "failed.html").exit_code == 0
    assert "The run failed: There is no column" in Path("failed.html").read_text("utf-8")
