"""The pandas and scikit-learn script that a whole `pilah train` or `pilah score` is timed against.

python -m benchmarks.script train TABLE MODEL
python -m benchmarks.script score TABLE MODEL OUTPUT
"""

import pickle
import sys
from pathlib import Path

import pandas as pd

from benchmarks.names import TARGET
from benchmarks.scorers import MixedBayes


def read(table: str, columns: list[str] | None = None) -> pd.DataFrame:
    if table.endswith(".parquet"):
        return pd.read_parquet(table, columns=columns)
    if table.endswith(".csv"):
        return pd.read_csv(table, usecols=columns, engine="pyarrow")
    import duckdb

    database, name = table.split("::")
    with duckdb.connect(database, read_only=True) as connection:
        return connection.table(name).select(*columns or "*").to_arrow_table().to_pandas()


def write(frame: pd.DataFrame, table: str) -> None:
    if table.endswith(".parquet"):
        frame.to_parquet(table)
    elif table.endswith(".csv"):
        frame.to_csv(table, index=False)
    else:
        import duckdb

        database, name = table.split("::")
        with duckdb.connect(database) as connection:
            connection.from_df(frame).create(name)


def train(table: str, saved: str) -> None:
    from sklearn.metrics import classification_report
    from sklearn.model_selection import train_test_split

    training, test = train_test_split(read(table), random_state=0)
    model = MixedBayes(training)
    decided = model.encoder.classes[model.probabilities(test).argmax(axis=1)]
    print(classification_report(test[TARGET], decided))
    Path(saved).write_bytes(pickle.dumps(model))


def score(table: str, saved: str, output: str) -> None:
    model = pickle.loads(Path(saved).read_bytes())
    write(model.scores(read(table, model.inputs)), output)


if __name__ == "__main__":
    {"train": train, "score": score}[sys.argv[1]](*sys.argv[2:])
