from pilah.evaluation import evaluate
from pilah.evaluation.selection import expand, leaderboard, plan_folds, trial
from pilah.report.metrics import exhibits
from tests.evaluation.support import echoed, noisy
from tests.support import mixed_table, rows_of


def test_an_evaluation_is_three_tables():
    summary, confusion, per_class = exhibits(evaluate(*echoed([0.2, 0.3, 0.4], [0, 0, 1])))
    assert ("accuracy", "66.67%", "95% interval 20.77% to 93.85%") in summary.rows
    assert ("precision", "undefined", "for b") in summary.rows
    assert not any("cost" in row[0] for row in summary.rows)
    assert confusion.rows == (("a", 2, 0), ("b", 1, 0))
    assert per_class.rows[0] == ("a", 2, "66.67%", "100.00%", "0.8000")


def test_costs_are_shown_when_there_are_some():
    summary, *_ = exhibits(evaluate(*echoed([0.0, 1.0], [1, 1], costs={"b": 1200})))
    assert ("actual cost", "1,200.00", "total") in summary.rows


def test_many_classes_list_their_largest_mistakes():
    evaluation = evaluate(*echoed(*noisy(2_000, classes=19)))
    counts = [row[2] for row in exhibits(evaluation)[1].rows]
    mistakes = [
        n for a, row in enumerate(evaluation.confusion) for d, n in enumerate(row) if a != d
    ]
    assert counts == sorted(mistakes, reverse=True)[:15]


def test_a_leaderboard_says_which_differences_are_real():
    recipes = expand(["naive_bayes"], {}, {"smoothing": [1, 1.01, 1e6]})
    folds = plan_folds(rows_of(mixed_table(900)), 5)
    (table,) = exhibits(leaderboard(trial(recipe, fold) for recipe in recipes for fold in folds))
    assert [row[-1].split(" (")[0] for row in table.rows] == ["best", "within noise", "worse"]
