from datetime import date, datetime, time

import pytest
import xlsxwriter

from pilah.errors import InputError
from tests.tables.support import read, read_warned


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for index, row in enumerate(rows):
                    sheet.write_row(index, 1, row)
        return path

    return save


def test_cells_keep_their_values(workbook):
    rows = [
        ("0870", 1 / 3, 1e-12, 7, True, date(2024, 1, 31), datetime(2024, 1, 2, 3, 4), time(9, 30)),
        ("870", 1e20, None, -1, False, date(2024, 2, 1), datetime(2024, 1, 3), time(0, 5)),
    ]
    frame, warnings = read_warned(workbook(Data=[["Report"], [], list("abcdefgh"), *rows]))
    assert frame.rows() == rows
    assert "'Report'" in warnings


def test_typed_in_numbers_do_not_change_stored_ones(workbook):
    path = workbook(Data=[["a", "b", "c"], [1.234, "3,5", 1], [2.345, "4,25", "n/a"]])
    assert read(path, decimal="comma").rows() == [(1.234, 3.5, 1), (2.345, 4.25, None)]
    path = workbook(Data=[["a", "b", "c"], [1.234, "1.234", "3,5"]])
    assert read(path).rows() == [(1.234, 1234, 3.5)]


def test_the_header_row_counts_as_excel_does(workbook):
    assert read(workbook(Data=[[], ["x", "y"], ["a", "b"], [1, 2]]), header_row=3).columns == [
        "a",
        "b",
    ]


def test_choosing_a_sheet(workbook):
    path = workbook(Empty=[], March=[["x"], [3]], April=[["x"], [4]])
    frame, warnings = read_warned(path)
    assert frame.item() == 3
    assert "'April'" in warnings
    assert read(f"{path}::april").item() == 4
    with pytest.raises(InputError, match="Did you mean 'March'"):
        read(f"{path}::Marsh")
    with pytest.raises(InputError, match="is empty"):
        read(f"{path}::Empty")


def test_a_file_that_is_no_workbook(saved):
    with pytest.raises(InputError, match="as a workbook"):
        read(saved("a,b\n1,2\n", "t.xlsx"))
