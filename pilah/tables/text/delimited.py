"""CSV and TSV files. DuckDB splits the fields, and is left to guess nothing."""

import codecs
import csv
import gzip
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from math import inf
from pathlib import Path
from typing import IO, Any

import duckdb
import polars as pl
import pyarrow as pa
from charset_normalizer import from_bytes

from pilah import limits
from pilah.errors import InputError
from pilah.tables.database import confine, engine, quote_text, reason
from pilah.tables.filesystem import require_file, unchanged
from pilah.tables.location import Location
from pilah.tables.source import Request, Source
from pilah.tables.text.guesses import Custom
from pilah.tables.text.inference import type_columns
from pilah.tables.text.layout import HEAD_ROWS, find_layout, stage_cells

_SEPARATORS = "\t;,|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK = 1 << 20
_SPARE_FIELDS = 2
# A last row of our own: DuckDB lets an unclosed quote swallow the rest of a file without a word.
_END = "\x04\x04"


def read_delimited(location: Location, request: Request) -> Source:
    path, reading = require_file(location.path), request.reading
    with request.resources.scratch.borrowed() as folder:
        # DuckDB reads a copy in UTF-8 with one kind of line end and nothing above the data.
        body = folder / "body.csv"
        with unchanged(location.path), _text(path, reading.encoding) as text:
            head = list(islice(text, HEAD_ROWS + (reading.header_row or 0)))
            if head and "\0" in head[0]:
                raise InputError(f"{path} is not text. Check its suffix, or name its --encoding.")
            separator = _separator(head, reading.separator)
            records = _records(head, separator)
            layout = find_layout([fields for fields, _ in records], request)
            skipped = records[layout.start - 1][1] if layout.start else 0
            blocks = chain(head[skipped:], iter(lambda: text.read(_BLOCK), ""))
            quoted = _copy(blocks, body)
        width = max(len(layout.names), *(len(fields) for fields, _ in records)) + _SPARE_FIELDS
        raw = stage_cells(_frames(body, separator, width, quoted, request), layout, request)
    source = type_columns(raw, request, Custom(point_is_usual=separator != ";"))
    source.files = (location.path,)
    return source


@contextmanager
def _text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        if encoding is None:
            with opener(path, "rb") as file:
                encoding = _detect_encoding(file)
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        text = opener(path, "rt", encoding=codec)
    except LookupError as error:
        raise InputError(f"There is no encoding {encoding!r}. Try utf-8 or cp1252.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    try:
        with text:
            yield text
    except UnicodeError as error:
        raise InputError(f"{path} is not text in {encoding}. Name its --encoding.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error, csv.Error) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _detect_encoding(file: IO[bytes]) -> str:
    """Judged by the first block that is not ASCII, extended so that no character is cut."""
    while (block := file.read(_BLOCK)) and block.isascii():
        pass
    while not block[-1:].isascii() and (more := file.read(2)):
        block += more
    matches = from_bytes(block, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    if not matches:
        raise InputError(
            f"{file.name} is not UTF-8, UTF-16 or Windows-1252. Name its --encoding or, if it is "
            "not CSV, correct its suffix."
        )
    # Its own ranking, by likeness to a language, would read a short file's € as â‚¬.
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def _separator(head: Sequence[str], given: str | None) -> str:
    """The one that cuts the most rows into the same number of fields."""
    if given:
        return given if len(given) == 1 else "\t"

    def agreement(separator: str) -> tuple[int, int]:
        widths = Counter(len(fields) for fields, _ in _records(head, separator) if any(fields))
        agreeing, width = max(
            ((n, width) for width, n in widths.items() if width > 1), default=(0, 0)
        )
        # A separator inside the values of a single column is missing from most rows.
        return (agreeing, width) if agreeing >= widths[1] else (0, 0)

    best = max(_SEPARATORS, key=lambda separator: agreement(separator)[0])
    return best if agreement(best)[0] else ","


def _records(lines: Sequence[str], separator: str) -> list[tuple[list[str], int]]:
    """Each row's fields, and the lines used up to its end."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [(fields, reader.line_num) for fields in reader]


def _copy(blocks: Iterator[str], path: Path) -> bool:
    """Write the blocks, and say whether they hold any quote."""
    quoted = False
    with path.open("w", encoding="utf-8", newline="") as file:
        for block in blocks:
            quoted = quoted or '"' in block
            file.write(block)
        file.write(f"\n{_END}\n")
    return quoted


def _frames(
    path: Path, separator: str, width: int, quoted: bool, request: Request
) -> Iterator[pl.DataFrame]:
    columns = ", ".join(f"c{place}: 'VARCHAR'" for place in range(width))
    # Short rows are padded so that they can be told from blank ones and reported. DuckDB cannot do
    # that in parallel when a quoted field may hold a line break.
    query = (
        f"FROM read_csv({quote_text(str(path))}, columns = {{{columns}}}, auto_detect = false, "
        f"header = false, hive_partitioning = false, delim = {quote_text(separator)}, "
        "quote = '\"', escape = '\"', new_line = '\\n', null_padding = true, "
        f"nullstr = '\\0absent', parallel = {not quoted}, "
        f"max_line_size = {limits.LINE_BYTES}, buffer_size = {2 * limits.LINE_BYTES})"
    )
    ended = False
    try:
        with engine() as connection:
            confine(connection, request.resources, path.parent)
            rows = request.resources.rows_per_part(width)
            with connection.sql(query).to_arrow_reader(rows) as reader:
                for frame in map(pl.DataFrame, reader):
                    ended = frame[-1, 0] == _END
                    yield frame.head(-1) if ended else frame
    except (duckdb.Error, pa.ArrowException, OSError) as error:
        detail = reason(error).partition("Possible")[0]
        raise InputError(
            f"Cannot split {request.name} into fields. Check its quotes and --separator. Counting "
            f"lines from below the header, DuckDB says: {detail}"
        ) from error
    if not ended:
        raise InputError(f"A quote in {request.name} is never closed. Close it, or remove it.")
