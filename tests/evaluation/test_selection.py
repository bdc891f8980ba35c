import numpy as np
import polars as pl
import pytest
from scipy import stats

from pilah.errors import InputError
from pilah.evaluation.metrics import HIGHER_IS_BETTER
from pilah.evaluation.selection import Leaderboard, Trial, expand, leaderboard, plan_folds, trial
from pilah.models.decision import DecisionSettings
from pilah.models.fitted import Recipe
from pilah.resources import Resources
from pilah.rows import FrameTable, Roles, Split, split_table
from tests.support import mixed_table, rows_of


def trials_of(kind, briers):
    blank = dict.fromkeys(HIGHER_IS_BETTER)
    sizes = {"training_rows": 80, "validation_rows": 20}
    return [
        Trial(recipe=Recipe(kind=kind), fold=fold, metrics=blank | {"brier": brier}, **sizes)
        for fold, brier in enumerate(briers, 1)
    ]


def test_settings_go_to_the_kinds_that_have_them():
    base = Recipe(decide=DecisionSettings(calibrate=True))
    recipes = expand(["cart", "naive_bayes", "cart"], {"smoothing": 2}, {"max_depth": [2, 4]}, base)
    labels = ["cart max_depth=2", "cart max_depth=4", "naive_bayes smoothing=2"]
    assert [recipe.label for recipe in recipes] == labels
    assert all(recipe.decide.calibrate for recipe in recipes)


@pytest.mark.parametrize(
    ("settings", "grid", "message"),
    [
        ({"smothing": 1}, {}, "Did you mean 'smoothing'"),
        ({}, {"smoothing": [1, -1]}, "cannot use smoothing=-1"),
        ({}, {"smoothing": []}, "no values"),
        ({"smoothing": 1}, {"smoothing": [2]}, "both set and in the grid"),
        ({}, {"smoothing": range(100), "max_words": range(100)}, "10,000 candidates"),
    ],
)
def test_a_bad_grid_is_refused_before_any_fit(settings, grid, message):
    with pytest.raises(InputError, match=message):
        expand(["naive_bayes"], settings, grid)


def test_each_row_is_validated_once_in_a_stratified_fold():
    folds = plan_folds(rows_of({"x": np.arange(100) / 2, "y": ["a"] * 80 + ["b"] * 20}), 5)
    seen = np.concatenate([fold.validation.load().columns["x"] for fold in folds])
    assert sorted(seen) == list(np.arange(100) / 2)
    assert all(fold.validation.class_totals.tolist() == [16, 4] for fold in folds)


def test_folds_by_time_never_learn_from_the_future():
    days = np.random.default_rng(0).permutation(120)
    table = FrameTable(pl.DataFrame({"day": days, "x": days / 2, "y": days % 2}))
    rows = split_table(table, Roles(target="y"), Split(time="day"), Resources()).train
    folds = plan_folds(rows, 4, by_time=True)
    assert [fold.training.height for fold in folds] == [18, 36, 54, 72]
    for fold in folds:
        assert fold.training.load().columns["x"].max() < fold.validation.load().columns["x"].min()


def test_more_folds_than_rows_are_refused():
    with pytest.raises(InputError, match="4 training rows, not 5"):
        plan_folds(rows_of({"x": [1.0, 2, 3, 4], "y": list("abab")}), 5)


def test_the_better_recipe_wins_on_real_folds():
    recipes = expand(["naive_bayes"], {}, {"smoothing": [1e6, 1]})
    folds = plan_folds(rows_of(mixed_table(600)), 5)
    board = leaderboard(trial(recipe, fold) for recipe in recipes for fold in folds)
    assert board.winner.settings == {"smoothing": 1}
    assert board.standings[0].p_value is None
    assert board.standings[1].p_value < 0.05
    assert Leaderboard.model_validate_json(board.model_dump_json()) == board


def test_the_paired_test_allows_for_shared_training_rows():
    ours, theirs = [0.10, 0.20, 0.15, 0.12, 0.18], [0.12, 0.21, 0.19, 0.12, 0.20]
    board = leaderboard(trials_of("c45", theirs) + trials_of("cart", ours)[::-1])
    t = stats.ttest_rel(theirs, ours).statistic * np.sqrt((1 / 5) / (1 / 5 + 20 / 80))
    assert board.winner.kind == "cart"
    assert board.standings[1].p_value == pytest.approx(2 * stats.t.sf(t, 4))


def test_a_tie_goes_to_the_first_and_an_undefined_metric_is_refused():
    trials = trials_of("c45", [0.1, 0.2]) + trials_of("cart", [0.1, 0.2])
    assert (leaderboard(trials).winner.kind, leaderboard(trials).standings[1].p_value) == ("c45", 1)
    with pytest.raises(InputError, match="undefined on every fold"):
        leaderboard(trials, "roc_auc")
