"""`auto` beside J48, scikit-learn's tree and LightGBM, on the rows that J48 was tested on."""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import pilah
from benchmarks.estimators import tuned_tree
from benchmarks.printing import print_table
from benchmarks.references import TARGET, Reference, Trial, references
from pilah.notices import collecting

TIMED_TABLE = "adult-complete"
REPEATS = 3


def fit_auto(train: pl.DataFrame) -> pilah.Model:
    with collecting():
        return pilah.fit(train, target=TARGET)


def one_hot(trial: Trial) -> tuple[np.ndarray, np.ndarray]:
    train, test = (side.drop(TARGET).to_pandas() for side in (trial.train, trial.test))
    encoder = make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_exclude="number"),
        ),
        remainder="passthrough",
    )
    return encoder.fit_transform(train), encoder.transform(test)


def scikit_learn(make: Callable[[], GridSearchCV | DecisionTreeClassifier], trial: Trial):
    train, test = one_hot(trial)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return make().fit(train, trial.train[TARGET].to_numpy()).predict(test)


def boosted(trial: Trial):
    both = pl.concat([trial.train, trial.test]).drop(TARGET)
    both = both.with_columns(pl.col(pl.String).cast(pl.Categorical)).to_pandas()
    both.columns = range(both.shape[1])  # LightGBM refuses some names.
    model = lightgbm.LGBMClassifier(verbose=-1, n_jobs=1)
    model.fit(both[: len(trial.train)], trial.train[TARGET].to_numpy())
    return model.predict(both[len(trial.train) :])


PEERS = {
    "sklearn tree": partial(scikit_learn, partial(DecisionTreeClassifier, random_state=0)),
    "sklearn tuned": partial(scikit_learn, tuned_tree),
    "LightGBM": boosted,
}


def accuracy(reference: Reference, predict: Callable[[Trial], object]) -> float:
    """In percent, over the test rows of every trial."""
    right = [pl.Series(predict(trial)) == trial.test[TARGET] for trial in reference.trials]
    return 100 * pl.concat(right).mean()


def compare(reference: Reference) -> tuple[list[float], str]:
    """The accuracy of auto and of each peer, and what auto chose most often."""
    chosen = Counter[str]()

    def auto(trial: Trial) -> pl.Series:
        model = fit_auto(trial.train)
        chosen[model.fitted.recipe.label] += 1
        return model.predict(trial.test)["prediction"]

    accuracies = [accuracy(reference, auto), 100 * reference.j48_accuracy]
    accuracies += [accuracy(reference, predict) for predict in PEERS.values()]
    ((label, times),) = chosen.most_common(1)
    return accuracies, f"{label} ({times} of {len(reference.trials)})"


def accuracy_rows(tables: list[Reference]) -> Iterator[list[str]]:
    measured = []
    for reference in tables:
        accuracies, chosen = compare(reference)
        measured.append(accuracies)
        yield [reference.name, *(f"{value:.2f}" for value in accuracies), chosen]
    yield ["mean", *(f"{value:.2f}" for value in np.mean(measured, axis=0)), ""]


def timing_rows(trial: Trial) -> Iterator[list[str]]:
    """Each side's best run. The grid search is handed its columns already encoded."""
    encoded, labels = one_hot(trial)[0], trial.train[TARGET].to_numpy()
    fits = {
        "auto": lambda: fit_auto(trial.train),
        "sklearn, 5 folds × 5 pruning values": lambda: tuned_tree().fit(encoded, labels),
    }
    for name, fit in fits.items():
        runs = []
        for _ in range(REPEATS):
            wall, cpu = time.perf_counter(), time.process_time()
            fit()
            runs.append((time.perf_counter() - wall, time.process_time() - cpu))
        yield [name, *(f"{seconds:.2f}" for seconds in min(runs))]


def run(data: Path) -> None:
    tables = list(references(data))
    header = ["table", "auto", "J48", *PEERS, "auto chose"]
    print_table("Accuracy, %", header, accuracy_rows(tables))
    for reference in tables:
        if reference.name == TIMED_TABLE:
            header = ["search", "seconds", "CPU seconds"]
            print_table(f"Training on {TIMED_TABLE}", header, timing_rows(reference.trials[0]))
