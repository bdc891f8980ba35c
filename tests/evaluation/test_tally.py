import json

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as peer
from sklearn.calibration import calibration_curve

from pilah.errors import InputError
from pilah.evaluation import Evaluation, evaluate, tally
from tests.evaluation.support import echoed, noisy


@given(
    rows=st.integers(8, 300),
    classes=st.integers(2, 5),
    signal=st.sampled_from([0, 1, 50]),
    decimals=st.sampled_from([None, 0]),
    chunk=st.integers(40, 300),
    seed=st.integers(0, 1000),
)
def test_metrics_equal_scikit_learns(rows, classes, signal, decimals, chunk, seed):
    p, y = noisy(rows, classes, signal, seed, decimals)
    assume(len(set(y)) == classes)
    ours, decided = evaluate(*echoed(p, y, chunk)), p.argmax(axis=1)
    scores, average = (p[:, 1], "binary") if classes == 2 else (p, "macro")
    precision, recall, f1, _ = peer.precision_recall_fscore_support(
        y, decided, average=average, zero_division=np.nan
    )
    expected = {
        "accuracy": peer.accuracy_score(y, decided),
        "error_rate": peer.zero_one_loss(y, decided),
        "balanced_accuracy": peer.balanced_accuracy_score(y, decided),
        "kappa": peer.cohen_kappa_score(y, decided),
        "precision": None if np.isnan(precision) else precision,
        "recall": recall,
        "f1": f1,
        "log_loss": peer.log_loss(y, p),
        "brier": peer.brier_score_loss(y, scores),
        "roc_auc": peer.roc_auc_score(y, scores, multi_class="ovr"),
        "average_precision": peer.average_precision_score(y, scores),
    }
    assert {name: getattr(ours, name) for name in expected} == pytest.approx(expected, abs=1e-10)
    assert np.array_equal(ours.confusion, peer.confusion_matrix(y, decided))


def test_curves_equal_scikit_learns_until_they_are_thinned():
    p, y = noisy(150)
    evaluation = evaluate(*echoed(p, y))
    (curve,) = evaluation.curves
    wrong, right, thresholds = peer.roc_curve(y, p[:, 1], drop_intermediate=False)
    assert curve.false_positive_rate == pytest.approx(wrong[1:], abs=1e-6)
    assert curve.recall == pytest.approx(right[1:], abs=1e-6)
    assert curve.thresholds == pytest.approx(thresholds[1:], abs=1e-6)
    assert curve.precision == pytest.approx(
        peer.precision_recall_curve(y, p[:, 1])[0][-2::-1], abs=1e-6
    )
    observed, predicted = calibration_curve(y, p[:, 1], n_bins=10)
    assert [each.observed for each in evaluation.calibration] == pytest.approx(observed)
    assert [each.predicted for each in evaluation.calibration] == pytest.approx(predicted)


def test_a_long_curve_is_thinned_and_keeps_its_area():
    evaluation = evaluate(*echoed(*noisy(20_000)))
    (curve,) = evaluation.curves
    assert len(curve.recall) <= 200
    assert (curve.recall[-1], curve.false_positive_rate[-1]) == (1, 1)
    area = np.trapezoid(curve.recall, curve.false_positive_rate)
    assert area == pytest.approx(evaluation.roc_auc, abs=1e-3)


@pytest.mark.parametrize("capacity", [10**6, 4_000, 2_000])
def test_chunks_and_row_order_change_nothing(monkeypatch, capacity):
    monkeypatch.setattr(tally, "EXACT_SCORES", capacity)
    p, y = noisy(5_000)
    stakes = {"costs": {"b": 2.7}, "reject": 0.6}
    whole = evaluate(*echoed(p, y, **stakes))
    for chunk, order in [(333, np.arange(5_000)), (4_500, np.argsort(p[:, 1]))]:
        assert evaluate(*echoed(p[order], y[order], chunk, **stakes)) == whole
    assert whole.roc_auc == pytest.approx(peer.roc_auc_score(y, p[:, 1]), abs=1e-3)


def test_many_classes_are_scored_in_blocks(monkeypatch):
    model, rows = echoed(*noisy(500, classes=6))
    whole = evaluate(model, rows)
    monkeypatch.setattr(tally, "_CELLS_PER_BLOCK", 1_000)
    assert evaluate(model, rows) == whole


def test_scores_one_double_apart_are_ranked_apart():
    scores = [0.0, 5e-324, np.nextafter(0.5, 0), 0.5, np.nextafter(1, 0), 1.0]
    assert evaluate(*echoed(scores, [0, 1, 0, 1, 0, 1])).roc_auc == pytest.approx(6 / 9)


def test_undefined_metrics_are_null():
    evaluation = evaluate(*echoed([0.1, 0.2], [0, 0]))
    metrics = json.loads(json.dumps(evaluation.metrics(), allow_nan=False))
    for name in ("kappa", "precision", "recall", "f1", "roc_auc", "average_precision", "lift"):
        assert metrics[name] is None
    assert (metrics["rows"], metrics["accuracy"], metrics["error_rate"]) == (2, 1, 0)


def test_a_class_without_rows_is_left_out_of_the_means():
    evaluation = evaluate(*echoed([[0.8, 0.1, 0.1], [0.2, 0.7, 0.1]], [0, 1]))
    assert (evaluation.roc_auc, evaluation.recall, evaluation.per_class[2].recall) == (1, 1, None)


def test_lift_shares_out_tied_rows():
    assert evaluate(*echoed([0.5] * 20, [1] * 4 + [0] * 16)).lift == pytest.approx(1)
    assert evaluate(*echoed([0.9] * 4 + [0.1] * 16, [1] * 4 + [0] * 16)).lift == pytest.approx(5)


@pytest.mark.parametrize("labels", [[0, 0, 1], [0, 1, 1]])
def test_the_positive_class_does_not_follow_the_majority(labels):
    assert evaluate(*echoed([0.2, 0.4, 0.9], labels)).positive == "b"


def test_the_positive_class_can_be_named():
    model, rows = echoed([0.2, 0.4, 0.9], [0, 1, 1])
    assert evaluate(model, rows, positive="a").precision == 0.5
    with pytest.raises(InputError, match=r"no class 'z'.*'a', 'b'"):
        evaluate(model, rows, positive="z")


def test_costs_and_review_are_reported():
    model, rows = echoed([0.1, 0.3, 0.4, 0.9], [1, 0, 1, 1], costs={"b": 4}, reject=0.75)
    evaluation = evaluate(model, rows)
    assert evaluation.expected_cost == pytest.approx(0.4 + 0.7 + 0.6 + 0.1)
    assert (evaluation.actual_cost, evaluation.cost_per_row) == (4 + 1, 1.25)
    assert (evaluation.review_rate, evaluation.unreviewed_accuracy) == (0.5, 0.5)


def test_the_baseline_is_the_commonest_class_in_training():
    model, _ = echoed([0.1, 0.1, 0.1, 0.1], [0, 0, 0, 1])
    evaluation = evaluate(model, echoed([0.9, 0.1], [1, 1])[1])
    assert evaluation.baseline_accuracy == 0


def test_an_evaluation_reads_back_from_json():
    evaluation = evaluate(*echoed(*noisy(50, classes=3)))
    assert Evaluation.model_validate_json(evaluation.model_dump_json()) == evaluation
