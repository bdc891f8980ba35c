from dataclasses import replace
from datetime import date, timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest

from pilah.errors import InputError
from pilah.notices import PilahWarning
from pilah.resources import Resources
from pilah.rows import FrameTable, Roles, Split, labelled_rows, split_table
from tests.support import rows_of


def numbered(rows):
    """A table whose feature `n` tells which row is which."""
    n = np.arange(rows)
    return pl.DataFrame({"id": [f"k{i}" for i in n], "shop": n // 10, "n": n, "y": n % 4 == 0})


def divided(frame, resources=None, key=(), ignore=(), **split):
    ignore = (*ignore, *(["id"] if "id" in frame.columns and "id" not in key else []))
    roles = Roles(target="y", key=key, ignore=ignore)
    return split_table(FrameTable(frame), roles, Split(**split), resources or Resources())


def members(rows):
    return set(rows.load(["n"]).columns["n"].astype(int).tolist())


def test_without_a_key_the_split_is_stratified_and_seeded():
    found = divided(numbered(400))
    assert found.test.class_totals.tolist() == [75, 25]
    assert members(found.train) == set(range(400)) - members(found.test)
    assert members(found.test) != members(divided(numbered(400), seed=1).test)


def test_no_keyed_row_changes_side_when_rows_move_or_arrive():
    before = members(divided(numbered(300), key=("id",)).test)
    after = members(divided(numbered(500).reverse(), key=("id",)).test)
    assert after & set(range(300)) == before
    assert 50 < len(before) < 100


def test_the_order_and_repetition_of_key_names_do_not_matter():
    found = divided(numbered(200), key=("shop", "id", "SHOP"))
    assert found.key == ("shop", "id")
    assert found.train.spec.names == ("n",)
    assert members(found.test) == members(divided(numbered(200), key=("id", "shop")).test)


@pytest.mark.parametrize(("rows", "keys"), [(200, 20), (400_000, 6)])
def test_rows_that_share_a_key_stay_together_with_a_warning(rows, keys):
    n = np.arange(rows)
    frame = pl.DataFrame({"k": n % keys, "n": n, "y": n % 7 == 0})
    with pytest.warns(PilahWarning, match="key 'k' does not tell rows apart"):
        found = divided(frame, key=("k",), test_size=0.5)
    assert not {n % keys for n in members(found.test)} & {n % keys for n in members(found.train)}
    assert sum(found.train.spec["n"].counts) > 50


def test_groups_stay_on_one_side_in_folds_too():
    found = divided(numbered(400), group=("shop",))
    sides = [found.test, *(own for _, own in found.train.folds(3))]
    assert sum(len({n // 10 for n in members(side)}) for side in sides) == 40


def test_a_split_by_time_tests_on_the_latest_rows():
    days = [date(2024, 1, 1) + timedelta(n // 2) for n in range(100)]
    frame = numbered(100).with_columns(day=pl.Series(days)).reverse()
    assert members(divided(frame, time="day", test_size=0.2).test) == set(range(80, 100))


@pytest.mark.parametrize("how", [{}, {"key": ("id",)}, {"group": ("shop",)}], ids=str)
def test_the_memory_limit_changes_nothing(how):
    whole = divided(numbered(2_000), **how)
    streamed = divided(numbered(2_000), Resources(memory_limit=1), **how)
    assert len(streamed.train.chunks) > len(whole.train.chunks)
    assert streamed.train.spec == whole.train.spec
    assert members(streamed.train.holdout(0.3)[1]) == members(whole.train.holdout(0.3)[1])


def test_nothing_is_learned_from_test_rows():
    frame = numbered(200).with_columns(plan=pl.lit("a"), amount=pl.col("n") % 7)
    clean = divided(frame)
    held = pl.col("n").is_in(members(clean.test))
    changed = frame.with_columns(
        plan=pl.when(held).then(pl.lit("b")).otherwise("plan"),
        amount=pl.when(held).then(10**9).otherwise("amount"),
    )
    assert divided(changed).train.spec == clean.train.spec


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("key", [(), ("id",)], ids=str)
def test_a_class_of_one_row_goes_to_training(key, seed):
    frame = numbered(100).with_columns(y=pl.Series(["a"] * 50 + ["b"] * 49 + ["c"]))
    with pytest.warns(PilahWarning, match="All rows of 'c' went to training"):
        found = divided(frame, key=key, seed=seed, test_size=0.6)
    assert (found.train.class_totals[2], found.test.class_totals[2]) == (1, 0)


@pytest.mark.parametrize("memory_limit", [1, 10**9])
def test_ignored_columns_are_never_read(memory_limit):
    asked = set()

    def spy(part, names):
        asked.update(names)
        return part.read(names)

    class Watched(FrameTable):
        def parts(self, rows):
            return [replace(part, read=partial(spy, part)) for part in super().parts(rows)]

    roles, resources = Roles(target="y", ignore=("ID", "shop")), Resources(memory_limit)
    found = split_table(Watched(numbered(100)), roles, Split(), resources)
    assert found.train.load().height + found.test.load().height == 100
    assert asked == {"n", "y"}


def test_held_out_rows_can_be_encoded_for_another_model():
    found = divided(numbered(200), key=("id",))
    other = rows_of(numbered(50).select("n", "y")).spec
    narrower = members(divided(numbered(200), key=("id",), test_size=0.1).test)
    assert found.held_out(other, 0.1).spec == other
    assert members(found.held_out(other, 0.1)) == narrower < members(found.test)


def test_rows_without_a_label_are_left_out_and_counted():
    with pytest.warns(PilahWarning, match="2 of the rows .* have no label"):
        rows = rows_of({"n": [0, 1, 2, 3], "y": [1.0, None, float("nan"), 0.0]})
    assert members(rows) == {0, 3}


def test_weights_count_as_copies_and_zero_drops_the_row():
    rows = rows_of({"n": [0, 1, 2], "w": [3, 0, 1], "y": ["a", "a", "b"]}, weight="w")
    assert (members(rows), rows.class_totals.tolist()) == ({0, 2}, [3, 1])


@pytest.mark.parametrize(
    ("data", "roles", "message"),
    [
        ({"x": [], "y": []}, {}, "no rows"),
        ({"x": [1, 2], "y": ["a", "a"]}, {}, "only one class, 'a'"),
        ({"x": [1, 2], "y": [None, None]}, {}, "empty in every row"),
        ({"x": [1, 2, 3], "y": [0.1, 0.25, 7.5]}, {}, "looks continuous"),
        ({"x": [1, 2], "Y1": [0, 1]}, {}, "no column 'y'"),
        ({"y": [0, 1]}, {}, "No column is left"),
        ({"x": [1, 2], "y": [0, 1]}, {"key": ("y",)}, "cannot also be a key"),
        ({"x": [1, 2], "y": [0, 1]}, {"ignore": ("z",)}, "no column 'z'"),
        ({"x": [1, 2], "w": [1, -1], "y": [0, 1]}, {"weight": "w"}, "holds -1"),
        ({"x": [1, 2], "w": [0, 0], "y": [0, 1]}, {"weight": "w"}, "is 0 in every row"),
        ({"x": [1, 2], "k": [[1], [2]], "y": [0, 1]}, {"key": ("k",)}, "cannot identify rows"),
    ],
)
def test_unusable_tables_are_refused(data, roles, message):
    with pytest.raises(InputError, match=message):
        rows_of(data, **roles)


def test_labels_spelt_otherwise_are_an_error_that_lists_both_sets():
    spec = rows_of({"x": [1, 2], "y": ["<=50K", ">50K"]}).spec
    test = FrameTable(pl.DataFrame({"x": [1, 2], "y": ["<=50K.", ">50K."]}))
    with pytest.raises(InputError, match=r"'<=50K\.', '>50K\.', but training had '<=50K', '>50K'"):
        labelled_rows(test, spec, Resources())


def test_folds_partition_the_rows_in_proportion():
    rows = rows_of(numbered(120).drop("id"))
    folds = rows.folds(5)
    assert set().union(*(members(own) for _, own in folds)) == set(range(120))
    for others, own in folds:
        assert own.class_totals.tolist() == [18, 6]
        assert members(others) == set(range(120)) - members(own)
