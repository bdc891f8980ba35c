"""Training and scoring from Python, each beside its peers."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from benchmarks import ours
from benchmarks.measure import Table, measure
from benchmarks.printing import print_table
from benchmarks.races import peer, race
from benchmarks.workloads import SHAPES, WORKLOADS

LIMITED = {"max_depth": 10, "min_leaf": 20}
UNLIMITED = {"max_depth": None, "min_leaf": 1}
TREE = {"model": "cart", "prune": "none"}
BAYES = {"model": "naive_bayes"}


exact_tree = partial(ours.train, **TREE, **LIMITED)
naive_bayes = partial(ours.train, **BAYES)
sklearn_tree = partial(peer, "sklearn_tree", **LIMITED)
sklearn_bayes = partial(peer, "sklearn_bayes")
lightgbm_tree = partial(peer, "lightgbm_tree", **LIMITED)


def _workloads(sizes: Iterable[int], folder: Path) -> list[Table]:
    return [Table.generated(name, rows, folder) for rows in sizes for name in WORKLOADS]


def exact(sizes: list[int], folder: Path) -> None:
    rivals = {
        "scikit-learn": sklearn_tree,
        "YDF": partial(peer, "ydf_tree", **LIMITED),
        "LightGBM, binned": lightgbm_tree,
    }
    race("Exact tree, depth 10", exact_tree, rivals, _workloads(sizes, folder))


def binned(sizes: list[int], folder: Path) -> None:
    rivals = {"LightGBM": lightgbm_tree, "XGBoost": partial(peer, "xgboost_tree", **LIMITED)}
    pilah = partial(exact_tree, max_bins=255)
    race("Tree with 255 bins, depth 10", pilah, rivals, _workloads(sizes, folder))


def unlimited(sizes: list[int], folder: Path) -> None:
    rivals = {"scikit-learn": partial(peer, "sklearn_tree", **UNLIMITED)}
    pilah = partial(ours.train, **TREE, **UNLIMITED)
    race("Exact tree, unlimited depth", pilah, rivals, _workloads(sizes, folder))


def bayes(sizes: list[int], folder: Path) -> None:
    rivals = {"pandas + scikit-learn": sklearn_bayes}
    race("Naive Bayes from Parquet", naive_bayes, rivals, _workloads(sizes, folder))


def scoring(sizes: list[int], folder: Path) -> None:
    floor = {"reading and writing alone": partial(peer, "read_and_write")}
    tables = _workloads(sizes, folder)
    rivals = {"pandas + scikit-learn": partial(peer, "sklearn_score")} | floor
    race("Scoring with Naive Bayes", partial(ours.score, **BAYES), rivals, tables)
    tree = partial(ours.score, **TREE, **LIMITED)
    rivals = {"pandas + scikit-learn": partial(peer, "sklearn_score", **LIMITED)} | floor
    rivals["Pilah with reasons"] = partial(tree, explain=True)
    race("Scoring with a tree", tree, rivals, tables)


def shapes(sizes: list[int], folder: Path) -> None:
    """A tenth of the rows, or a hundredth for the widest, keeps the peers' times bearable."""
    shrunk = dict.fromkeys(
        (name, max(rows // (100 if "columns" in name else 10), 1000))
        for rows in sizes
        for name in SHAPES
    )
    tree_and_bayes("other shapes", [Table.generated(*shape, folder) for shape in shrunk])


def tree_and_bayes(subject: str, tables: list[Table]) -> None:
    race(f"Exact tree, {subject}", exact_tree, {"scikit-learn": sklearn_tree}, tables)
    race(f"Naive Bayes, {subject}", naive_bayes, {"pandas + scikit-learn": sklearn_bayes}, tables)


def memory(sizes: list[int], folder: Path) -> None:
    """scikit-learn grows only a stump: that takes a tenth of the time, and no more memory."""
    stump = partial(peer, "sklearn_tree", max_depth=1, min_leaf=20)

    def row(table: Table) -> list[object]:
        own, theirs = measure(exact_tree, table), measure(stump, table)
        share = own.peak_megabytes / theirs.peak_megabytes
        figures = f"{theirs.peak_megabytes:,.0f} MB", f"**{share:.2f}**"
        return [table.name, f"{table.rows:,}", own, *figures]

    header = ["table", "rows", "Pilah", "pandas + scikit-learn", "Pilah's share"]
    print_table("Memory of an exact tree", header, map(row, _workloads(sizes, folder)))


def scale(sizes: list[int], folder: Path) -> None:
    """Memory and time per row, within a memory limit."""
    jobs = {
        "Naive Bayes, 1GB": partial(naive_bayes, memory_limit="1GB"),
        "evaluation, 1GB": partial(ours.evaluate, **BAYES, memory_limit="1GB"),
        "scoring, 1GB": partial(ours.score, **BAYES, memory_limit="1GB"),
        "exact tree, 2GB": partial(exact_tree, memory_limit="2GB"),
    }

    def row(job: str, rows: int) -> list[object]:
        result = measure(jobs[job], Table.generated("loans", rows, folder))
        return [job, f"{rows:,}", result, f"{result.seconds / rows * 1e9:.0f}"]

    header = ["job and limit", "rows", "Pilah", "ns a row"]
    print_table("Beyond memory, loans", header, (row(job, n) for job in jobs for n in sizes))
