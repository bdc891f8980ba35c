from inspect import signature

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from pilah.errors import InputError
from pilah.models.registry import learner_type
from pilah.sklearn import NaiveBayesClassifier, TreeClassifier
from tests.support import fitted_on, mixed_table, posteriors

KINDS = [(TreeClassifier, "c45"), (NaiveBayesClassifier, "naive_bayes")]


# Some checks train on random labels, where a single leaf is the right tree.
@pytest.mark.filterwarnings("ignore:The tree is a single leaf")
@pytest.mark.parametrize("estimator", [TreeClassifier(), NaiveBayesClassifier()], ids=repr)
def test_scikit_learns_checks_pass(estimator):
    results = check_estimator(estimator, on_skip=None)
    not_run = {result["check_name"] for result in results if result["status"] != "passed"}
    assert not_run <= {"check_array_api_input"}  # Runs only if SciPy was started in that mode.


@pytest.mark.parametrize(("estimator", "kind"), KINDS)
def test_every_setting_is_a_parameter(estimator, kind):
    parameters = set(signature(estimator).parameters) - {"algorithm"}
    assert parameters == set(learner_type(kind).model_fields)


@pytest.mark.parametrize(("estimator", "kind"), KINDS)
@pytest.mark.parametrize("form", ["clone", "to_pandas", "to_numpy", "rows"])
def test_tables_with_text_and_nulls_give_pilahs_own_answers(estimator, kind, form):
    table = mixed_table(classes=3, nulls=0.1)
    features = getattr(table.drop("y"), form)()
    found = estimator().fit(features, table["y"]).predict_proba(features)
    np.testing.assert_allclose(found, posteriors(fitted_on(table, kind), table))


def test_a_pipeline_in_a_grid_search():
    grid = {"treeclassifier__max_depth": np.array([1, 3]), "treeclassifier__algorithm": ["id3"]}
    search = GridSearchCV(make_pipeline(StandardScaler(), TreeClassifier()), grid, cv=3)
    search.fit(*load_iris(return_X_y=True))
    assert search.best_params_["treeclassifier__max_depth"] == 3
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("form", ["clone", "to_pandas"])
def test_a_grid_search_over_a_frame_with_text(form):
    table = mixed_table()
    search = GridSearchCV(NaiveBayesClassifier(), {"weighted": [False, True]}, scoring="roc_auc")
    assert search.fit(getattr(table.drop("y"), form)(), table["y"]).best_score_ > 0.85


def test_labels_keep_their_type_and_order_and_name_class_weights():
    x, y = [[0], [0], [0], [1], [1], [1]], [10, 10, 9, 9, 9, 9]
    assert TreeClassifier("id3").fit(x, y).predict([[0], [1]]).tolist() == [10, 9]
    weighted = TreeClassifier("id3", class_weight={9: 8}).fit(x, np.array(y, float))
    assert weighted.predict_proba([[0]]).tolist() == [[0.8, 0.2]]


def test_a_named_index_is_no_feature_and_any_column_name_is_allowed():
    table = mixed_table().rename({"amount": "class", "age": "*"})
    frame = table.drop("y").to_pandas().rename_axis("id")
    tree = TreeClassifier(max_depth=2).fit(frame, table["y"])
    assert tree.model_.spec.names == tuple(frame.columns)
    assert tree.feature_importances_.argmax() == 0
    assert "class" in tree.describe()


def test_an_unknown_algorithm_lists_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'cart'"):
        TreeClassifier("cort").fit([[0], [1]], [0, 1])
