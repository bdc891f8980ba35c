"""Diagrams as Mermaid flowcharts, which GitHub and the Prefect UI draw."""

import re

from pilah.report.diagram import Diagram
from pilah.report.palette import INK, PAPER, RULE, colour, tint
from pilah.report.phrases import shortened

MOST_LEAVES = 100
"""Mermaid refuses a chart of more than 500 arrows or 50,000 characters."""

_LONGEST = 100
# Labels are read as HTML and as Markdown, so all but the plainest characters become codes.
_UNSAFE = re.compile(r"[^\w ,.=/…%?()-]|_|%(?=%)|^[\W\d]")


def as_mermaid(diagram: Diagram) -> str:
    lines = ["flowchart LR"]
    for place, box in enumerate(diagram.boxes):
        label = f"<b>{_escaped(box.title)}</b><br>{_escaped(box.caption)}".removesuffix("<br>")
        style = "" if box.label is None else f":::class{box.label}"
        lines.append(f'  n{place}("{label}"){style}')
    lines += [f"  n{a.tail} --> n{a.head}" for a in diagram.arrows]
    lines += [f'  note{at}["{_escaped(note)}"]:::note' for at, note in enumerate(diagram.notes)]
    lines.append(f"  classDef default fill:{PAPER},stroke:{RULE},color:{INK}")
    lines.append("  classDef note stroke:none,font-size:12px")
    for code in sorted({box.label for box in diagram.boxes if box.label is not None}):
        lines.append(f"  classDef class{code} fill:{tint(code)},stroke:{colour(code)},color:{INK}")
    return "\n".join(lines)


def _escaped(text: str) -> str:
    return _UNSAFE.sub(lambda mark: f"#{ord(mark[0])};", shortened(text, _LONGEST))
