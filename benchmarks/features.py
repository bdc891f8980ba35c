"""The jobs around training, with Naive Bayes unless a row says otherwise."""

from functools import partial
from pathlib import Path

from benchmarks import ours
from benchmarks.races import Duel, duels, estimator, peer
from benchmarks.speed import BAYES, LIMITED, TREE

_DEPTHS, _MIN_LEAF = (5, 10), LIMITED["min_leaf"]

FEATURES = (
    Duel(
        "evaluate",
        "loans",
        partial(ours.evaluate, **BAYES),
        "five of sklearn.metrics",
        partial(peer, "sklearn_evaluate"),
    ),
    Duel(
        "5-fold cross-validation of two trees, and refit",
        "loans",
        partial(ours.train, **TREE, min_leaf=_MIN_LEAF, grid={"max_depth": _DEPTHS}, cv=5),
        "GridSearchCV",
        estimator("best_depth", depths=_DEPTHS, min_leaf=_MIN_LEAF),
        most_rows=1_000_000,
    ),
    Duel(
        "predict on a frame",
        "loans",
        partial(ours.predict, **BAYES),
        "predict_proba",
        partial(peer, "sklearn_predict"),
    ),
    Duel(
        "predict on a frame, with a tree",
        "loans",
        partial(ours.predict, **TREE, **LIMITED),
        "predict_proba",
        partial(peer, "sklearn_predict", **LIMITED),
    ),
    Duel("inspect", "loans", ours.inspect, "describe", partial(peer, "pandas_inspect")),
    Duel("report of a cart run", "loans", ours.report, most_rows=100_000),
    *(
        Duel(
            f"{mode} to DuckDB",
            "loans",
            partial(ours.add_scores, mode=mode, **BAYES),
            statements,
            partial(peer, "sklearn_add_scores", mode=mode),
        )
        for mode, statements in {"append": "INSERT", "upsert": "DELETE, INSERT"}.items()
    ),
)


def run(sizes: list[int], folder: Path) -> None:
    duels("Evaluating, choosing, predicting and reporting", FEATURES, sizes, folder)
