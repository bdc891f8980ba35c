import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from pilah.models.bayes.naive import NaiveBayes
from pilah.models.bayes.scorecard import term_points
from pilah.rows import Rows
from tests.support import fitted_on, mixed_table, posteriors, rows_of


def weights(data, **settings):
    model = fitted_on(data, "naive_bayes", weighted=True, **settings).classifier
    return {each.column: each.weight for each in model.likelihoods}


def test_copies_of_a_column_share_its_weight():
    data = mixed_table(4000)
    shared = weights(data.with_columns(copy="plan", again="plan"))
    assert shared["plan"] == shared["copy"] == shared["again"]
    assert 3 * shared["plan"] == pytest.approx(weights(data)["plan"], rel=0.02)


def test_a_column_of_many_meaningless_values_earns_next_to_nothing():
    noise = np.random.default_rng(1).integers(0, 1000, 3000).astype(str)
    found = weights(mixed_table(3000).with_columns(noise=noise))
    assert found.get("noise", 0) < found["plan"] / 5


def test_two_classes_give_logistic_regression_on_the_points():
    data = mixed_table(20_000).drop("region")
    plain = fitted_on(data, "naive_bayes")
    points = [term_points(term, plain.encode(data)) for term in plain.classifier.scorecard.terms]
    peer = LogisticRegression(C=1e9).fit(np.diff(points, axis=1)[:, 0].T, data["y"])
    assert list(weights(data, numeric="gaussian").values()) == pytest.approx(
        peer.coef_[0], rel=0.01
    )


@pytest.mark.parametrize("classes", [2, 5])
def test_weights_repair_overconfidence(classes):
    train, test = (
        mixed_table(3000, classes, seed).with_columns(b="amount", c="amount") for seed in (0, 1)
    )

    def log_loss(**settings):
        fitted = fitted_on(train, "naive_bayes", numeric="bins", **settings)
        truth = fitted.spec.target.encode(test["y"])
        return -np.log(posteriors(fitted, test)[np.arange(len(test)), truth]).mean()

    assert log_loss(weighted=True) < 0.85 * log_loss()


def test_held_out_points_are_those_of_a_model_without_the_row():
    notes = ["red red fox", "red hen", "fox hen hen", "hen fox", "red fox", None]
    rows = rows_of(
        pl.DataFrame({"x": list("ppqqpq"), "t": notes, "y": list("aabbba")}), kinds={"t": "text"}
    )
    batch = rows.load()
    held = [each.held_out_points(batch) for each in NaiveBayes().fit(rows).likelihoods]
    for row in range(6):
        others = np.delete(np.arange(6), row)
        model = NaiveBayes().fit(Rows.of(rows.spec, [batch.take(others)], rows.resources))
        for points, term in zip(held, model.scorecard.terms, strict=True):
            np.testing.assert_allclose(points[:, row], term_points(term, batch)[:, row])
