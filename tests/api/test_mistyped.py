"""A model is often trained from one kind of source and scored from another."""

from datetime import date, time

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pilah
from pilah.api.expected import table_types
from pilah.errors import InputError
from pilah.notices import collecting
from tests.tables.support import TINY, opened, read

LABELS = ["a", "b", "b"] * 20


def warnings_of(function, *arguments, **options):
    with collecting() as warnings:
        function(*arguments, **options)
    return "\n".join(warnings)


def with_text(cells):
    return pl.DataFrame({"x": cells, "z": [0, 0, 1, 1] * 15, "y": LABELS})


@pytest.mark.parametrize(
    ("cells", "held"),
    [
        ([" ", *(f"{n}.5" for n in range(59))], "numbers"),
        ([str(n % 15) for n in range(60)], "numbers"),
        ([f"2024-01-{n % 15 + 1:02}" for n in range(60)], "dates"),
    ],
)
def test_numbers_and_dates_stored_as_text_draw_a_warning(cells, held):
    expected = f"Column 'x' holds {held}"
    assert expected in warnings_of(pilah.fit, with_text(cells), "y", "naive_bayes")
    assert expected in str(pilah.inspect(with_text(cells)))


def test_the_remedy_works():
    frame = with_text([" ", *(f"{n}.5" for n in range(59))])
    model = pilah.fit(frame, "y", "naive_bayes", kinds={"x": "continuous"})
    assert model.fitted.spec["x"].kind == "continuous"
    for target in ("y", None):
        found = pilah.inspect(frame, target, kinds={"x": "continuous"})
        assert (found.columns[0].kind, found.warnings) == ("continuous", ())


@pytest.mark.parametrize(
    "cells",
    [[f"{n % 15:05}" for n in range(60)], list("12345") * 12, [str(n) for n in range(60)]],
    ids=["padded", "few", "ids"],
)
def test_codes_are_left_in_peace(cells):
    assert "stored as text" not in warnings_of(pilah.fit, with_text(cells), "y", "naive_bayes")


@pytest.mark.parametrize("value", ["?", "N/A", "null", "", " ?", " pink ", " ", "e\u0301"])
def test_a_value_that_the_model_knows_is_not_missing_in_a_file(tmp_path, value):
    frame = with_text([value, "red", "blue", value, "red"] * 12)
    model = pilah.fit(frame, "y", "naive_bayes")
    frame.write_csv(tmp_path / "t.csv")
    assert_frame_equal(model.predict(tmp_path / "t.csv"), model.predict(frame))
    pilah.score(model, tmp_path / "t.csv", output=tmp_path / "s.parquet")
    scored = pl.read_parquet(tmp_path / "s.parquet")
    assert scored["probability_a"].equals(model.predict(frame)["probability_a"])


def test_a_file_can_be_read_as_the_training_table_has_its_values(tmp_path):
    frame = pl.DataFrame(
        {
            "marks": ["?", "N/A", "", "a"],
            "nulls": ["?", None, " b", "a"],
            "twins": ["a", " a", "b", "b"],
            "number": [1, None, 3, 4],
        }
    )
    frame.write_csv(tmp_path / "t.csv")
    found = read(tmp_path / "t.csv", expect=table_types(opened(frame), TINY))
    assert_frame_equal(found, frame.with_columns(twins=pl.Series(["a", "a", "b", "b"])))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize(
    ("learned", "serial"),
    [(date(2023, 7, 16), 45123), (date(2023, 7, 16), 45123.25), (time(6), 0.25)],
)
def test_a_date_saved_as_a_serial_number_is_refused_by_name(tmp_path, suffix, learned, serial):
    cells = [learned, learned.min, learned.min, learned, learned, learned.min] * 10
    model = pilah.fit(with_text(cells), "y", "naive_bayes")
    assert "x" in model.inputs
    saved, path = with_text([serial] * 60), tmp_path / f"t.{suffix}"
    (saved.write_csv if suffix == "csv" else saved.write_excel)(path)
    with pytest.raises(InputError, match=f"row 1 has '{serial}'.*serial number"):
        model.predict(path)


def test_a_label_that_looks_missing_is_evaluated(tmp_path):
    frame = with_text(["red", "blue"] * 30).with_columns(pl.col("y").replace("a", "N/A"))
    frame.write_csv(tmp_path / "t.csv")
    assert pilah.evaluate(pilah.fit(frame, "y", "naive_bayes"), tmp_path / "t.csv").rows == 60


def test_splits_are_ranked_on_a_label_of_another_name(tmp_path):
    frame = with_text(["red", "blue", "blue"] * 10 + ["blue"] * 30)
    frame.rename({"y": "truth"}).write_csv(tmp_path / "t.csv")
    best, *_ = pilah.splits(pilah.fit(frame, "y", "hunt"), tmp_path / "t.csv", target="truth")
    assert best.column == "x" and best.stump.counts[0].tolist() == [20, 40]


def test_a_respelled_column_draws_a_warning():
    frame = with_text(["red", "blue"] * 30)
    model = pilah.fit(frame, "y", "naive_bayes")
    shouted = frame.with_columns(pl.col("x").str.to_uppercase())
    assert "unseen in training, such as 'RED'" in warnings_of(model.predict, shouted)
    assert "unseen in training, such as 'RED'" in warnings_of(pilah.evaluate, model, shouted)
    assert not warnings_of(model.predict, pl.concat([shouted.head(5), frame]))


def test_classes_that_differ_only_in_case_draw_a_warning():
    frame = with_text(["red", "blue"] * 30).with_columns(y=pl.Series(["No", "Yes", "yes"] * 20))
    assert "'Yes', 'yes' differ only" in warnings_of(pilah.fit, frame, "y", "naive_bayes")
    assert "'Yes', 'yes' differ only" in str(pilah.inspect(frame, "y"))


def doubtful(mark):
    return pl.DataFrame({"c": ["a", "b", mark] * 20, "x": 1, "y": [False, False, True] * 20})


@pytest.mark.parametrize("mark", ["?", "N/A", ""])
def test_an_expression_gets_from_a_file_the_text_that_it_had_in_training(tmp_path, mark):
    rows, file = doubtful(mark), tmp_path / "rows.csv"
    rows.write_csv(file)
    options = {"ignore": ["c", "x"], "derive": {"doubt": f"c = '{mark}'"}}
    with pytest.warns(pilah.PilahWarning, match="gives the label away"):
        pilah.fit(rows, "y", "cart", **options).save(tmp_path / "model.json")
    model = pilah.load(tmp_path / "model.json")
    assert model.predict(file)["prediction"].to_list() == rows["y"].to_list()
    pilah.score(model, file, output=tmp_path / "scores.parquet")
    assert pl.read_parquet(tmp_path / "scores.parquet")["prediction"].equals(rows["y"])


def test_comparing_with_a_files_mark_of_missing_draws_a_warning(tmp_path):
    doubtful("?").write_csv(file := tmp_path / "rows.csv")
    warnings = warnings_of(pilah.fit, file, "y", "naive_bayes", derive={"doubt": "c = '?'"})
    assert "Test for it with IS NULL" in warnings
