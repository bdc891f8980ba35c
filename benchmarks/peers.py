"""The peers as contestants. Their trees are timed on columns already read and encoded."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.names import KEY, TARGET

_ROWS_TO_FIT_A_SCORER = 200_000


class Encoder:
    """Text as codes, as a careful pandas script makes them."""

    def __init__(self, frame: pd.DataFrame) -> None:
        features = frame.columns.drop([TARGET, KEY], errors="ignore")
        self.numeric = [name for name in features if pd.api.types.is_numeric_dtype(frame[name])]
        self.categories = {
            name: pd.Index(frame[name].dropna().unique())
            for name in features.drop(self.numeric).append(pd.Index([TARGET]))
        }
        self.classes = self.categories.pop(TARGET)

    def codes(self, frame: pd.DataFrame) -> np.ndarray:
        """Missing and unseen values share the code 0."""
        codes = np.empty((len(frame), len(self.categories)), np.int32, order="F")
        for place, (name, known) in enumerate(self.categories.items()):
            own, values = frame[name].factorize()
            codes[:, place] = np.append(known.get_indexer(values) + 1, 0)[own]
        return codes

    def matrix(self, frame: pd.DataFrame) -> np.ndarray:
        return np.hstack([self.codes(frame), frame[self.numeric].to_numpy(np.float32)], dtype="f4")

    def labels(self, frame: pd.DataFrame) -> np.ndarray:
        own, values = frame[TARGET].factorize()
        return self.classes.get_indexer(values)[own]


def _read(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path, columns=[n for n in pq.read_schema(path).names if n != KEY])


def _encoded(path: Path) -> tuple[Encoder, np.ndarray, np.ndarray]:
    frame = _read(path)
    encoder = Encoder(frame)
    return encoder, encoder.matrix(frame), encoder.labels(frame)


def sklearn_tree(path: Path, max_depth: int | None, min_leaf: int):
    from sklearn.tree import DecisionTreeClassifier

    encoder, x, y = _encoded(path)

    def work():
        tree = DecisionTreeClassifier(max_depth=max_depth, min_samples_leaf=min_leaf).fit(x, y)
        return lambda test: encoder.classes[tree.predict(encoder.matrix(_read(test)))].to_list()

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


class MixedBayes:
    """scikit-learn's Gaussian and categorical Naive Bayes, multiplied."""

    def __init__(self, frame: pd.DataFrame) -> None:
        from sklearn.naive_bayes import CategoricalNB, GaussianNB

        self.encoder = Encoder(frame)
        y, self.means = self.encoder.labels(frame), None
        numbers = frame[self.encoder.numeric]
        if numbers.head(1000).isna().to_numpy().any():
            self.means = numbers.mean()
        self.parts = []
        if self.encoder.numeric:
            self.parts.append((GaussianNB().fit(self._numbers(frame), y), self._numbers))
        if self.encoder.categories:
            self.parts.append(
                (CategoricalNB().fit(self.encoder.codes(frame), y), self.encoder.codes)
            )
        self.log_prior = np.log(np.bincount(y) / len(y))

    def _numbers(self, frame: pd.DataFrame) -> np.ndarray:
        numbers = frame[self.encoder.numeric]
        return (numbers if self.means is None else numbers.fillna(self.means)).to_numpy(float)

    def probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        scores = sum(part.predict_joint_log_proba(cells(frame)) for part, cells in self.parts)
        scores -= (len(self.parts) - 1) * self.log_prior
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        return shares / shares.sum(axis=1, keepdims=True)


def sklearn_bayes(path: Path):
    """The whole script, from the Parquet file."""

    def work():
        model = MixedBayes(_read(path))
        classes = model.encoder.classes
        return lambda test: classes[model.probabilities(_read(test)).argmax(axis=1)].to_list()

    return work


def sklearn_score(path: Path, max_depth: int | None = None, min_leaf: int = 1):
    """Parquet to Parquet with a tree of this depth or, without one, with Naive Bayes."""
    from sklearn.tree import DecisionTreeClassifier

    sample = next(pq.ParquetFile(path).iter_batches(_ROWS_TO_FIT_A_SCORER)).to_pandas()
    if max_depth:
        encoder = Encoder(sample)
        tree = DecisionTreeClassifier(max_depth=max_depth, min_samples_leaf=min_leaf)
        tree.fit(encoder.matrix(sample), encoder.labels(sample))
        return lambda: write_scores(path, encoder, lambda f: tree.predict_proba(encoder.matrix(f)))
    model = MixedBayes(sample)
    return lambda: write_scores(path, model.encoder, model.probabilities)


def write_scores(path: Path, encoder: Encoder, probabilities) -> None:
    frame = pd.read_parquet(path, columns=[KEY, *encoder.numeric, *encoder.categories])
    shares = probabilities(frame)
    scores = pd.DataFrame(shares, columns=[f"probability_{name}" for name in encoder.classes])
    scores.insert(0, "prediction", pd.Categorical.from_codes(shares.argmax(1), encoder.classes))
    scores.insert(0, KEY, frame[KEY])
    scores.to_parquet(path.with_name("peer-scores.parquet"))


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
