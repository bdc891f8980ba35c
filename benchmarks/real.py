"""Training on the larger real tables. Accuracy is on J48's test table, or on its first fold."""

import tempfile
from pathlib import Path

from benchmarks import references
from benchmarks.measure import Table
from benchmarks.names import KEY, TARGET
from benchmarks.speed import tree_and_bayes

_LEAST_ROWS = 5_000


def _table(reference: references.Reference, folder: Path) -> Table:
    trial = reference.trials[0]
    train, test = (folder / f"{reference.name}-{side}.parquet" for side in ("train", "test"))
    for frame, path in ((trial.train, train), (trial.test, test)):
        frame.rename({references.TARGET: TARGET}).with_row_index(KEY).write_parquet(path)
    return Table(reference.name, trial.train.height, warm_up=train, train=train, test=test)


def run(data: Path) -> None:
    larger = (each for each in references.references(data) if each.table.height >= _LEAST_ROWS)
    with tempfile.TemporaryDirectory() as folder:
        tree_and_bayes("real tables", [_table(each, Path(folder)) for each in larger])
