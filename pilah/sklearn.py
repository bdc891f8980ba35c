"""Pilah's trees and Naive Bayes as scikit-learn estimators. Needs the `sklearn` extra.

They take arrays, and pandas or polars frames as they are: text columns, dates and missing
cells need no encoder or imputer in front of them.
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl

from pilah.arrays import Array, Floats
from pilah.columns.names import unused
from pilah.errors import InputError, unknown
from pilah.models.fitted import Recipe, Scored, fit
from pilah.resources import Resources
from pilah.rows import FrameTable, Roles, Split, split_table

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_consistent_length, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "pilah.sklearn needs scikit-learn. Install it with: pip install 'pilah[sklearn]'"
    ) from error

# ruff: noqa: N803 - scikit-learn's callers pass X by name.

__all__ = ["NaiveBayesClassifier", "TreeClassifier"]

_ALGORITHMS = ("hunt", "id3", "c45", "cart", "sliq", "sprint")


class _Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A parameter that is None takes the default of Pilah's setting with that name."""

    def _kind(self, settings: dict[str, Any]) -> str:
        """The kind of model, taking out of `settings` any parameter that only names it."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from every row. A weight counts as that many copies of its row."""
        y = validate_data(self, y=y)
        frame = self._frame(X, reset=True)
        check_consistent_length(frame, y, sample_weight)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        target = unused("class", set(frame.columns))
        weight = None if sample_weight is None else unused("weight", set(frame.columns))
        labels = pl.Series(target, [str(label) for label in self.classes_]).gather(codes)
        extra = [labels, *([pl.Series(weight, _weights(sample_weight))] if weight else [])]
        table = FrameTable(frame.hstack(extra), "X")
        roles = Roles(target=target, weight=weight)
        rows = split_table(table, roles, Split(test_size=0), Resources()).train

        given = {name: value for name, value in self.get_params().items() if value is not None}
        settings = {name: _plain(value, self.classes_) for name, value in given.items()}
        self.model_ = fit(Recipe(kind=self._kind(settings), settings=settings), rows)
        self._order = np.array([rows.spec.target.code(str(label)) for label in self.classes_])
        return self

    def predict_proba(self, X: Any) -> Floats:
        """One row for each of X's, and one column for each of `classes_`."""
        return np.ascontiguousarray(self._score(X).posteriors[self._order].T)

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        probabilities = self.predict_proba(X)
        return np.asarray(self.classes_[probabilities.argmax(axis=1)])

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        shares = self.model_.classifier.importances()
        return np.array([shares.get(name, 0.0) for name in self._names])

    def describe(self, max_depth: int | None = None) -> str:
        """The tree or the probability tables, as `pilah show` prints them."""
        from pilah.report.text import describe

        check_is_fitted(self)
        return describe(self.model_, max_depth)

    def _score(self, X: Any) -> Scored:
        check_is_fitted(self)
        return self.model_.score(self.model_.encode(self._frame(X, reset=False)))

    def _frame(self, X: Any, reset: bool) -> pl.DataFrame:
        if hasattr(X, "columns"):
            from pilah.tables import open_table

            validate_data(self, X, reset=reset, skip_check_array=True)
            table = open_table(X, resources=Resources())
            if not table.height or not self.n_features_in_:
                raise InputError(f"X needs a row and a column, but its shape is {X.shape}.")
            # A pandas index that has a name comes first, and is no feature here.
            names = table.schema.names()[-self.n_features_in_ :]
            columns = pl.concat(p.read(names) for p in table.parts(table.height)).get_columns()
        else:
            cells = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
            cells = validate_data(self, cells, reset=reset, dtype=None, ensure_all_finite=False)
            columns = [_column(column) for column in cells.T]
        if reset:
            numbered = [f"x{place}" for place in range(len(columns))]
            self._names = list(getattr(self, "feature_names_in_", numbered))
        return pl.DataFrame(dict(zip(self._names, columns, strict=True)))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class TreeClassifier(_Classifier):
    """A decision tree: `algorithm` is hunt, id3, c45, cart, sliq or sprint.

    The other parameters are Pilah's tree settings, and None leaves one as the algorithm has it.
    """

    def __init__(
        self,
        algorithm: str = "c45",
        *,
        criterion: str | None = None,
        splits: str | None = None,
        max_depth: int | None = None,
        min_leaf: int | None = None,
        min_gain: float | None = None,
        max_leaves: int | None = None,
        prune: str | None = None,
        confidence: float | None = None,
        alpha: float | None = None,
        max_bins: int | None = None,
        discretise: str | None = None,
        bins: int | None = None,
        dynamic: bool | None = None,
        prior: str | Mapping[Any, float] | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.criterion = criterion
        self.splits = splits
        self.max_depth = max_depth
        self.min_leaf = min_leaf
        self.min_gain = min_gain
        self.max_leaves = max_leaves
        self.prune = prune
        self.confidence = confidence
        self.alpha = alpha
        self.max_bins = max_bins
        self.discretise = discretise
        self.bins = bins
        self.dynamic = dynamic
        self.prior = prior
        self.class_weight = class_weight

    def _kind(self, settings: dict[str, Any]) -> str:
        if (algorithm := str(settings.pop("algorithm", None))) not in _ALGORITHMS:
            raise unknown("tree algorithm", algorithm, _ALGORITHMS)
        return algorithm


class NaiveBayesClassifier(_Classifier):
    """Naive Bayes over any mix of numbers, categories and text, with Pilah's settings."""

    def __init__(
        self,
        *,
        smoothing: float = 1.0,
        numeric: str | None = None,
        discretise: str | None = None,
        bins: int | None = None,
        weighted: bool = False,
        max_words: int | None = None,
        prior: str | Mapping[Any, float] | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
    ) -> None:
        self.smoothing = smoothing
        self.numeric = numeric
        self.discretise = discretise
        self.bins = bins
        self.weighted = weighted
        self.max_words = max_words
        self.prior = prior
        self.class_weight = class_weight

    def _kind(self, settings: dict[str, Any]) -> str:
        return "naive_bayes"


def _column(cells: Array) -> pl.Series:
    """One column of an array: text if it holds any, and otherwise numbers."""
    if cells.dtype.kind != "O":
        return pl.Series(cells)
    if any(isinstance(cell, str) for cell in cells):
        texts = [None if cell is None or cell != cell else str(cell) for cell in cells]
        return pl.Series(texts, dtype=pl.String)
    return pl.Series(cells.astype(np.float64))


def _weights(sample_weight: Any) -> Floats:
    weights: Floats = column_or_1d(sample_weight, dtype=np.float64, input_name="sample_weight")
    if not weights.any():
        raise InputError("Every sample weight is zero. At least one row must count.")
    return weights


def _plain(parameter: object, classes: Array) -> object:
    """A parameter as a setting: classes by their text, and no numpy scalars."""
    if isinstance(parameter, Mapping):
        texts = {label: str(label) for label in classes}
        return {texts.get(label, str(label)): float(number) for label, number in parameter.items()}
    return parameter.item() if isinstance(parameter, np.generic) else parameter
