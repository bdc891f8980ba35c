"""Where the rows are kept and how they are counted never changes the tree."""

import errno
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from pilah.errors import PilahError
from pilah.models.trees import coded, disk, memory, places
from pilah.models.trees.siblings import Siblings
from pilah.resources import Resources, Scratch
from pilah.resources.spill import Spill
from tests.models.trees.cases import awkward_table, document, tree_of

TABLE = awkward_table(1500)
UNWEIGHTED = TABLE.drop("w")
CASES = [
    ("cart", {"prune": "none"}),
    ("cart", {"prune": "reduced_error", "max_bins": 16, "criterion": "entropy"}),
    ("cart", {"alpha": 0.002, "max_leaves": 30, "class_weight": "balanced"}),
    ("c45", {}),
    ("id3", {"min_leaf": 5, "discretise": "entropy"}),
    ("hunt", {"discretise": "cluster", "dynamic": True, "max_depth": 3}),
    ("sliq", {}),
]


@pytest.mark.parametrize(("kind", "settings"), CASES)
def test_group_bys_and_the_kernel_count_alike(kind, settings, monkeypatch):
    trees = []
    for switch_over in (0, 10**9):
        monkeypatch.setattr(coded, "GROUP_BY_ROWS", switch_over)
        trees.append(document(TABLE, kind, roles={"weight": "w"}, **settings))
    assert trees[0] == trees[1]
    assert len(trees[0]["column"]) > 5


@pytest.mark.parametrize(("limit", "used"), [(40_000, "ClassList"), (10_000, "Partitions")])
@pytest.mark.parametrize(("kind", "settings"), CASES)
def test_the_tree_is_the_same_on_disk(kind, settings, limit, used, monkeypatch, tmp_path):
    made, real = [], getattr(places, used)
    monkeypatch.setattr(disk, used, lambda *parts: made.append(used) or real(*parts))
    tiny = Resources(memory_limit=limit, scratch=Scratch(tmp_path / "spill"))
    data, roles = (TABLE, {"weight": "w"}) if used == "ClassList" else (UNWEIGHTED, {})
    on_disk = document(data, kind, tiny, roles, **settings)
    assert made
    assert on_disk == document(data, kind, None, roles, **settings)
    assert not list((tmp_path / "spill").iterdir())


def test_the_class_list_widens_for_hundreds_of_children():
    wide = UNWEIGHTED.with_columns(shop=(pl.int_range(pl.len()) * 7 % 400).cast(pl.String))
    on_disk = document(wide, "id3", Resources(memory_limit=40_000))
    assert on_disk["fanout"][0] > 256
    assert on_disk == document(wide, "id3")


def test_gathering_codes_by_node_changes_nothing(monkeypatch):
    plain = document(TABLE, "id3", roles={"weight": "w"})
    monkeypatch.setattr(coded, "_CACHED_ROWS", 10)
    monkeypatch.setattr(coded, "_SCATTER", 2)
    assert document(TABLE, "id3", roles={"weight": "w"}) == plain


@pytest.mark.parametrize("switch_over", [0, 10**9])
@pytest.mark.parametrize(("kind", "settings"), CASES[:4])
def test_subtracting_a_sibling_changes_nothing(kind, settings, switch_over, monkeypatch):
    monkeypatch.setattr(coded, "_ROWS_WORTH_SUBTRACTING", 10**9)
    plain = document(TABLE, kind, roles={"weight": "w"}, **settings)
    levels, completed = [], Siblings.completed
    monkeypatch.setattr(Siblings, "completed", lambda *parts: levels.append(1) or completed(*parts))
    monkeypatch.setattr(coded, "_ROWS_WORTH_SUBTRACTING", 0)
    monkeypatch.setattr(coded, "_ROWS_PER_KEPT_COUNT", 0)
    monkeypatch.setattr(coded, "GROUP_BY_ROWS", switch_over)
    assert document(TABLE, kind, roles={"weight": "w"}, **settings) == plain
    assert levels


def test_the_matrices_of_many_small_nodes_are_not_held_at_once(monkeypatch):
    rng = np.random.default_rng(0)
    first, second = rng.integers(0, 100, (2, 20_000))
    data = {
        "first": [f"v{code}" for code in first],
        "second": [f"v{code}" for code in second],
        "y": (first + rng.integers(0, 3, len(first))) % 20,
    }
    held_nodes, count_matrices = [], coded.count_matrices

    def counting(cells, classes, width, whole):
        if whole:
            held_nodes.append(len(cells.segments.starts) - 1)
        return count_matrices(cells, classes, width, whole=whole)

    monkeypatch.setattr(coded, "count_matrices", counting)
    assert tree_of(data, "id3").depth == 2
    assert set(held_nodes) == {1}


def test_sprint_partitions_its_lists_and_grows_sliqs_tree(monkeypatch):
    levels, advanced = [], places.Partitions.advanced
    monkeypatch.setattr(
        places.Partitions, "advanced", lambda *parts: levels.append(1) or advanced(*parts)
    )
    sliq = document(UNWEIGHTED, "sliq")
    assert not levels
    assert document(UNWEIGHTED, "sprint") == sliq
    assert levels


@pytest.mark.parametrize("kind", ["cart", "c45"])
def test_threads_and_the_order_of_keyed_rows_change_nothing(kind, monkeypatch):
    keyed, roles = TABLE.with_row_index("id"), {"key": ["id"], "weight": "w"}
    monkeypatch.setattr(memory, "_CELLS_WORTH_THREADS", 0)
    threaded = document(keyed, kind, roles=roles)
    monkeypatch.setattr(memory, "_CELLS_WORTH_THREADS", 10**9)
    assert document(keyed.sample(fraction=1, shuffle=True, seed=1), kind, roles=roles) == threaded


def test_a_full_disk_is_named_and_leaves_no_files(monkeypatch, tmp_path):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Spill, "write", fill)
    with pytest.raises(PilahError, match=r"is full.*PILAH_SPILL_DIR"):
        document(UNWEIGHTED, "sprint", Resources(scratch=Scratch(tmp_path / "spill")))
    assert not list((tmp_path / "spill").iterdir())


def test_what_a_killed_job_spilled_is_cleared_by_the_next(tmp_path, monkeypatch):
    monkeypatch.setenv("PILAH_SPILL_DIR", str(tmp_path / "spill"))
    living = Scratch().folder()
    crash = "import os, pilah.resources as r; folder = r.Scratch().folder(); os._exit(9)"
    subprocess.run([sys.executable, "-c", crash], check=False)
    assert len(list((tmp_path / "spill").iterdir())) == 2
    Scratch().folder().close()
    assert list((tmp_path / "spill").iterdir()) == [living.path]
