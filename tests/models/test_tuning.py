import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from pilah.errors import InputError
from pilah.evaluation import evaluate
from pilah.models.calibration import calibrate
from pilah.models.decision import Decision, DecisionSettings
from pilah.models.fitted import Recipe, fit
from pilah.models.thresholds import Cutoffs
from pilah.notices import PilahWarning
from tests.evaluation.support import noisy
from tests.support import mixed_table, posteriors, rows_of


def tuned(table, settings=None, **decide):
    recipe = Recipe(kind="naive_bayes", settings=settings or {}, decide=DecisionSettings(**decide))
    return fit(recipe, rows_of(table))


def overconfident(rows, classes=2, seed=0):
    """Naive Bayes counts the copies of a column as fresh evidence."""
    copies = {f"copy{number}": pl.col("amount") for number in range(6)}
    return mixed_table(rows, classes, seed).with_columns(**copies)


@given(seed=st.integers(0, 1000), aim=st.floats(0.05, 0.7))
def test_cutoffs_equal_brute_force(seed, aim):
    p, y = noisy(40, seed=seed, decimals=0)
    scores, savings = p[:, 1], np.where(y == 1, 3.0, -1.0)
    cutoffs = Cutoffs.of(scores, y == 1, np.ones(40), savings)
    every = [scores >= score for score in scores]
    pairs = [(y[taken].mean(), y[taken].sum() / y.sum()) for taken in every]

    taken = scores >= cutoffs.thresholds[cutoffs.for_recall(aim)]
    assert y[taken].mean() == max(precision for precision, recall in pairs if recall >= aim)
    taken = scores >= cutoffs.thresholds[cutoffs.for_precision(aim)]
    assert y[taken].sum() / y.sum() == max(r for precision, r in pairs if precision >= aim)
    taken = scores >= cutoffs.thresholds[cutoffs.for_cost()]
    assert savings[taken].sum() == max(0, *(savings[each].sum() for each in every))


@pytest.mark.parametrize("metric", ["precision", "recall"])
def test_a_chosen_threshold_holds_on_new_rows(metric):
    model = tuned(mixed_table(8_000), **{f"threshold_for_{metric}": 0.95})
    evaluation = evaluate(model, rows_of(mixed_table(8_000, seed=1)))
    assert getattr(evaluation, metric) == pytest.approx(0.95, abs=0.02)
    assert "on 2,000 validation rows" in model.notes[0]


def test_a_threshold_for_cost_beats_overconfident_risks():
    table, new = overconfident(6_000), rows_of(overconfident(6_000, seed=1))
    by_risk = evaluate(tuned(table, costs={"c1": 10}), new)
    by_threshold = evaluate(tuned(table, costs={"c1": 10}, threshold_for_cost=True), new)
    assert by_threshold.actual_cost < 0.8 * by_risk.actual_cost


def test_a_threshold_for_cost_takes_no_row_if_every_cut_costs_more():
    table = pl.DataFrame({"x": ["p", "q"] * 500, "y": list("baaaaaaaaa") * 100})
    with pytest.warns(PilahWarning, match="never deciding for the positive class"):
        model = tuned(table, threshold_for_cost=True)
    assert evaluate(model, rows_of(table)).accuracy == 0.9


def test_a_precision_out_of_reach_draws_a_warning():
    table = {"x": ["p", "q"] * 40, "y": list("abababba") * 10}
    with pytest.warns(PilahWarning, match="No threshold reaches a precision of 99.0%"):
        tuned(table, threshold_for_precision=0.99)


def test_too_few_rows_to_tune_on_are_refused():
    with pytest.raises(InputError, match="too few rows"):
        tuned({"x": [1.0, 2, 3, 4, 5], "y": list("aaaab")}, threshold_for_recall=0.9)


@pytest.mark.parametrize("classes", [2, 4])
def test_calibration_mends_naive_bayes(classes):
    table, new = overconfident(4_000, classes), rows_of(overconfident(4_000, classes, seed=1))
    model = tuned(table, calibrate=True)
    before, after = evaluate(tuned(table), new), evaluate(model, new)
    assert after.log_loss < 0.8 * before.log_loss
    assert after.calibration_error < before.calibration_error / 3
    assert posteriors(model, table).sum(axis=1) == pytest.approx(1)
    assert Decision.model_validate_json(model.decision.model_dump_json()) == model.decision


def test_calibration_of_two_classes_is_platt_scaling():
    p, y = noisy(20_000, signal=0.4)
    ours = Decision(calibration=calibrate(p.T, y, np.ones(len(y)))).adjust(p.T)
    log_odds = np.log(p[:, 1:] / p[:, :1])
    theirs = LogisticRegression(C=1e6).fit(log_odds, y).predict_proba(log_odds)
    assert np.abs(ours.T - theirs).mean() < 0.002


def test_calibration_softens_certain_answers():
    p = np.repeat([[1.0, 0.0], [0.0, 1.0]], 500, axis=0)
    y = np.repeat([0, 1, 0, 1], [450, 50, 100, 400])
    adjusted = Decision(calibration=calibrate(p.T, y, np.ones(1_000))).adjust(p.T)
    assert adjusted[1, [0, -1]] == pytest.approx([0.1, 0.8], abs=0.01)


def test_calibration_keeps_a_given_prior():
    table = mixed_table(4_000)
    model = tuned(table, {"prior": {"c0": 0.9, "c1": 0.1}}, calibrate=True)
    by_class = [posteriors(model, table.filter(y=label))[:, 1].mean() for label in ("c0", "c1")]
    assert 0.9 * by_class[0] + 0.1 * by_class[1] == pytest.approx(0.1, abs=0.02)
