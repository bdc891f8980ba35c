"""The peers as contestants. Those named `_tree` are timed on columns already read and encoded.

Each imports its own library, so that no other is part of its memory.
"""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.names import KEY, ROWS_TO_FIT_A_SCORER, TARGET, TEXT
from benchmarks.scorers import Encoder, MixedBayes, Scorer, Tree


def _read(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path, columns=[n for n in pq.read_schema(path).names if n != KEY])


def _encoded(path: Path) -> tuple[Encoder, np.ndarray, np.ndarray]:
    frame = _read(path)
    encoder = Encoder(frame)
    return encoder, encoder.matrix(frame), encoder.labels(frame)


def _predictor(encoder: Encoder, estimator):
    return lambda test: encoder.classes[estimator.predict(encoder.matrix(_read(test)))].to_list()


def sklearn_tree(path: Path, max_depth: int | None, min_leaf: int):
    from sklearn.tree import DecisionTreeClassifier

    encoder, x, y = _encoded(path)

    def work():
        tree = DecisionTreeClassifier(max_depth=max_depth, min_samples_leaf=min_leaf).fit(x, y)
        return _predictor(encoder, tree)

    return work


def ydf_tree(path: Path, max_depth: int, min_leaf: int):
    import ydf

    ydf.verbose(0)
    logging.disable(logging.WARNING)
    data = ydf.create_vertical_dataset(_read(path), min_vocab_frequency=1, label=TARGET)
    settings = {"max_depth": max_depth + 1, "min_examples": min_leaf, "validation_ratio": 0.0}

    def work():
        model = ydf.CartLearner(label=TARGET, num_threads=2, **settings).train(data)
        return lambda test: model.predict_class(_read(test)).tolist()

    return work


def lightgbm_tree(path: Path, max_depth: int, min_leaf: int):
    """One tree, binning included. With several classes, the first against the rest."""
    import lightgbm

    encoder, x, y = _encoded(path)
    settings = {"objective": "binary", "learning_rate": 1, "num_leaves": 2**max_depth}
    settings |= {"max_depth": max_depth, "min_data_in_leaf": min_leaf, "verbose": -1}

    def work():
        nominal = list(range(len(encoder.categories)))
        tree = lightgbm.train(settings, lightgbm.Dataset(x, y > 0, categorical_feature=nominal), 1)
        return _of_two_classes(encoder, tree.predict)

    return work


def xgboost_tree(path: Path, max_depth: int, min_leaf: int):
    import xgboost

    encoder, x, y = _encoded(path)
    kinds = ["c"] * len(encoder.categories) + ["q"] * len(encoder.numeric)
    settings = {"objective": "binary:logistic", "eta": 1, "max_depth": max_depth}
    settings |= {"min_child_weight": min_leaf / 4, "max_bin": 255}

    def work():
        data = xgboost.QuantileDMatrix(
            x, y > 0, max_bin=255, feature_types=kinds, enable_categorical=True
        )
        return _of_two_classes(encoder, xgboost.train(settings, data, 1).inplace_predict)

    return work


def _of_two_classes(encoder: Encoder, predict):
    def predictor(test: Path):
        return encoder.classes[(predict(encoder.matrix(_read(test))) > 0.5).astype(int)].to_list()

    return predictor if len(encoder.classes) == 2 else None


def sklearn_bayes(path: Path):
    """The whole script, from the Parquet file."""

    def work():
        model = MixedBayes(_read(path))
        classes = model.encoder.classes
        return lambda test: classes[model.probabilities(_read(test)).argmax(axis=1)].to_list()

    return work


def sklearn_estimator(path: Path, estimator: str, **settings):
    """The whole script around one of `estimators`, from the Parquet file."""
    from benchmarks import estimators

    def work():
        encoder, x, y = _encoded(path)
        return _predictor(encoder, getattr(estimators, estimator)(**settings).fit(x, y))

    return work


def sklearn_words(path: Path):
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    def work():
        frame = _read(path)
        model = make_pipeline(CountVectorizer(), MultinomialNB()).fit(frame[TEXT], frame[TARGET])
        return lambda test: model.predict(_read(test)[TEXT]).tolist()

    return work


def _scorer(path: Path, max_depth: int | None = None, min_leaf: int = 1) -> Scorer:
    """A tree of this depth or, without one, Naive Bayes."""
    sample = next(pq.ParquetFile(path).iter_batches(ROWS_TO_FIT_A_SCORER)).to_pandas()
    return Tree(sample, max_depth, min_leaf) if max_depth else MixedBayes(sample)


def sklearn_score(path: Path, **tree):
    """Parquet to Parquet."""
    model, output = _scorer(path, **tree), path.with_name("peer-scores.parquet")
    return lambda: model.scores(pd.read_parquet(path, columns=model.inputs)).to_parquet(output)


def sklearn_predict(path: Path, **tree):
    model, frame = _scorer(path, **tree), pd.read_parquet(path)

    def work():
        model.scores(frame)

    return work


def sklearn_evaluate(path: Path):
    """The main metrics of Naive Bayes, for two classes."""
    from sklearn import metrics

    model = _scorer(path)

    def work():
        frame = _read(path)
        truth, shares = model.encoder.labels(frame), model.probabilities(frame)
        for metric in (metrics.confusion_matrix, metrics.precision_recall_fscore_support):
            metric(truth, shares.argmax(axis=1))
        for metric in (metrics.roc_auc_score, metrics.log_loss, metrics.brier_score_loss):
            metric(truth, shares[:, 1])

    return work


def sklearn_add_scores(path: Path, mode: str):
    """Naive Bayes into a DuckDB table, in one transaction."""
    import duckdb

    from benchmarks.databases import SCORES, filled_databases

    model = _scorer(path)

    def add(table: Path, database: Path) -> None:
        with duckdb.connect(database) as connection:
            connection.register("new", model.scores(pd.read_parquet(table, columns=model.inputs)))
            connection.begin()
            connection.execute(f"CREATE TABLE IF NOT EXISTS {SCORES} AS FROM new LIMIT 0")
            if mode == "upsert":
                connection.execute(f"DELETE FROM {SCORES} WHERE {KEY} IN (SELECT {KEY} FROM new)")
            connection.execute(f"INSERT INTO {SCORES} FROM new")
            connection.commit()

    databases = filled_databases(path, mode, add)
    return lambda: add(path, next(databases))


def pandas_inspect(path: Path):
    """Each column's nulls, range and values, and the class balance. It looks for no leaks."""

    def work():
        frame = _read(path)
        frame.describe(include="all")
        frame[TARGET].value_counts()

    return work


def read_and_write(path: Path):
    """The floor for scoring: polars reads the features, and writes columns of the same shape."""
    import polars as pl

    classes = pl.scan_parquet(path).select(pl.col(TARGET).n_unique()).collect().item()
    shares = pl.DataFrame(
        np.random.default_rng(0).random((pq.read_metadata(path).num_rows, classes))
    )

    def work():
        frame = pl.read_parquet(path)
        frame.select(KEY, TARGET).hstack(shares).write_parquet(path.with_name("floor.parquet"))

    return work
