from pathlib import Path

import duckdb
import pytest
import yaml

from pilah.cli.init import filled
from pilah.jobs.experiment import PipelineJob, load_experiment
from tests.cli_support import run_cli
from tests.support import mixed_table

ROOT = Path(__file__).parents[2]
TARGET = 'O\'Neil: "$x" #1'


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mixed_table(200).rename({"y": TARGET}).with_row_index("no").write_csv("my table.csv")


def test_the_starter_runs_as_it_is():
    options = ("--target", TARGET, "--key", "no", "--timezone", "Asia/Jakarta")
    assert run_cli("init", "my table.csv", *options).exit_code == 0
    assert run_cli("run", "experiment.yaml", "--json").json["score"]["rows"] == 200
    nightly, _, on_demand = yaml.safe_load(Path("prefect.yaml").read_text())["deployments"]
    assert nightly["schedules"][0]["timezone"] == "Asia/Jakarta"
    assert on_demand["schedules"] == []
    form = on_demand["parameters"]["job"]
    assert (form["target"], form["key"]) == (TARGET, ["no"])


def test_options_for_reading_reach_every_job():
    rows = [f"{n};0{n % 9 + 1}/02/2024;{'ab'[n % 9 < 4]}" for n in range(90)]
    Path("days.csv").write_text("\n".join(["exported", "id;day;y", *rows]))
    start = ("init", "days.csv", "--target", "y", "--header-row", 2)
    assert "Pass --dates" in run_cli(*start).stderr
    assert run_cli(*start, "--dates", "day-first", "--missing", "$x").exit_code == 0
    experiment = load_experiment(PipelineJob(experiment="experiment.yaml"))
    form = yaml.safe_load(Path("prefect.yaml").read_text())["deployments"][-1]["parameters"]["job"]
    given = {"header_row": 2, "dates": "day-first", "missing": ["$x"]}
    for job in (experiment.train, experiment.score):
        assert job.model_dump(mode="json").items() >= given.items()
    assert form.items() >= given.items()


@pytest.mark.parametrize("new", [(), ("--new", "today.csv")])
def test_a_query_is_for_its_own_source_only(new):
    with duckdb.connect("w.duckdb") as database:
        database.sql("CREATE TABLE t AS SELECT range AS x, x > 4 AS y FROM range(9)")
    query = "SELECT *\nFROM t"
    assert run_cli("init", "w.duckdb", "--query", query, "--target", "y", *new).exit_code == 0
    experiment = load_experiment(PipelineJob(experiment="experiment.yaml"))
    assert (experiment.train.query, experiment.score.query) == (query, None if new else query)


def test_without_a_table_it_writes_a_form_to_fill_in():
    assert run_cli("init").exit_code == 0
    assert load_experiment(PipelineJob(experiment="experiment.yaml")).train.target == "label"


def test_existing_files_are_kept_unless_forced():
    Path("prefect.yaml").write_text("mine")
    assert run_cli("init").exit_code == 2
    assert Path("prefect.yaml").read_text() == "mine"
    assert not Path("experiment.yaml").exists()
    assert run_cli("init", "--force").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["my table.csv"], "--target: one of 'no', 'amount'"),
        (["my table.csv", "--target", "amuont"], "Did you mean 'amount'"),
        (["--timezone", "Asia/Jakrta"], "Did you mean 'Asia/Jakarta'"),
    ],
)
def test_mistakes_write_nothing(arguments, message):
    result = run_cli("init", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not list(Path().glob("*.yaml"))


def test_the_repositorys_own_deployments_are_the_starter_for_the_demo():
    job = load_experiment(PipelineJob(experiment=ROOT / "data/flights.yaml")).train
    values = {"target": job.target, "key": list(job.key), "name": job.name, "reading": {}}
    places = {"source": "data/flights.parquet", "experiment": "data/flights.yaml"}
    expected = filled("prefect.yaml", values | places | {"timezone": "America/New_York"})
    assert (ROOT / "prefect.yaml").read_text() == expected
