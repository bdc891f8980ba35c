"""Promotion, by training runs and by hand."""

from pathlib import Path

import polars as pl
import pytest

from tests.cli_support import run_cli
from tests.support import mixed_table

TABLE = mixed_table(1_600).with_row_index("id")
KEYED = ("--key", "id")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(*options, table=TABLE, target="y"):
    table.write_parquet("churn.parquet")
    arguments = ("churn.parquet", "--target", target, "--model", "naive_bayes", *options)
    result = run_cli("train", *arguments, "--json")
    return result.exit_code, result.json["promoted"], " ".join(result.json["decision"])


def live():
    return [found["model"] for found in run_cli("models", "--json").json["models"] if found["live"]]


def test_a_retrained_model_goes_live_unless_it_is_significantly_worse():
    train(*KEYED, table=TABLE.head(1_000))
    status, promoted, why = train(*KEYED)
    assert (status, promoted) == (0, True)
    assert "on rows that neither trained on" in why
    status, promoted, why = train(*KEYED, "--set", "smoothing=5000")
    assert (status, promoted, live()) == (3, False, ["churn@2"])
    assert "significantly worse than churn@2, on rows that neither trained on" in why


def test_only_rows_that_both_held_out_are_compared():
    train(*KEYED, "--test-size", "0.2")
    both = run_cli("models", "--json").json["models"][0]["metrics"]["rows"]
    *_, why = train(*KEYED, "--test-size", "0.5", "--set", "smoothing=5000")
    assert f"on the same {both} rows" in why


def test_harder_data_does_not_hold_back_a_model_that_suits_it():
    train(*KEYED)
    noisy = TABLE.with_columns(y=pl.when(pl.col("id") % 3 == 0).then(pl.lit("c0")).otherwise("y"))
    assert train(*KEYED, table=noisy)[:2] == (0, True)


@pytest.mark.parametrize(
    ("first", "second", "table"),
    [
        (KEYED, (*KEYED, "--seed", "1", "--set", "smoothing=5000"), TABLE),
        (("--ignore", "id"), ("--ignore", "id", "--set", "smoothing=5000"), TABLE.reverse()),
        (KEYED, (*KEYED, "--ignore", "amount"), TABLE),
        (KEYED, KEYED, TABLE.with_columns(amount=pl.lit("high"))),
    ],
    ids=["another seed", "no key", "a column ignored", "a column retyped"],
)
def test_otherwise_the_recorded_score_decides(first, second, table):
    train(*first)
    status, _, why = train(*second, table=table)
    assert status == 3
    assert "recorded score" in why


@pytest.mark.parametrize(
    ("options", "target", "reason"),
    [
        (KEYED, "plan", "predicts 'y', not 'plan'"),
        (("--ignore", "id"), "y", "has the key 'id', not (none)"),
        ((*KEYED, "--no-promote"), "y", "--no-promote"),
        ((*KEYED, "--test-size", "0"), "y", "no test metrics"),
    ],
)
def test_some_models_are_never_promoted_on_their_own(options, target, reason):
    train(*KEYED)
    status, promoted, why = train(*options, target=target)
    assert (status, promoted, live()) == (0, False, ["churn@1"])
    assert reason in why
    assert run_cli("promote", "churn@2", "--json").json == {
        "model": "churn@2",
        "previous": "churn@1",
    }


def test_the_order_of_key_columns_is_not_a_change():
    train("--key", "id", "--key", "region")
    assert "neither trained on" in train("--key", "region", "--key", "id")[2]


def test_a_rollback_holds_until_the_next_promotion_by_hand():
    train(*KEYED)
    train(*KEYED)
    assert "churn@1 is live, in place of churn@2" in run_cli("rollback", "churn").stdout
    assert train(*KEYED)[:2] == (0, False)
    assert "live, held" in run_cli("models").stdout
    run_cli("promote", "churn@3")
    assert train(*KEYED)[:2] == (0, True)
    history = run_cli("models", "churn", "--json").json["history"]
    assert [(step["action"], step["version"], bool(step["run_id"])) for step in history] == [
        ("promote", 1, True),
        ("promote", 2, True),
        ("rollback", 1, False),
        ("promote", 3, False),
        ("promote", 4, True),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("promote churn", "Say which version"),
        ("promote churn@7", "no version '7'"),
        ("promote churn@2", "is damaged"),
        ("promote ../churn@1", "cannot name a model"),
        ("rollback churn", "was live before"),
        ("rollback churn@1", "only the model's name"),
        ("models chrun", "Did you mean 'churn'"),
    ],
)
def test_bad_requests_change_nothing(arguments, message):
    train(*KEYED, table=TABLE.head(200))
    train(*KEYED, "--no-promote", table=TABLE.head(200))
    Path(run_cli("models", "--json").json["models"][1]["model_path"]).write_text("{}")
    result = run_cli(*arguments.split())
    assert (result.exit_code, live()) == (2, ["churn@1"])
    assert message in result.stderr
