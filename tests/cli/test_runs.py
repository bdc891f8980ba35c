import json
import subprocess
import sys
from pathlib import Path

import pytest

from pilah.workspace import Workspace
from tests.cli_support import run_cli
from tests.support import mixed_table


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mixed_table(300).write_parquet("churn.parquet")


def train(*options):
    arguments = ("churn.parquet", "--target", "y", "--model", "naive_bayes", *options)
    return run_cli("train", *arguments, "--json").json


def test_an_empty_workspace_lists_nothing_and_stays_absent():
    assert run_cli("runs", "--json").json == {"runs": []}
    assert run_cli("models", "--json").json == {"models": []}
    assert not Workspace.at().root.exists()


def test_runs_are_listed_newest_first_with_failures():
    first, other = train(), train("--name", "other")
    train("--key", "nope")
    listed = run_cli("runs", "--json").json["runs"]
    assert [run["status"] for run in listed] == ["failed", "done", "done"]
    assert [run["run_id"] for run in listed[1:]] == [other["run_id"], first["run_id"]]
    only = run_cli("runs", "--model", "churn").stdout
    assert [run["run_id"] in only for run in listed] == [True, False, True]
    assert "older runs" in run_cli("runs", "--limit", "2").stdout
    assert "no column 'nope'" in run_cli("runs", "latest").stdout


def test_compare_shows_only_what_differs():
    first, second = train(), train("--seed", "4")
    found = run_cli("compare", first["run_id"], "churn@2", "--json").json
    assert [run["metrics"] for run in found["runs"]] == [first["metrics"], second["metrics"]]
    assert found["differences"]["config"] == {"seed": [0, 4]}
    assert list(found["differences"]["fingerprints"]) == ["model"]
    assert "Libraries are the same" in run_cli("compare", "churn@1", "churn@2").stdout
    assert run_cli("compare", "churn@1").exit_code == 2


@pytest.mark.parametrize(
    "options",
    [
        "--seed 3 --calibrate --costs c1=4 --set prior=uniform",
        "--model cart --grid max_depth=1,2 --cv 2 --impute mean --derive half=age/2",
        "--test churn.parquet --order plan=basic,plus,pro --memory-limit 1GB",
    ],
)
def test_a_run_is_reproduced_from_any_folder_and_nothing_is_stored(options, monkeypatch):
    run_id = train(*options.split())["run_id"]
    files = set(Workspace.at().root.rglob("*"))
    monkeypatch.chdir(Workspace.at().root)
    result = run_cli("reproduce", run_id, "--json")
    assert (result.exit_code, result.json["identical"], result.json["changes"]) == (0, True, [])
    assert set(Workspace.at().root.rglob("*")) == files


def test_reproduce_says_what_has_changed():
    found = train()
    Path("churn.parquet").rename("archive.parquet")
    mixed_table(300, seed=1).write_parquet("churn.parquet")
    path = Workspace.at().runs.folder / f"{found['run_id']}.json"
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | {"versions": record["versions"] | {"polars": "0.1"}}))
    changed = run_cli("reproduce", "churn@1")
    assert changed.exit_code == 1
    assert "churn.parquet has changed" in changed.stdout
    assert "polars was 0.1" in changed.stdout
    assert run_cli("reproduce", "churn@1", "--source", "archive.parquet").exit_code == 0

    Path(found["model_path"]).write_text("{}")
    tampered = run_cli("reproduce", "churn@1", "--source", "archive.parquet")
    assert (tampered.exit_code, "no longer the one" in tampered.stdout) == (1, True)


def test_listing_imports_neither_prefect_nor_numba():
    train()
    script = """
import sys
from pilah.cli import main
assert [main([command]) for command in ("runs", "models")] == [0, 0]
assert not {"prefect", "numba", "duckdb"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
