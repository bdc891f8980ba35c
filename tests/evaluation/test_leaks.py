import numpy as np
import polars as pl
import pytest

from pilah.evaluation.leaks import warn_of_leaks
from pilah.notices import collecting
from pilah.resources import Resources
from tests.support import mixed_table, rows_of


def warnings_for(frame, resources=None):
    with collecting() as warnings:
        warn_of_leaks(rows_of(frame, resources=resources))
    return " ".join(warnings)


CHURNED = pl.col("y") == "c1"


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "leak",
    [
        pl.when(CHURNED).then(pl.date(2024, 1, 1 + pl.col("age") % 28)),
        pl.when(CHURNED & (pl.col("age") > 30)).then(pl.col("amount")),
        pl.col("y") + pl.col("plan"),
        pl.col("y").rank("dense") * 1000 + pl.col("amount"),
    ],
)
def test_a_column_that_gives_the_label_away_is_named(leak, classes):
    assert "Column 'leak' gives" in warnings_for(
        mixed_table(classes=classes).with_columns(leak=leak)
    )


@pytest.mark.parametrize("rows", [12, 60, 6000])
def test_honest_columns_draw_no_warning_even_when_sorted_by_label(rows):
    frame = mixed_table(rows, nulls=0.1).sort("y").with_columns(constant=1, same=pl.lit("a"))
    assert warnings_for(frame) == ""


@pytest.mark.parametrize("resources", [Resources(), Resources(memory_limit=2_000_000)])
def test_a_rare_class_is_not_lost_in_the_sample(resources):
    rng = np.random.default_rng(0)
    fraud = rng.random(40_000) < 0.002
    frame = pl.DataFrame(
        {"y": fraud, "noise": rng.random(len(fraud)), "refund": fraud * 5.0, "zero": 0}
    )
    assert "Column 'refund' gives" in warnings_for(frame, resources)


def test_marking_one_class_among_many_is_no_leak():
    frame = pl.DataFrame({"y": np.arange(600) % 19})
    assert warnings_for(frame.with_columns(stem=pl.when(pl.col("y") > 0).then(1))) == ""
