import json
from pathlib import Path

import duckdb
import polars as pl
import pytest

import pilah
from pilah.api.findings import Findings
from pilah.workspace import Workspace
from tests.cli_support import run_cli
from tests.support import mixed_table

TABLE = mixed_table(400).with_row_index("id")
BAYES = ("--target", "y", "--key", "id", "--model", "naive_bayes")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_parquet("churn.parquet")


def train(*options, source="churn.parquet"):
    return run_cli("train", source, *options, "--json")


def test_training_stores_promotes_and_records():
    result = train(*BAYES)
    found = result.json
    assert (result.exit_code, found["warnings"]) == (0, [])
    assert (found["model"], found["kind"], found["promoted"]) == ("churn@1", "naive_bayes", True)
    metrics, model = found["metrics"], pilah.load(found["model_path"])
    assert metrics["accuracy"] + metrics["error_rate"] == pytest.approx(1)
    assert metrics["rows"] + sum(model.fitted.spec.target.counts) == 400
    assert model.key == ("id",)

    record = Workspace.at().run(found["run_id"])
    findings = Findings.model_validate(record.details)
    assert (record.status, record.metrics, record.config["seed"]) == ("done", metrics, 0)
    assert findings.evaluation.curves
    assert findings.training.error_rate == metrics["training_error_rate"]
    assert findings.verdicts["plan"].kind == "nominal"


def test_the_text_shows_the_tables_and_the_outcome():
    text = run_cli("train", "churn.parquet", *BAYES).stdout
    for expected in ("accuracy", "training error rate", "Confusion matrix", "churn@1", "is live"):
        assert expected in text


def test_the_same_input_gives_the_bytes_that_python_gives():
    options = ("--target", "y", "--key", "id", "--model", "cart", "--set", "max_depth=3")
    found = train(*options, "--test-size", "0").json
    assert (found["metrics"], found["promoted"]) == (None, False)
    model = pilah.fit(TABLE, "y", "cart", key="id", max_depth=3)
    assert Path(found["model_path"]).read_bytes() == model.to_json()


def test_a_separate_test_table_is_tested_on_and_all_the_source_trains():
    mixed_table(90, seed=1).write_csv("later.csv")
    found = train(*BAYES, "--test", "later.csv").json
    assert sum(pilah.load(found["model_path"]).fitted.spec.target.counts) == 400
    evaluated = run_cli("evaluate", "churn", "later.csv", "--json").json["metrics"]
    assert evaluated["rows"] == 90
    assert found["metrics"] | {"training_error_rate": None} == evaluated


def test_a_test_file_keeps_a_value_that_looks_missing():
    marked = pl.col("plan").replace("pro", "?")
    TABLE.with_columns(marked).write_parquet("churn.parquet")
    later = mixed_table(90, seed=1).with_columns(marked)
    later.write_csv("later.csv")
    later.write_parquet("later.parquet")
    text, typed = (train(*BAYES, "--test", f"later.{end}").json for end in ("csv", "parquet"))
    assert text["metrics"] == typed["metrics"]


def test_testing_on_the_training_table_draws_a_warning():
    assert "is the training table" in train(*BAYES, "--test", "churn.parquet").stderr


def test_a_warehouse_table_names_the_model():
    with duckdb.connect("w.duckdb") as connection:
        connection.sql("CREATE SCHEMA risk; CREATE TABLE risk.loans AS FROM 'churn.parquet'")
    assert train(*BAYES, source="w.duckdb::risk.loans").json["model"] == "loans@1"
    query = ("--query", "FROM risk.loans WHERE id < 300")
    assert train(*BAYES, *query, source="w.duckdb").json["model"] == "w@1"


def test_an_awkward_file_name_gives_a_plain_model_name():
    TABLE.write_parquet("Q3 report (final).parquet")
    assert train(*BAYES, source="Q3 report (final).parquet").json["model"] == "Q3_report_final@1"


def test_an_ignored_column_is_never_parsed():
    junk = pl.Series("junk", ["1"] * 399 + ["abc"])
    TABLE.with_columns(junk).write_csv("churn.csv")
    assert train(*BAYES, source="churn.csv").exit_code == 2
    assert train(*BAYES, "--ignore", "junk", source="churn.csv").exit_code == 0


def test_an_ignored_column_of_a_view_is_never_computed():
    with duckdb.connect("w.duckdb") as connection:
        connection.sql("CREATE TABLE t AS FROM 'churn.parquet'")
        connection.sql("CREATE VIEW v AS SELECT *, plan::INTEGER AS broken FROM t")
    assert train(*BAYES, source="w.duckdb::v").exit_code == 2
    ignored = ("--ignore", "broken", "--test", "w.duckdb::v")
    assert train(*BAYES, *ignored, source="w.duckdb::v").exit_code == 0


def test_the_winner_is_chosen_without_the_test_rows():
    options = (*BAYES, "--model", "cart", "--grid", "max_depth=1,3", "--cv", "3")
    mixed_table(90, seed=1).write_parquet("a.parquet")
    mixed_table(90, seed=2).with_columns(pl.col("y").reverse()).write_parquet("b.parquet")
    first, second = (train(*options, "--test", name).json for name in ("a.parquet", "b.parquet"))
    board = first["leaderboard"]
    assert (board["folds"], len(board["standings"])) == (3, 3)
    assert first["kind"] == board["standings"][0]["recipe"]["kind"]
    assert second["leaderboard"] == board
    assert Path(first["model_path"]).read_bytes() == Path(second["model_path"]).read_bytes()


def test_a_failed_gate_exits_with_3_and_keeps_the_model():
    result = train(*BAYES, "--min-accuracy", "0.999")
    assert (result.exit_code, result.json["promoted"]) == (3, False)
    assert "below the bound 0.999" in result.json["decision"][0]
    assert Workspace.at().run("churn@1").status == "rejected"
    assert run_cli("evaluate", "churn", "churn.parquet").exit_code == 2
    assert run_cli("evaluate", "churn@1", "churn.parquet").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.parquet --target y", "absent.parquet"),
        ("absent.duckdb::t --target y", "absent.duckdb"),
        ("churn.parquet --target amont", "Did you mean 'amount'"),
        ("churn.parquet --target amount", "looks continuous"),
        ("empty.parquet --target y", "no rows"),
        ("alike.parquet --target y", "only one class"),
        ("churn.parquet", "--target"),
        ("churn.parquet --target y --model crat", "Did you mean 'cart'"),
        ("churn.parquet --target y --model cart --set depth=3", "no setting 'depth'"),
        ("churn.parquet --target y --model cart --set max_depth=x", "max_depth='x'"),
        ("churn.parquet --target y --name ../x", "cannot name a model"),
        ("churn.parquet --target y --test-size 1", "--test-size"),
        ("churn.parquet --target y --test alike.parquet --test-size 0.5", "not both"),
        ("churn.parquet --target y --test narrow.parquet", "no column 'plan'"),
        ("churn.parquet --target y --test-size 0 --min-accuracy 0.5", "needs test rows"),
        ("churn.parquet --target y --model cart --positive c9", "no class 'c9'"),
        ("churn.parquet --target y --rank-by acuracy", "Did you mean 'accuracy'"),
        ("churn.parquet --target y --workspace churn.parquet/runs", "is a file"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(arguments, message):
    TABLE.clear().write_parquet("empty.parquet")
    TABLE.filter(y="c0").write_parquet("alike.parquet")
    TABLE.drop("plan").write_parquet("narrow.parquet")
    before = set(Path().iterdir())
    result = run_cli("train", *arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert set(Path().iterdir()) == before


def test_a_model_file_is_evaluated_and_a_damaged_one_refused():
    pilah.fit(TABLE, "y", "naive_bayes", key="id").save("m.json")
    assert run_cli("evaluate", "m.json", "churn.parquet", "--json").json["metrics"]["rows"] == 400
    document = json.loads(Path("m.json").read_text())
    Path("m.json").write_text(json.dumps(document | {"spec": {}}))
    result = run_cli("evaluate", "m.json", "churn.parquet")
    assert result.exit_code == 2
    assert "m.json is damaged" in result.stderr


def test_a_test_table_that_shares_keys_with_training_draws_a_warning():
    TABLE.head(300).write_parquet("old.parquet")
    TABLE.tail(150).write_csv("overlap.csv")
    TABLE.tail(100).write_csv("apart.csv")
    TABLE.tail(150).drop("id").write_csv("keyless.csv")

    def warnings(test):
        options = ("--test", f"{test}.csv", "--name", test)
        return train(*BAYES, *options, source="old.parquet").json["warnings"]

    assert warnings("overlap")[0].startswith("50 of the 150 test rows have a key")
    assert warnings("apart") == warnings("keyless") == []


def test_a_memory_limit_needs_its_unit():
    result = train(*BAYES, "--memory-limit", "2")
    assert result.exit_code == 2
    assert "2MB or 2GB" in result.json["error"]


def test_a_model_named_latest_does_not_hide_the_latest_run():
    train(*BAYES, "--name", "latest")
    newest = train(*BAYES).json["run_id"]
    assert Workspace.at().run("latest").id == newest
