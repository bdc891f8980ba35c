"""Small tables as aligned text and as Markdown."""

import re
from collections.abc import Iterable, Sequence
from math import isnan

from rich.cells import cell_len

from pilah.models.views import Exhibit
from pilah.report.phrases import plain

Cell = str | int | float | None

_FIGURE = re.compile(r"[-+−<>×]?[\d,.]+(e[-+]?\d+)?%?|–|")
# An underscore inside a word is not emphasis. Colons, `@` and `www.` would start links.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~#!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.", re.I)


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return plain(cell)
    if cell is None or (isinstance(cell, float) and isnan(cell)):
        return "–"
    if not isinstance(cell, float):
        return f"{cell:,}"
    if 1000 <= abs(cell) < 1e15:
        return f"{cell:,.0f}" if cell.is_integer() else f"{cell:,.1f}"
    if 0 < abs(cell) < 0.0001:
        return f"{cell:.2g}"
    return f"{cell:.4f}" if abs(cell) < 10 else f"{cell:.4g}"


def numeric_columns(exhibit: Exhibit) -> list[bool]:
    """Which columns hold figures, and so line up on the right."""
    return [
        place > 0 and all(_is_figure(row[place]) for row in exhibit.rows)
        for place in range(len(exhibit.header))
    ]


def as_text(exhibits: Iterable[Exhibit]) -> str:
    return "\n\n".join(map(_text_table, exhibits))


def as_markdown(exhibits: Iterable[Exhibit]) -> str:
    return "\n\n".join(map(_markdown_table, exhibits))


def escape_markdown(text: str) -> str:
    """The text as it must be written to stay text, in a table cell or within a line."""
    return _MARKUP.sub(lambda mark: "\\" + mark[0], plain(text))


def _is_figure(cell: Cell) -> bool:
    return not isinstance(cell, str) or _FIGURE.fullmatch(cell) is not None


def _text_table(exhibit: Exhibit) -> str:
    headed = any(exhibit.header)
    rows = [[cell_text(cell) for cell in row] for row in (exhibit.header, *exhibit.rows)]
    widths = [max(map(cell_len, cells)) for cells in zip(*rows, strict=True)]
    right = numeric_columns(exhibit)
    head = [rows[0], ["─" * width for width in widths]] if headed else []
    lines = [_aligned(row, widths, right) for row in head + rows[1:]]
    return "\n".join([plain(exhibit.title), *lines] if exhibit.title else lines)


def _aligned(row: Sequence[str], widths: Sequence[int], right: Sequence[bool]) -> str:
    gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
    cells = zip(row, gaps, right, strict=True)
    return "  ".join(gap + cell if flush else cell + gap for cell, gap, flush in cells).rstrip()


def _markdown_table(exhibit: Exhibit) -> str:
    rows = [
        [escape_markdown(cell_text(cell)) for cell in row]
        for row in (exhibit.header, *exhibit.rows)
    ]
    rows.insert(1, ["--:" if flush else ":--" for flush in numeric_columns(exhibit)])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return f"### {escape_markdown(exhibit.title)}\n\n{table}" if exhibit.title else table
