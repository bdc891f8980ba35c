import numpy as np
import polars as pl
import pytest

from pilah.errors import InputError
from pilah.evaluation import evaluate
from pilah.models import auto
from pilah.models.fitted import Recipe
from pilah.models.race import race
from pilah.models.registry import dump_classifier
from pilah.notices import collecting
from tests.support import fitted_on, mixed_table, posteriors, rows_of


def chequered(rows=600):
    """No column tells anything alone, and the rule needs four levels of a tree."""
    x, z = np.random.default_rng(0).random((2, rows))
    return {"x": x, "z": z, "y": (x > 0.3) ^ (z > 0.4) ^ (x > 0.8) ^ (z > 0.75)}


def test_a_rule_is_left_to_a_tree_and_the_choice_is_explained():
    model = fitted_on(chequered(), "auto")
    assert model.recipe.kind in ("cart", "c45", "rules")
    assert model.notes[0].startswith(f"auto chose {model.recipe.label}:")
    assert "naive_bayes +" in model.notes[1]


def test_the_chosen_recipe_is_fitted_again_on_every_row():
    table = mixed_table()
    model = fitted_on(table, "auto")
    direct = fitted_on(table, model.recipe.kind, **model.recipe.settings)
    assert dump_classifier(model.classifier) == dump_classifier(direct.classifier)


def test_the_simpler_model_is_preferred_within_noise():
    chosen = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        y = rng.integers(0, 2, 300)
        table = {"a": rng.normal(y), "b": rng.normal(y, 1 + y), "y": y}
        chosen.append(fitted_on(table, "auto", kinds="naive_bayes,qda").recipe.kind)
    assert chosen.count("naive_bayes") == 3


def test_a_hundred_rows_are_ranked_though_no_decision_changes():
    table = {"x": [1] * 20 + [0] * 80, "y": [1] * 6 + [0] * 14 + [1] + [0] * 79}
    low, high = posteriors(fitted_on(table, "auto"), {"x": [0, 1]})[:, 1]
    assert high > 4 * low


def test_a_rare_class_is_ranked():
    def fraud(seed):
        rng = np.random.default_rng(seed)
        y = np.arange(8_000) % 200 == 0
        return {
            "amount": rng.normal(y * 1.5),
            "hour": rng.normal(y),
            "noise": rng.random(8_000),
            "y": y,
        }

    model = fitted_on(fraud(0), "auto")
    assert evaluate(model, rows_of(fraud(1))).roc_auc > 0.8
    assert "c45" in model.notes[1].partition("Passed over for using no column")[2]


@pytest.mark.parametrize("labels", ["ab", "aab", "aaaaaaaaab", "ababababab", "abcdefghij"])
def test_tiny_tables_train(labels):
    table = {"x": np.arange(len(labels)) / 2, "plan": list("ppqpqqpqpq"[: len(labels)])}
    with collecting():
        model = fitted_on(table | {"y": list(labels)}, "auto")
        assert posteriors(model, table).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("other_columns", [False, True])
def test_text_is_used_and_the_losers_stay_silent(other_columns):
    rng = np.random.default_rng(0)
    y, filler = rng.integers(0, 2, 200), ["the", "my", "again", "today", "please", "help", "now"]
    notes = [" ".join([*rng.choice(filler, 6), ("printer", "invoice")[label]]) for label in y]
    table = pl.DataFrame({"note": notes, "y": y} | ({"x": rng.normal(y)} if other_columns else {}))
    rows = rows_of(table, kinds={"note": "text"})
    model = auto.fit(Recipe(), rows)
    assert "note" in model.features
    assert evaluate(model, rows).accuracy == 1
    assert "note" in auto.Auto().fit(rows).used


def test_settings_reach_the_kinds_that_have_them():
    model = fitted_on(chequered(), "auto", kinds=["cart"], max_depth=2, smoothing=3)
    assert (model.recipe.label, model.classifier.depth) == ("cart max_depth=2", 2)


def test_a_prior_reaches_the_chosen_model():
    table = mixed_table()
    model = fitted_on(table, "auto", kinds="lda,c45", prior={"c0": 0.1, "c1": 0.9})
    assert model.decision.trained_prior == pytest.approx((0.1, 0.9))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"criterion": "gini"}, "no setting 'criterion' in auto"),
        ({"kinds": "svm"}, "auto cannot use kinds"),
        ({"prior": {"z": 1}}, "no class 'z'"),
    ],
)
def test_other_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        fitted_on(mixed_table(40), "auto", **settings)


def test_a_large_table_is_searched_on_a_sample(monkeypatch):
    monkeypatch.setattr(auto, "_MOST_SAMPLE_CELLS", 100)
    model = fitted_on(mixed_table(4_000), "auto", kinds="naive_bayes")
    assert "a sample of 2,000" in model.notes[1]


def test_a_rare_class_counts_for_a_tenth_of_the_score():
    rows = rows_of({"x": ["p", "q"] * 500, "y": [1] * 10 + [0] * 990})
    (entrant,) = race([Recipe(kind="cart", settings={"max_depth": 0})], rows, rows)
    assert entrant.brier == pytest.approx(0.1 * 0.9, abs=1e-4)


def test_a_model_that_uses_no_column_cannot_win():
    rng = np.random.default_rng(0)
    rows = rows_of({"x": rng.random(200), "y": rng.integers(0, 2, 200)})
    recipes = [Recipe(kind="cart", settings={"max_depth": d, "prune": "none"}) for d in (0, 9)]
    leaf, tree = race(recipes, rows, rows)
    assert leaf.brier < tree.brier
    assert (leaf.running, tree.running) == (False, True)


def test_a_clear_loser_leaves_the_race_early():
    rows = rows_of(mixed_table(2_000))
    recipes = [Recipe(kind="naive_bayes", settings={"smoothing": s}) for s in (1e6, 1, 1)]
    entrants = race(recipes, rows, rows)
    assert [(each.rows, each.running) for each in entrants] == [(400, False), *[(2_000, True)] * 2]
