"""Training the kinds that `speed` does not, and preparing features. Both sides read Parquet."""

from functools import partial
from pathlib import Path

from benchmarks import ours
from benchmarks.measure import Contestant
from benchmarks.races import Duel, duels, estimator, peer
from benchmarks.speed import LIMITED, TREE, naive_bayes, sklearn_bayes

_EPOCHS = 5
_FEATURES = 4
_MEMBERS = [{"kind": "cart", "prune": TREE["prune"], **LIMITED}, "naive_bayes", "lda"]


def _kind(model: str, **settings) -> Contestant:
    return partial(ours.train, model=model, **settings)


def _then_predict(contestant: Contestant, path: Path):
    """Training and then scoring the same rows, for a kind that puts off its work until then."""
    train = contestant(path)

    def work():
        predictor = train()
        predictor(path)
        return predictor

    return work


_GINI = "a Gini tree", estimator("tree", **LIMITED)
_ENTROPY = "an entropy tree", estimator("tree", criterion="entropy", **LIMITED)

KINDS = (
    Duel("id3, depth 10", "tickets", _kind("id3", **LIMITED), *_ENTROPY, 1_000_000),
    Duel("c45, depth 10", "loans", _kind("c45", **LIMITED), *_ENTROPY, 1_000_000),
    Duel("hunt, depth 10", "loans", _kind("hunt", **LIMITED), *_GINI, 1_000_000),
    Duel("sliq, depth 10", "loans", _kind("sliq", **LIMITED), *_GINI, 1_000_000),
    Duel("sprint, depth 10", "loans", _kind("sprint", **LIMITED), *_GINI, 1_000_000),
    Duel("rules", "loans", _kind("rules"), *_ENTROPY, 1_000_000),
    Duel("lda", "sensors", _kind("lda"), "LinearDiscriminantAnalysis", estimator("lda")),
    Duel("qda", "sensors", _kind("qda"), "QuadraticDiscriminantAnalysis", estimator("qda")),
    Duel("bayes_net", "tickets", _kind("bayes_net"), "CategoricalNB", sklearn_bayes),
    Duel(
        "naive_bayes, weighted",
        "loans",
        partial(naive_bayes, weighted=True),
        "LogisticRegression over bins",
        estimator("scorecard"),
        most_rows=1_000_000,
    ),
    Duel(
        "naive_bayes, text",
        "messages",
        naive_bayes,
        "CountVectorizer, MultinomialNB",
        partial(peer, "sklearn_words"),
        most_rows=1_000_000,
    ),
    Duel(
        "ensemble of cart, naive_bayes and lda",
        "sensors",
        _kind("ensemble", members=_MEMBERS),
        "VotingClassifier",
        estimator("ensemble", **LIMITED),
        most_rows=50_000,
    ),
    Duel(
        "knn, and scoring its rows",
        "sensors",
        partial(_then_predict, _kind("knn")),
        "KNeighborsClassifier",
        partial(_then_predict, estimator("knn")),
        most_rows=10_000,
    ),
    Duel(
        f"neural_net, {_EPOCHS} epochs",
        "sensors",
        _kind("neural_net", epochs=_EPOCHS),
        "MLPClassifier",
        estimator("neural_net", epochs=_EPOCHS),
        most_rows=1_000_000,
    ),
    Duel("svm", "sensors", _kind("svm"), "SVC, calibrated", estimator("svm"), most_rows=3_000),
    Duel("auto", "loans", _kind("auto"), "a tuned tree", estimator("tuned_tree"), most_rows=20_000),
    Duel(
        "pca, then naive_bayes",
        "sensors",
        partial(naive_bayes, pca=_FEATURES),
        "PCA, GaussianNB",
        estimator("components", count=_FEATURES),
    ),
    Duel(
        "chi_square, then naive_bayes",
        "sensors",
        partial(naive_bayes, select="chi_square", select_top=_FEATURES),
        "SelectKBest, GaussianNB",
        estimator("best_features", count=_FEATURES),
    ),
    Duel(
        "forward, then naive_bayes",
        "sensors",
        partial(naive_bayes, select="forward", select_top=_FEATURES),
        "SequentialFeatureSelector, GaussianNB",
        estimator("forward_search", count=_FEATURES),
        most_rows=10_000,
    ),
)


def run(sizes: list[int], folder: Path) -> None:
    duels("Other kinds and preparation, from Parquet", KINDS, sizes, folder)
