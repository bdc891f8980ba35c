"""Timing one contestant in a process of its own, so that its peak memory is its own too."""

import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import polars as pl

from benchmarks.names import TARGET
from benchmarks.workloads import parquet_file

_WARM_UP_ROWS = 2_000
_TEST_ROWS = 50_000
REPEATS, _SECONDS_TO_REPEAT = 5, 4.0

Predictor = Callable[[Path], object]
Contestant = Callable[[Path], Callable[[], Predictor | None]]
"""Prepares, untimed, for a Parquet file and gives the timed work. That may give a predictor."""


@dataclass(frozen=True)
class Table:
    name: str
    rows: int
    warm_up: Path
    train: Path
    test: Path

    @classmethod
    def generated(cls, workload: str, rows: int, folder: Path) -> "Table":
        sizes = ((min(rows, _WARM_UP_ROWS), 0), (rows, 0), (min(rows, _TEST_ROWS), 1))
        files = (parquet_file(workload, size, folder, seed) for size, seed in sizes)
        return cls(workload, rows, *files)


@dataclass(frozen=True)
class Result:
    seconds: float
    peak_megabytes: float
    accuracy: float | None = None

    def __str__(self) -> str:
        accuracy = f", {self.accuracy:.1%}" if self.accuracy is not None else ""
        return f"{self.seconds:.3g} s, {self.peak_megabytes:,.0f} MB{accuracy}"

    def against(self, ours: "Result") -> str:
        """How many times longer this peer took, and then its figures."""
        return f"**{self.seconds / ours.seconds:.1f}x** ({self})"


def measure(contestant: Contestant, table: Table) -> Result:
    """The best of a few warm runs, or one run if it is long. Accuracy is on fresh rows."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_run, contestant, table).result()


def _run(contestant: Contestant, table: Table) -> Result:
    warnings.simplefilter("ignore")
    contestant(table.warm_up)()
    work, times, peak = contestant(table.train), list[float](), 0.0
    while len(times) < REPEATS and sum(times) < _SECONDS_TO_REPEAT:
        start = time.perf_counter()
        predictor = work()
        times.append(time.perf_counter() - start)
        peak = peak or peak_megabytes()
    if predictor is None:
        return Result(min(times), peak)
    truth = pl.read_parquet(table.test, columns=[TARGET]).to_series()
    return Result(min(times), peak, (pl.Series(predictor(table.test)) == truth).sum() / len(truth))


def peak_megabytes(process: int | str = "self") -> float:
    """Linux's high-water mark of resident memory. `getrusage` would include the parent's."""
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024
