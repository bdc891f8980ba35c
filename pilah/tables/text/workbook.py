"""Excel workbooks. Cells go through text, so that they are typed by the same rules as CSV."""

import fastexcel
import polars as pl

from pilah.columns.names import loose
from pilah.errors import InputError, listing, unknown
from pilah.notices import warn
from pilah.tables.filesystem import reaching, require_file
from pilah.tables.location import Location
from pilah.tables.source import Request, Source
from pilah.tables.text.guesses import Custom
from pilah.tables.text.inference import type_columns
from pilah.tables.text.layout import HEAD_ROWS, find_layout, stage_cells

# Excel keeps a date as its midnight, and a time of day as a moment of its day zero.
_PADDING = r"^(\d{4}-\d\d-\d\d) 00:00:00$|^1899-12-3[01] (\d\d:.*)$"


def read_workbook(location: Location, request: Request) -> Source:
    with reaching(location.path):
        content = require_file(location.path).read_bytes()
    try:
        book = fastexcel.read_excel(content)
        cells, fractional = _cells(book, _sheet(book, location))
    except fastexcel.FastExcelError as error:
        detail = str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {location.path} as a workbook. Save it again, with no password. "
            f"({detail})"
        ) from error
    layout = find_layout(cells.head(HEAD_ROWS + (request.reading.header_row or 0)).rows(), request)
    raw = stage_cells([cells.slice(layout.start)], layout, request)
    stored = frozenset(
        loose(name) for name, has in zip(layout.names, fractional, strict=False) if has
    )
    source = type_columns(raw, request, Custom(stored=stored))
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
    shown = [sheet for sheet in sheets if sheet.height and sheet.visible == "visible"]
    # A sheet of one column is more likely a note than a table.
    filled = [sheet.name for sheet in sorted(shown, key=lambda sheet: sheet.width < 2)]
    if len(filled) > 1:
        warn(
            f"Read sheet {filled[0]!r} of {location.path}, and not {listing(filled[1:])}. "
            f"To choose, write {location.path}::SHEET."
        )
    return (filled or names)[0]


def _cells(book: fastexcel.ExcelReader, name: str) -> tuple[pl.DataFrame, list[bool]]:
    """The sheet as text, and which of its columns store any fraction as a number."""

    def load(dtype: fastexcel.DType) -> pl.DataFrame:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()

    columns, fractional = [], []
    # As text, a number is rounded to nine places. Only a stored number can be read as a truth.
    for texts, numbers, truths in zip(load("string"), load("float"), load("boolean"), strict=True):
        is_fraction = (truths.is_not_null() & (numbers % 1 != 0)).fill_null(False)
        exact = numbers.cast(pl.String).zip_with(is_fraction, texts).alias(texts.name)
        columns.append(exact.str.replace(_PADDING, "${1}${2}").fill_null(""))
        fractional.append(is_fraction.any())
    return pl.DataFrame(columns), fractional
