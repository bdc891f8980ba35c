import pytest
from scipy import stats

from pilah.evaluation import evaluate
from pilah.evaluation.gate import Gate, significantly_worse, worse_than_recorded
from pilah.evaluation.statistics import p_text
from tests.evaluation.support import echoed, noisy


def judged(*args, **options):
    return evaluate(*echoed(*noisy(*args, **options)))


@pytest.mark.parametrize("classes", [2, 4])
def test_the_default_gate_passes_skill_and_seldom_luck(classes):
    assert Gate().failures(judged(300, classes)) == []
    lucky = sum(not Gate().failures(judged(300, classes, 0, seed)) for seed in range(40))
    assert lucky <= 5


def test_a_constant_answer_fails_however_accurate():
    (failure,) = Gate().failures(evaluate(*echoed([0.01] * 100, [0] * 99 + [1])))
    assert "no better than chance" in failure


@pytest.mark.parametrize(
    ("scores", "labels", "passes"),
    [
        ([0.2, 0.6, 0.4, 0.7], [0, 0, 1, 1], True),
        ([0.9, 0.1], [0, 1], False),
        ([0.9, 0.8], [1, 1], True),
        ([0.1, 0.2], [1, 1], False),
    ],
)
def test_a_few_rows_are_judged_without_a_margin(scores, labels, passes):
    assert (Gate().failures(evaluate(*echoed(scores, labels))) == []) == passes


def test_bounds_replace_the_default():
    evaluation = evaluate(*echoed([0.2] * 4, [0, 0, 0, 1]))
    assert Gate(min_accuracy=0.75).failures(evaluation) == []
    gate = Gate(min_accuracy=0.8, at_least={"precision": 0.1}, at_most={"brier": 0.1, "lift": 2})
    assert gate.failures(evaluation) == [
        "accuracy is 0.75, below the bound 0.8.",
        "precision is undefined here, so it cannot meet its bound 0.1.",
        "brier is 0.19, above the bound 0.1.",
    ]


def test_an_unknown_metric_is_refused():
    with pytest.raises(ValueError, match="Did you mean 'roc_auc'"):
        Gate(at_least={"rocauc": 0.8})


def test_the_paired_test_equals_scipys():
    (good, y), (poor, _) = noisy(400, signal=1.2), noisy(400, signal=0.9, seed=1)
    reason = significantly_worse(*echoed(poor, y, 70), *echoed(good, y, 70))
    expected = stats.ttest_rel((poor[:, 1] - y) ** 2, (good[:, 1] - y) ** 2).pvalue
    assert expected > 0.001
    assert f"({p_text(expected)})" in reason
    assert significantly_worse(*echoed(good, y), *echoed(poor, y)) is None


def test_an_equal_model_is_seldom_held_back():
    live = echoed(*noisy(300))
    assert significantly_worse(*live, *live) is None
    held = [significantly_worse(*echoed(*noisy(300, seed=s)), *live) for s in range(1, 21)]
    assert sum(map(bool, held)) <= 2


def test_against_a_recorded_score():
    recorded = judged(1_000).metrics()
    assert "recorded" in worse_than_recorded(judged(500, signal=0.3), recorded)
    assert worse_than_recorded(judged(500, signal=0.97, seed=3), recorded) is None
    assert worse_than_recorded(judged(500, signal=2), recorded) is None
