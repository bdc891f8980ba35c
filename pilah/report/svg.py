"""Diagrams as SVG, with no script, no font file and no layout program."""

from collections.abc import Iterator
from html import escape
from itertools import accumulate

from rich.cells import cell_len

from pilah.report.diagram import Box, Diagram
from pilah.report.palette import INK, MUTED, PAPER, RULE, colour, tint
from pilah.report.phrases import shortened

_MARGIN, _PADDING, _GAP = 12, 9, 30
_HEIGHT, _PITCH, _LINE = 44, 54, 20
# The font is the reader's, so text is measured by generous widths for a character.
_TITLE_CELL, _CAPTION_CELL = 7.6, 6.1
_LONGEST_TITLE, _LONGEST_CAPTION = 56, 160
_NARROWEST = 560


def as_svg(diagram: Diagram) -> str:
    widths = [0.0] * (max(box.layer for box in diagram.boxes) + 1)
    for box in diagram.boxes:
        widths[box.layer] = max(widths[box.layer], _width(box))
    lefts = list(accumulate((width + _GAP for width in widths), initial=float(_MARGIN)))
    frames = [(lefts[b.layer], _MARGIN + b.row * _PITCH, widths[b.layer]) for b in diagram.boxes]
    width = max(lefts[-1] - _GAP + _MARGIN, _NARROWEST)
    footer, height = _footer(diagram, max(top for _, top, _ in frames) + _PITCH, width)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
            f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="system-ui, sans-serif" '
            f'font-size="11" fill="{MUTED}" role="img">',
            f'<rect width="100%" height="100%" fill="{PAPER}"/>',
            *(_arrow(frames[arrow.tail], frames[arrow.head]) for arrow in diagram.arrows),
            *("".join(_box(box, *frame)) for box, frame in zip(diagram.boxes, frames, strict=True)),
            *footer,
            "</svg>",
        ]
    )


def _texts(box: Box) -> tuple[str, str]:
    return shortened(box.title, _LONGEST_TITLE), shortened(box.caption, _LONGEST_CAPTION)


def _width(box: Box) -> float:
    title, caption = _texts(box)
    return (
        round(max(cell_len(title) * _TITLE_CELL, cell_len(caption) * _CAPTION_CELL)) + 2 * _PADDING
    )


def _box(box: Box, left: float, top: float, width: float) -> Iterator[str]:
    title, caption = _texts(box)
    fill, edge = (PAPER, RULE) if box.label is None else (tint(box.label), colour(box.label))
    yield f'<g transform="translate({left:.0f} {top:.0f})">'
    yield f"<title>{escape(box.detail or box.title)}\n{escape(box.caption)}</title>"
    yield f'<rect width="{width:.0f}" height="{_HEIGHT}" rx="5" fill="{fill}" stroke="{edge}"/>'
    yield f'<text x="{_PADDING}" y="{16 if caption else 26}" font-size="12" font-weight="600" '
    yield f'fill="{INK}">{escape(title)}</text>'
    yield f'<text x="{_PADDING}" y="31">{escape(caption)}</text>'
    start, span = float(_PADDING), width - 2 * _PADDING
    for code, share in enumerate(box.shares):
        if share * span >= 0.1:
            yield f'<rect x="{start:.1f}" y="36" width="{share * span:.1f}" height="3" '
            yield f'fill="{colour(code)}"/>'
        start += share * span
    yield "</g>"


def _arrow(tail: tuple[float, float, float], head: tuple[float, float, float]) -> str:
    start, end = tail[0] + tail[2], head[0]
    leaving, arriving, bend = tail[1] + _HEIGHT / 2, head[1] + _HEIGHT / 2, (start + end) / 2
    curve = f"M{start:.0f} {leaving:.0f}C{bend:.0f} {leaving:.0f} {bend:.0f} {arriving:.0f} "
    tip = f"{end:.0f} {arriving:.0f}m-5 -3l5 3l-5 3"
    return f'<path d="{curve}{tip}" fill="none" stroke="{MUTED}" opacity="0.7"/>'


def _footer(diagram: Diagram, top: float, width: float) -> tuple[list[str], float]:
    """The legend and the notes, and the height at which they end."""
    parts, left, line = [], float(_MARGIN), top + _LINE / 2
    for code, name in enumerate(shortened(name, _LONGEST_TITLE) for name in diagram.classes):
        span = cell_len(name) * _CAPTION_CELL + 30
        if left + span > width:
            left, line = _MARGIN, line + _LINE
        parts.append(
            f'<circle cx="{left + 5:.0f}" cy="{line - 4:.0f}" r="5" fill="{colour(code)}"/>'
            f'<text x="{left + 14:.0f}" y="{line:.0f}">{escape(name)}</text>'
        )
        left += span
    for note in diagram.notes:
        line += _LINE
        parts.append(f'<text x="{_MARGIN}" y="{line:.0f}">{escape(note)}</text>')
    return parts, line + _MARGIN
