"""`c45` beside Weka's J48: its predictions on real tables, and its speed."""

import re
import subprocess
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import mean

import polars as pl

import pilah
from benchmarks import ours
from benchmarks.measure import Table, measure
from benchmarks.names import KEY
from benchmarks.printing import print_table
from benchmarks.references import TARGET, references
from benchmarks.workloads import parquet_file

_WEKA = Path("/usr/share/java/weka.jar")
_ROWS = 200_000


def agreement(data: Path) -> None:
    warnings.simplefilter("ignore", pilah.PilahWarning)
    header = ["table", "match expected", "rows that differ", "leaves", "J48's", "accuracy", "J48's"]
    print_table("c45 beside J48", header, _compared(data))


def _compared(data: Path) -> Iterator[list[object]]:
    def matches(model: pilah.Model, rows: pl.DataFrame, labels: pl.Series) -> int:
        return int((model.predict(rows)["prediction"].cast(str) == labels.cast(str)).sum())

    gaps = []
    for table in references(data):
        whole = pilah.fit(table.table, TARGET, "c45")
        differ = table.predicted.height - matches(whole, table.predicted, table.j48_predictions)
        right = sum(
            matches(pilah.fit(trial.train, TARGET, "c45"), trial.test, trial.test[TARGET])
            for trial in table.trials
        )
        accuracy = right / sum(trial.test.height for trial in table.trials)
        gaps += [] if table.exact else [100 * (accuracy - table.j48_accuracy)]
        leaves = whole.fitted.classifier.leaf_count, table.j48_leaves
        accuracies = f"{accuracy:.2%}", f"{table.j48_accuracy:.2%}"
        yield [table.name, "yes" if table.exact else "no", differ, *leaves, *accuracies]
    yield ["the others: mean, worst gap", *[""] * 4, f"{mean(gaps):+.2f}", f"{min(gaps):+.2f}"]


def speed(sizes: list[int], folder: Path) -> None:
    """Needs Debian's `weka` package. J48's time is its own report, which leaves out reading."""
    csv = folder / "loans.csv"
    pl.read_parquet(parquet_file("loans", _ROWS, folder)).drop(KEY).write_csv(csv)
    command = ["java", "-Xmx8g", "-cp", _WEKA, "weka.classifiers.trees.J48", "-t", csv, "-no-cv"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    [theirs] = map(float, re.findall(r"Time taken to build model: ([\d.]+)", report))
    own = measure(partial(ours.train, model="c45"), Table.generated("loans", _ROWS, folder))
    row = ["loans", f"{_ROWS:,}", own, f"**{theirs / own.seconds:.0f}x** ({theirs} s)"]
    print_table("C4.5", ["table", "rows", "Pilah", "J48"], [row])
