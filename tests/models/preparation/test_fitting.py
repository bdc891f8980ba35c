import json
from datetime import date, datetime, time

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from pilah.errors import InputError
from pilah.models.fitted import Recipe, fit
from pilah.models.preparation import Preparation, PreparationSettings
from pilah.models.preparation.steps import NAMES, DatePart
from pilah.models.registry import dump_classifier, load_classifier
from pilah.notices import PilahWarning
from pilah.resources import Resources
from tests.support import mixed_table, posteriors, rows_of

EVERYTHING = PreparationSettings(
    date_parts=True,
    group_rare=0.13,
    impute="median",
    select="chi_square",
    select_top=7,
    scale="standard",
    pca=2,
)


def prepared(table, roles=None, **settings):
    """The prepared training rows, with coded cells as their values."""
    _, rows = PreparationSettings(**settings).fit(rows_of(table, **roles or {}))
    return {
        name: [(*rows.spec[name].values, None)[code] for code in cells]
        if rows.spec[name].coded
        else cells.tolist()
        for name, cells in rows.load().columns.items()
    }


def dated_table(rows=900):
    days = pl.Series("signup", np.arange(rows) * 7919 % 800 + 19_000).cast(pl.Date)
    return mixed_table(rows, nulls=0.1).with_columns(days.scatter(3, None))


def test_no_settings_change_nothing():
    rows = rows_of(mixed_table())
    preparation, same = PreparationSettings().fit(rows)
    assert same is rows
    assert preparation.exhibits(rows.spec) == ()


@pytest.mark.parametrize(("method", "middle"), [("median", 2), ("mean", 4)])
def test_imputation(method, middle):
    table = {"x": [1, 2, 9, None], "plan": ["a", None, "b", "b"], "y": list("abab")}
    assert prepared(table, impute=method) == {"x": [1, 2, 9, middle], "plan": list("abbb")}


def test_weights_count_as_copies_when_imputing():
    table = {"x": [1, 2, 9, None], "c": ["a", "a", "b", None], "w": [1, 1, 8, 1], "y": list("abab")}
    found = prepared(table, {"weight": "w"}, impute="median")
    assert (found["x"][-1], found["c"][-1]) == (9, "b")


def test_imputed_values_are_described_in_their_own_terms():
    days = [date(2024, 1, 1), date(2024, 1, 4), None]
    rows = rows_of({"d": days, "c": [True, True, None], "y": list("aba")})
    preparation, _ = PreparationSettings(impute="mean").fit(rows)
    words = {"d": "d, or 2024-01-02 if missing", "c": "c, or true if missing"}
    assert preparation.descriptions(rows.spec) == words
    assert preparation.output_spec(rows.spec)["c"].counts == (3, 0, 0)


@pytest.mark.parametrize(
    ("method", "peer"), [("standard", StandardScaler), ("range", MinMaxScaler)]
)
def test_scaling_agrees_with_scikit_learn(method, peer):
    table = mixed_table(nulls=0.1).with_columns(constant=3.0)
    found, names = prepared(table, scale=method), ["amount", "age", "constant"]
    ours = np.array([found[f"{name} (scaled)"] for name in names]).T
    np.testing.assert_allclose(ours, peer().fit_transform(table[names].to_numpy()), atol=1e-10)


@pytest.mark.parametrize("least", [2, 0.25])
def test_rare_and_unseen_values_are_grouped_and_missing_ones_are_not(least):
    rows = rows_of({"c": ["a", "a", "(other)", "(other)", "rare", None], "y": list("ababab")})
    preparation, grouped = PreparationSettings(group_rare=least).fit(rows)
    assert grouped.spec["c"].values == ("(other)", "a", "(other) 2")
    assert grouped.spec["c"].counts == (2, 2, 1, 1, 0)
    new = rows.spec.encode(pl.DataFrame({"c": ["a", "rare", "new", None]}))
    assert preparation.apply(new, ["c"]).columns["c"].tolist() == [1, 2, 2, 3]


@given(st.datetimes(datetime(1700, 1, 1), datetime(2200, 1, 1)))
def test_date_parts_agree_with_the_calendar(moment):
    ticks = pl.Series([moment]).dt.epoch("us").cast(pl.Float64).to_numpy()
    expected = (moment.year, moment.month - 1, moment.day, moment.weekday(), moment.hour)
    for part, value in zip(["year", "month", "day", "weekday", "hour"], expected, strict=True):
        assert DatePart(part=part, of="datetime").apply(ticks) == value


def test_date_parts_are_added_where_they_vary():
    table = {
        "d": [date(2024, 2, 29), date(2024, 3, 2), None],
        "t": [time(9), time(23, 59), None],
        "d (day)": [0, 0, 1],
        "y": list("aba"),
    }
    found = prepared(table, date_parts=True)
    assert list(found)[3:] == ["d (month)", "d (day) 2", "d (weekday)", "t (hour)"]
    assert found["d (month)"] == [NAMES["month"][1], "March", None]
    assert found["d (weekday)"] == ["Thursday", "Saturday", None]
    np.testing.assert_equal(found["t (hour)"], [9, 23, np.nan])


def test_date_parts_without_dates_warn():
    with pytest.warns(PilahWarning, match="no dates"):
        prepared(mixed_table(), date_parts=True)


@pytest.mark.parametrize("wanted", [2, 0.9])
def test_components_agree_with_scikit_learn(wanted):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(300, 6)) @ rng.normal(size=(6, 6)) * [1, 1e6, 1e-6, 1, 1, 1] + 50
    table = pl.DataFrame(numbers).with_columns(plan=pl.lit("a"), y=pl.Series(["a", "b"] * 150))
    found = prepared(table, pca=wanted)
    theirs = PCA(wanted).fit_transform(StandardScaler().fit_transform(numbers)).T
    assert list(found) == ["plan", *(f"PC{n + 1}" for n in range(len(theirs)))]
    for number, expected in enumerate(theirs, 1):
        ours = np.array(found[f"PC{number}"])
        np.testing.assert_allclose(ours * np.sign(ours @ expected), expected, atol=1e-6)


def test_components_are_limited_to_the_rank_and_need_numbers():
    table = {"a": [1, 2, 4], "b": [2, 4, 8], "c": list("xyx"), "y": list("aba")}
    with pytest.warns(PilahWarning, match="have only 1"):
        assert list(prepared(table, pca=2)) == ["c", "PC1"]
    with pytest.raises(InputError, match="needs a continuous feature"):
        prepared(table, {"ignore": ("a", "b")}, pca=1)


def test_components_are_skipped_when_selection_leaves_no_numbers():
    table = {"a": [1, 2, 2, 1] * 10, "c": list("xy") * 20, "y": list("ab") * 20}
    with pytest.warns(PilahWarning, match="pca has none"):
        assert list(prepared(table, pca=1, select="chi_square")) == ["c"]


def test_each_fold_learns_from_its_own_rows():
    for training, _ in rows_of(mixed_table()).folds(3):
        preparation, _ = PreparationSettings(scale="standard").fit(training)
        centre = preparation.feature("amount (scaled)").steps[0].centre
        assert centre == pytest.approx(training.load().columns["amount"].mean(), rel=1e-12)


def test_streaming_in_small_parts_gives_the_same_bytes():
    whole, parted = (rows_of(dated_table(), resources=Resources(n)) for n in (10**9, 50_000))
    assert len(parted.chunks) > len(whole.chunks) and not parted.in_memory
    (first, first_rows), (second, second_rows) = EVERYTHING.fit(whole), EVERYTHING.fit(parted)
    assert first.model_dump_json() == second.model_dump_json()
    np.testing.assert_equal(first_rows.load().columns, second_rows.load().columns)


def test_a_stored_preparation_scores_the_same():
    table = dated_table()
    fitted = fit(Recipe(kind="naive_bayes", prepare=EVERYTHING), rows_of(table))
    loaded = Preparation.model_validate(json.loads(fitted.preparation.model_dump_json()))
    classifier = load_classifier(
        dump_classifier(fitted.classifier), loaded.output_spec(fitted.spec)
    )
    found = classifier.posteriors(loaded.apply(fitted.encode(table), classifier.used))
    np.testing.assert_array_equal(found.T, posteriors(fitted, table))


def test_scoring_needs_only_the_columns_behind_selected_features():
    settings = PreparationSettings(select="information_gain", select_top=1, scale="range")
    fitted = fit(Recipe(kind="naive_bayes", prepare=settings), rows_of(mixed_table()))
    assert fitted.features == ("amount",)
    assert ("region", "left out") in fitted.preparation.exhibits(fitted.spec)[0].rows


@pytest.mark.parametrize(
    "feature",
    [
        {"source": "absent", "steps": [{"step": "fill_number", "number": 1}]},
        {"source": "plan", "steps": [{"step": "scale", "centre": 0, "spread": 1}]},
        {"source": "age", "steps": [{"step": "scale", "centre": 0, "spread": 0}]},
        {"source": "age", "steps": [{"step": "date_part", "part": "year", "of": "date"}]},
        {"source": "plan", "steps": [{"step": "fill_value", "code": 9, "missing_code": 3}]},
        {
            "source": "plan",
            "steps": [{"step": "group", "kept": [7], "missing_code": 3, "other": ""}],
        },
        {"source": "plan", "steps": [{"step": "eval"}]},
    ],
)
def test_a_stored_step_that_does_not_fit_is_refused(feature):
    spec = rows_of(mixed_table()).spec
    with pytest.raises(ValueError, match=r"cannot|lacks|validation error"):
        Preparation.model_validate({"features": [{"name": "f", **feature}]}).output_spec(spec)


@pytest.mark.parametrize("settings", [{"select_top": 3}, {"pca": 2.5}, {"group_rare": 0}])
def test_settings_that_mean_nothing_are_refused(settings):
    with pytest.raises(ValidationError):
        PreparationSettings(**settings)
