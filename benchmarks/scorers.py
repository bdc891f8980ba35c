"""Models of pandas frames, as a careful scikit-learn user builds them."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from benchmarks.names import KEY, TARGET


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


class Scorer(ABC):
    encoder: Encoder

    @abstractmethod
    def probabilities(self, frame: pd.DataFrame) -> np.ndarray: ...

    @property
    def inputs(self) -> list[str]:
        return [KEY, *self.encoder.numeric, *self.encoder.categories]

    def scores(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Each row's key, prediction and probabilities."""
        shares, classes = self.probabilities(frame), self.encoder.classes
        scores = pd.DataFrame(shares, columns=[f"probability_{name}" for name in classes])
        scores.insert(0, "prediction", pd.Categorical.from_codes(shares.argmax(1), classes))
        scores.insert(0, KEY, frame[KEY])
        return scores


class Tree(Scorer):
    def __init__(self, frame: pd.DataFrame, max_depth: int, min_leaf: int) -> None:
        from sklearn.tree import DecisionTreeClassifier

        self.encoder = Encoder(frame)
        self.tree = DecisionTreeClassifier(max_depth=max_depth, min_samples_leaf=min_leaf)
        self.tree.fit(self.encoder.matrix(frame), self.encoder.labels(frame))

    def probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        return self.tree.predict_proba(self.encoder.matrix(frame))


class MixedBayes(Scorer):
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
