from pathlib import Path

import polars as pl
import pytest

from tests.cli_support import run_cli
from tests.support import mixed_table

EXPERIMENT = """
workspace: kept
train: {{source: old.parquet, target: y, key: id, name: churn, model: naive_bayes, {extra}}}
score: {{source: new.parquet, output: scores.parquet}}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs an experiment that lies in a folder other than the current one."""
    monkeypatch.chdir(tmp_path)
    Path("project").mkdir()
    mixed_table(300).with_row_index("id").write_parquet("project/old.parquet")
    mixed_table(250, seed=1).drop("y").with_row_index("id").write_parquet("project/new.parquet")

    def run(extra="", *flags):
        Path("project/e.yaml").write_text(EXPERIMENT.format(extra=extra))
        return run_cli("run", "project/e.yaml", *flags)

    return run


def scorers():
    return pl.read_parquet("project/scores.parquet")["model"].cast(pl.String).unique().to_list()


def test_it_trains_and_scores_beside_the_file(run):
    result = run("", "--json")
    assert result.exit_code == 0
    assert result.json["train"]["promoted"]
    assert (result.json["score"]["rows"], scorers()) == (250, ["churn@1"])
    assert Path("project/kept/models/churn").is_dir()


def test_after_a_rejection_the_live_model_scores_and_the_status_is_3(run):
    assert run("", "--only", "train").exit_code == 0
    assert not Path("project/scores.parquet").exists()
    result = run("min_accuracy: 0.999")
    assert (result.exit_code, scorers()) == (3, ["churn@1"])
    assert "churn@2 did not go live" in result.stderr


def test_a_rejected_first_model_scores_nothing(run):
    result = run("min_accuracy: 0.999", "--json")
    assert (result.exit_code, result.json["score"]) == (3, None)
    assert "Nothing was scored" in result.stderr
    assert not Path("project/scores.parquet").exists()


def test_an_untested_model_scores_when_none_is_live(run):
    assert (run("test_size: 0").exit_code, scorers()) == (0, ["churn@1"])


def test_a_mistake_in_the_file_writes_nothing(run):
    result = run("seeed: 1", "--prefect")
    assert result.exit_code == 2
    assert "Did you mean 'seed'" in result.stderr
    assert not Path("project/kept").exists()
