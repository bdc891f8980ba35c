"""Finding the table in a sheet or a file: its header, its columns and its last row."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest

import polars as pl

from pilah.columns.names import loose
from pilah.errors import InputError, listing
from pilah.notices import warn
from pilah.tables.frames import check_names
from pilah.tables.source import Request
from pilah.tables.staging import Snapshot, stage
from pilah.tables.text.notations import MISSING_VALUE, NUMBER_SHAPE, where

HEAD_ROWS = 100
_NUMBER = re.compile(NUMBER_SHAPE)
_ABSENT = frozenset(("", *MISSING_VALUE))
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)
_REMEDY = "Name its columns with --columns, or say which row names them with --header-row."

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    names: tuple[str, ...]
    """One for each field of a row. A field that the header does not name has an empty one."""
    start: int
    """The rows above the data."""


def find_layout(head: Sequence[Row], request: Request) -> Layout:
    """The layout of a table, from its first rows."""
    rows = [[cell.strip() for cell in row] for row in head]
    if not any(map(any, rows)):
        raise InputError(f"{request.name} is empty. Check how it was written.")
    given, header = request.reading.columns, request.reading.header_row
    if header is not None and header > len(rows):
        raise InputError(f"{request.name} has only {len(rows)} rows, so none is row {header}.")
    if given and header is None:
        first = next((i for i, row in enumerate(rows) if _filled(row) > (len(given) > 1)), 0)
        repeats = [loose(cell) for cell in rows[first] if cell] == list(map(loose, given))
        start = first + repeats
        if not repeats and _names_numbers(rows[first], _numeric(rows[start + 1 :])):
            raise InputError(
                f"{request.name} seems to have a header already: {listing(rows[first])}. "
                f"To replace its names, pass --header-row {first + 1} as well."
            )
    else:
        first = _find_header(rows, request.name) if header is None else header - 1
        start = first + 1
    if header is None and (skipped := [row for row in rows[:first] if any(row)]):
        warn(f"Skipped what is above the table in {request.name}: {listing(_joined(skipped))}.")
    if given and not len(_trimmed(rows[first])) <= len(given) <= len(rows[first]):
        raise InputError(
            f"--columns gives {len(given)} names, but the rows of {request.name} have "
            f"{len(_trimmed(rows[first]))} fields."
        )
    names = tuple(unicodedata.normalize("NFC", name.strip()) for name in given or rows[first])
    check_names(filter(None, names), request.name)
    return Layout(names, start)


def stage_cells(frames: Iterable[pl.DataFrame], layout: Layout, request: Request) -> Snapshot:
    """The wanted columns of the rows of data, as stripped text with null for an empty cell.

    In the frames an empty field is "", and one that its row stops short of is null.
    """
    named = [name for name in layout.names if name]
    return stage(_cells(frames, layout, request.wanted(named), request), request).among(named)


def _find_header(rows: Sequence[Row], table: str) -> int:
    """The fullest row above the first that holds numbers. Titles fill half a row at most."""
    widths = Counter(len(row) for row in rows if any(row))
    usual = max(widths, key=lambda width: (width > 1, widths[width], width))
    rows = [row[:usual] for row in rows]
    widest = max(map(_filled, rows))
    wide = [
        i for i, row in enumerate(rows) if 2 * _filled(row) > widest or _is_indexed(row, widest)
    ]
    numeric = _numeric([rows[i] for i in wide[max(1, len(wide) // 2) :]])

    def has_number(index: int) -> bool:
        return any(_NUMBER.match(cell) for i, cell in enumerate(rows[index]) if i in numeric)

    above = list(takewhile(lambda index: not has_number(index), wide)) or wide[:1]
    header = max(
        above or [0], key=lambda i: widest if _is_indexed(rows[i], widest) else _filled(rows[i])
    )
    if _is_data(rows[header], rows[header + 1 :], numeric):
        raise InputError(
            f"{table} seems to have no header: its first row is {listing(rows[header])}. {_REMEDY}"
        )
    unproven = not _names_numbers(rows[header], numeric)
    if unproven and header and _filled(rows[header - 1]) > 1:
        raise InputError(
            f"Either row {header} or row {header + 1} of {table} is its header. {_REMEDY}"
        )
    return header


def _is_indexed(row: Row, widest: int) -> bool:
    """pandas and R leave the column of row numbers without a name."""
    return _filled(row) == widest - 1 > 0 and not row[0]


def _numeric(rows: Sequence[Row]) -> set[int]:
    """The places of the columns that hold mostly numbers."""
    columns = ([c for c in cells if c not in _ABSENT] for cells in zip_longest(*rows, fillvalue=""))
    return {
        place
        for place, cells in enumerate(columns)
        if 2 * sum(bool(_NUMBER.match(cell)) for cell in cells) > len(cells)
    }


def _over(row: Row, numeric: set[int]) -> list[str]:
    return [cell for place, cell in enumerate(row) if place in numeric and cell not in _ABSENT]


def _names_numbers(row: Row, numeric: set[int]) -> bool:
    return not all(map(_NUMBER.match, _over(row, numeric)))


def _is_data(row: Row, below: Sequence[Row], numeric: set[int]) -> bool:
    if _names_numbers(row, numeric):
        return False
    over_numbers = _over(row, numeric)
    others = [(i, cell) for i, cell in enumerate(row) if cell and i not in numeric]
    recurring = sum(any(cell in other[i : i + 1] for other in below) for i, cell in others)
    # Years, or pandas' 0, 1, 2, are names though they are numbers.
    counts_up = len(over_numbers) > 1 and all(
        a.isdecimal() and b.isdecimal() and int(a) + 1 == int(b) for a, b in pairwise(over_numbers)
    )
    return 2 * recurring > len(others) or (bool(over_numbers) and not counts_up)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _trimmed(row: Row) -> Row:
    return row[: max((place + 1 for place, cell in enumerate(row) if cell), default=0)]


def _joined(rows: Iterable[Row]) -> list[str]:
    return [" ".join(filter(None, row))[:60] for row in rows]


def _cells(
    frames: Iterable[pl.DataFrame], layout: Layout, wanted: Sequence[str], request: Request
) -> Iterator[pl.DataFrame]:
    places = {name: place for place, name in enumerate(layout.names)}
    yield pl.Schema(dict.fromkeys(wanted, pl.String())).to_frame()
    height = 0
    rows = (_without_headers(_without_blanks(frame), layout, request.name) for frame in frames)
    for frame in _without_footer(rows, layout, request.name):
        _check_fields(frame, layout, height, request.name)
        height += frame.height
        stripped = {name: frame.to_series(places[name]).str.strip_chars() for name in wanted}
        yield pl.DataFrame({name: where(cells, cells != "") for name, cells in stripped.items()})


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().fill_null("") == ""


def _without_blanks(frame: pl.DataFrame) -> pl.DataFrame:
    blank = pl.repeat(True, frame.height, eager=True)
    for cells in frame:
        if not (blank := blank & _is_blank(cells)).any():
            return frame
    return frame.filter(~blank)


def _without_headers(frame: pl.DataFrame, layout: Layout, table: str) -> pl.DataFrame:
    """Exports that were joined end to end repeat their header, and its byte-order mark."""
    named = [(cells, name) for cells, name in zip(frame, layout.names, strict=False) if name]
    if len(named) < 2:
        return frame
    repeats = pl.repeat(True, frame.height, eager=True)
    for cells, name in reversed(named):
        same = cells.str.strip_chars(' \t\ufeff"').eq_missing(name)
        if not (repeats := repeats & same).any():
            return frame
    warn(f"Skipped the rows of {table} that repeat its header.")
    return frame.filter(~repeats)


def _without_footer(
    frames: Iterable[pl.DataFrame], layout: Layout, table: str
) -> Iterator[pl.DataFrame]:
    """Leave out a last row that is a note or a total. Frames pass one behind, to know the last."""
    last = None
    for frame in frames:
        if frame.height and last is not None:
            yield last
        last = frame if frame.height else last
    if last is None:
        return
    fields = last.row(-1)[: len(_trimmed(layout.names))]
    row = [(cell or "").strip() for cell in fields]
    is_note = len(fields) > 1 and fields[1] is None
    if is_note or (not all(row) and _TOTAL.fullmatch(next(filter(None, row), ""))):
        warn(f"Skipped the last row of {table}, a note or a total: {listing(_joined([row]))}.")
        last = last.head(-1)
    yield last


def _check_fields(frame: pl.DataFrame, layout: Layout, above: int, table: str) -> None:
    width = len(_trimmed(layout.names))
    if len(short := frame.to_series(width - 1).is_null().arg_true()):
        found = [cell for cell in frame.row(short[0]) if cell is not None]
        raise InputError(
            f"Row {above + short[0] + 1} of {table} has {len(found)} fields, not {width}: "
            f"{listing(found)}. Complete the row, or check --separator."
        )
    for place, cells in enumerate(frame):
        is_named = place < width and layout.names[place]
        if is_named or cells.null_count() == len(cells):
            continue
        if (used := (~_is_blank(cells)).arg_true()).is_empty():
            continue
        if place >= len(layout.names) or place == width == len(layout.names) - 1:
            raise InputError(
                f"Row {above + used[0] + 1} of {table} has more fields than the {width} that are "
                f"named: {listing(filter(None, frame.row(used[0])))}. Put quotes around a value "
                "that holds the separator, name every column, or check --header-row."
            )
        warn(f"Left out column {place + 1} of {table}, which has no name.")
