"""Excel workbooks. Cells go through text, so that they are typed by the same rules as CSV."""

import fastexcel
import polars as pl

from pilah.columns.names import loose
from pilah.errors import InputError, listing, unknown
from pilah.notices import warn
from pilah.tables.filesystem import reaching, require_file
from pilah.tables.location import Location
from pilah.tables.source import Request, Source
from pilah.tables.text.inference import Custom, type_columns
from pilah.tables.text.layout import HEAD_ROWS, find_layout, stage_cells

# Excel keeps a date as its midnight, and a time of day as a moment of its day zero.
_PADDING = r"^(\d{4}-\d\d-\d\d) 00:00:00$|^1899-12-3[01] (\d\d:.*)$"


def read_workbook(location: Location, request: Request) -> Source:
    with reaching(location.path):
        content = require_file(location.path).read_bytes()
    try:
        book = fastexcel.read_excel(content)
        cells = _cells(book, _sheet(book, location))
    except fastexcel.FastExcelError as error:
        detail = str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {location.path} as a workbook. Save it again, with no password. ({detail})"
        ) from error
    layout = find_layout(cells.head(HEAD_ROWS + (request.reading.header_row or 0)).rows(), request)
    raw = stage_cells([cells.slice(layout.start)], layout, request)
    source = type_columns(raw, request, Custom(plain_is_certain=True))
    source.files = (location.path,)
    return source


def _sheet(book: fastexcel.ExcelReader, location: Location) -> str:
    names = book.sheet_names
    if location.table:
        for name in names:
            if loose(name) == loose(location.table):
                return name
        raise unknown("sheet", location.table, names, location.path)
    if len(names) == 1:
        return names[0]
    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in names)
    filled = [sheet.name for sheet in sheets if sheet.height and sheet.visible == "visible"]
    if len(filled) > 1:
        warn(
            f"Read sheet {filled[0]!r} of {location.path}, and not {listing(filled[1:])}. "
            f"To choose, write {location.path}::SHEET."
        )
    return (filled or names)[0]


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    return pl.DataFrame([_unrounded(*pair) for pair in zip(texts, numbers, strict=True)])


def _unrounded(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel rounds a number to nine places when it gives it as text."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    rounded &= numbers.is_not_nan().fill_null(False)
    exact = texts.zip_with(~rounded, numbers.cast(pl.String))
    return exact.str.replace(_PADDING, "${1}${2}").fill_null("")
