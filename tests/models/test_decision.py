from statistics import NormalDist

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilah.errors import InputError
from pilah.evaluation import evaluate
from pilah.models.decision import Decision, DecisionChanges, DecisionSettings
from tests.evaluation.support import echoed, noisy
from tests.support import fitted_on, mixed_table, posteriors, rows_of

TROUBLE_REPORTS = {
    "manufacturer": "Dell Compaq Dell Gateway Dell Compaq Gateway Dell Compaq Compaq".split(),  # noqa: SIM905
    "os": ["Linux" if row in (3, 6) else "Windows95" for row in range(10)],
    "symptom": ["No display" if row in (5, 7, 8) else "Can't print" for row in range(10)],
    "y": ["Driver"] * 5 + ["Hardware"] * 5,
}
REPORT = pl.DataFrame({"manufacturer": ["Dell"], "os": ["Linux"], "symptom": ["Can't print"]})


def decided(probabilities, **changes):
    model, rows = echoed(probabilities, [0] * len(probabilities), **changes)
    return model.score(rows.load()).decided.tolist()


def test_the_probability_of_error_is_one_minus_the_greatest_posterior():
    model = fitted_on(TROUBLE_REPORTS, "naive_bayes", smoothing=0)
    scored = model.score(model.encode(REPORT))
    assert scored.decided.tolist() == [0]
    assert model.decision.risk(scored.posteriors, scored.decided) == pytest.approx(0.1176, abs=5e-5)


@pytest.mark.parametrize(("cost", "choice", "risk"), [(7, 0, 7 * 8 / 68), (8, 1, 60 / 68)])
def test_costs_choose_the_least_risk(cost, choice, risk):
    model = fitted_on(TROUBLE_REPORTS, "naive_bayes", smoothing=0)
    model = model.deciding(DecisionChanges(costs={"Hardware": {"Driver": cost}}))
    scored = model.score(model.encode(REPORT))
    assert scored.decided.tolist() == [choice]
    assert model.decision.risk(scored.posteriors, scored.decided) == pytest.approx(risk)


def test_two_gaussians_meet_midway_with_the_bayes_error():
    bell = np.array([NormalDist().inv_cdf((row + 0.5) / 10_000) for row in range(10_000)])
    table = {"x": np.concatenate([bell, bell + 2]), "y": ["a"] * 10_000 + ["b"] * 10_000}
    model = fitted_on(table, "naive_bayes")
    beside = model.score(model.encode(pl.DataFrame({"x": [0.999, 1.001]})))
    assert beside.decided.tolist() == [0, 1]
    assert evaluate(model, rows_of(table)).error_rate == pytest.approx(0.1587, abs=1e-4)


@given(classes=st.integers(2, 9), seed=st.integers(0, 1000))
def test_decisions_equal_brute_force(classes, seed):
    p = noisy(60, classes, seed=seed, decimals=0)[0].T
    costs = np.random.default_rng(seed).normal(size=(classes, classes))
    assert np.array_equal(Decision().decide(p), p.argmax(axis=0))
    assert np.array_equal(Decision(costs=costs.tolist()).decide(p), (costs.T @ p).argmin(axis=0))


def test_more_classes_than_a_byte_holds():
    assert Decision().decide(np.eye(300)).tolist() == list(range(300))


def test_a_threshold_decides_the_positive_class_and_the_rest_compete():
    rows = [[0.2, 0.3, 0.5], [0.19, 0.5, 0.31], [0.1, 0.2, 0.7]]
    assert decided(rows, positive="a", threshold=0.2) == [0, 1, 2]
    assert decided(rows, positive="c", threshold=0.9) == [1, 1, 1]


def test_a_changed_prior_is_bayes_rule():
    table = mixed_table().filter((pl.col("y") == "c0") | (pl.col("age") % 3 == 0))
    model = fitted_on(table, "naive_bayes", smoothing=0)
    shares = table["y"].value_counts(normalize=True).sort("y")["proportion"].to_numpy()
    joint = posteriors(model, table) / shares * [0.1, 0.9]
    changed = model.deciding(DecisionChanges(prior={"c0": 0.1, "c1": 0.9}))
    assert posteriors(changed, table) == pytest.approx(joint / joint.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("trained", [{}, {"prior": "uniform"}])
def test_a_prior_at_scoring_equals_that_prior_in_training(trained):
    table, prior = mixed_table(60).drop("plan", "region"), {"c0": 0.2, "c1": 0.8}
    table = table.filter((pl.col("y") == "c0") | (pl.col("age") % 2 == 0))
    changed = fitted_on(table, "naive_bayes", **trained).deciding(DecisionChanges(prior=prior))
    expected = posteriors(fitted_on(table, "naive_bayes", prior=prior), table)
    assert posteriors(changed, table) == pytest.approx(expected)


def test_new_costs_replace_a_stored_threshold():
    model, _ = echoed([0.5], [0], threshold=0.3, reject=0.8)
    assert model.deciding(DecisionChanges()).decision == model.decision
    decision = model.deciding(DecisionChanges(costs={"a": 2})).decision
    assert (decision.threshold, decision.reject, decision.costs) == (None, 0.8, ((0, 2), (1, 0)))
    with pytest.raises(InputError, match="threshold is for another class"):
        model.deciding(DecisionChanges(positive="a"))


@pytest.mark.parametrize("label", [10, "10", 10.0])
def test_a_class_is_named_in_any_lossless_type(label):
    model = fitted_on({"x": [1.0, 2, 3, 4], "y": [10, 10, 20, 20]}, "naive_bayes")
    decision = model.deciding(DecisionChanges(positive=label, costs={label: 3})).decision
    assert (decision.positive, decision.costs) == (0, ((0, 3), (1, 0)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"threshold": 0.3}, "needs a class of interest"),
        ({"costs": {"a": {"z": 2}}}, "no class 'z'"),
        ({"prior": {"a": 0.5}}, "prior"),
    ],
)
def test_bad_changes_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        decided([[0.2, 0.3, 0.5]], **changes)


def test_only_one_threshold_can_be_asked_for():
    with pytest.raises(ValueError, match="one threshold"):
        DecisionSettings(threshold=0, threshold_for_recall=0.9)


@pytest.mark.parametrize(
    "fields",
    [{"positive": 2}, {"threshold": 0.5}, {"costs": [[0, 1], [1]]}, {"prior": [0.5, 0.5]}],
)
def test_a_damaged_rule_does_not_fit_its_model(fields):
    with pytest.raises(ValueError, match="decision rule"):
        Decision(**fields).check(2)
