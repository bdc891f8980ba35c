"""Workspaces that earlier releases wrote."""

from pathlib import Path
from shutil import copytree

import pytest

from pilah.api.findings import Findings
from pilah.workspace import Workspace
from tests.cli_support import run_cli

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize(
    "release", sorted(path.parent.name for path in FIXTURES.glob("*/workspace"))
)
def test_an_old_workspace_opens_and_takes_new_runs(release):
    copytree(FIXTURES / release / "workspace", Workspace.at().root)
    listed = run_cli("runs", "--json")
    assert "Warning" not in listed.stderr
    assert sorted(run["status"] for run in listed.json["runs"]) == ["done"] * 3 + ["failed"]
    assert Findings.model_validate(Workspace.at().run("churn@2").details).leaderboard.folds == 2
    assert [found["held"] for found in run_cli("models", "--json").json["models"]] == [True, False]

    assert run_cli("promote", "churn@1").exit_code == 0
    options = ("--target", "y", "--key", "id", "--name", "churn", "--model", "naive_bayes")
    trained = run_cli("train", FIXTURES / "rows.parquet", *options, "--json").json
    assert (trained["model"], trained["promoted"]) == ("churn@3", True)
    assert "neither trained on" in trained["decision"][0]
