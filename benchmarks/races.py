"""Tables of Pilah's figures beside its peers'."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from math import inf
from pathlib import Path

from benchmarks.measure import Contestant, Result, Table, measure
from benchmarks.printing import print_table

_MOST_SECONDS = 600
_GROWTH = 1.15
"""Sorting and cache misses make a peer's time grow as about this power of the rows."""


def peer(name: str, path: Path, /, **settings):
    """A contestant of `peers`, imported late so that pandas is not part of Pilah's memory."""
    return getattr(import_module("benchmarks.peers"), name)(path, **settings)


def estimator(name: str, **settings) -> Contestant:
    """A script that trains one of `estimators` from the Parquet file."""
    return partial(peer, "sklearn_estimator", estimator=name, **settings)


def race(
    title: str, pilah: Contestant, rivals: Mapping[str, Contestant], tables: Iterable[Table]
) -> None:
    """One job on several tables. A rival is left out where a smaller size shows it too slow."""
    paces: dict[tuple[str, str], float] = {}

    def cell(rival: str, table: Table, own: Result) -> str:
        work = table.rows**_GROWTH
        if (expected := paces.get((rival, table.name), 0) * work) > _MOST_SECONDS:
            return f"left out: would take about {expected / 60:.0f} minutes"
        result = measure(rivals[rival], table)
        if result.seconds > 1:  # Shorter times are too much overhead to foretell from.
            paces[rival, table.name] = result.seconds / work
        return result.against(own)

    def row(table: Table) -> list[object]:
        own = measure(pilah, table)
        return [table.name, f"{table.rows:,}", own, *(cell(rival, table, own) for rival in rivals)]

    print_table(title, ["table", "rows", "Pilah", *rivals], map(row, tables))


@dataclass(frozen=True)
class Duel:
    """One job beside the nearest way to do it with pandas and scikit-learn."""

    job: str
    workload: str
    pilah: Contestant
    rival_name: str = ""
    rival: Contestant | None = None
    most_rows: float = inf
    """Larger sizes are cut to this, where either side would take too long."""


def duels(title: str, jobs: Iterable[Duel], sizes: list[int], folder: Path) -> None:
    measure_once = cache(measure)  # Several jobs may have the same rival.

    def rows(duel: Duel) -> Iterator[list[object]]:
        for size in sorted({min(size, duel.most_rows) for size in sizes}):
            table = Table.generated(duel.workload, size, folder)
            own = measure(duel.pilah, table)
            theirs = measure_once(duel.rival, table).against(own) if duel.rival else "none"
            shown = f"{size:,}" if size < duel.most_rows else f"{size:,} (cap)"
            yield [duel.job, duel.workload, shown, own, theirs, duel.rival_name]

    header = ["job", "table", "rows", "Pilah", "pandas + scikit-learn", "which runs"]
    print_table(title, header, (row for duel in jobs for row in rows(duel)))
